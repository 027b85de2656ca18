/** Whether the dispatcher's and the worker's memory levels off while pods and machines come and go at a steady rate. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment, disruptionBudget, job } from '../../../lab/workloads.ts';
import { sumOf } from '../../../model/collections/sums.ts';
import { memorySettingsOf } from '../../support/helm.ts';
import { watchInvariants } from '../../support/invariants.ts';
import { startWorld } from '../../support/world.ts';
import { figure, printTable, printTargets } from '../markdown.ts';

const ROLES = ['dispatcher', 'worker'];
const MINUTE_MS = 60_000;
const MOST_MIB_PER_HOUR = 30;
const SETTINGS = {
  limits: { nodes: 40, dollarsPerHour: 1000 },
  maxNodeSize: { cpu: 2 },
  disruption: { emptyFor: '5s', consolidateAfter: '5s', cooldown: '30s', budgets: [{ nodes: '50%' }] },
  sweep: { interval: '30s', templateAge: '20s' },
};

/** What arrives in one minute. Its names and its size are new, so that anything that is kept by either grows. */
function arrivalsOf(minute) {
  const [name, memory] = [`web-${minute}`, `${200 + minute}Mi`];
  return [
    deployment(name, { replicas: 12, cpu: '700m', memory }),
    disruptionBudget(name, { app: name, minAvailable: 1 }),
    job(`task-${minute}`, { cpu: '300m', memory, annotations: { 'lab.neap.sh/run-seconds': '20' } }),
  ];
}

/** A service arrives, shrinks so that its nodes can be consolidated, and leaves in the next minute. */
async function churn(lab, minute, startMs) {
  const at = (share) => sleep(Math.max(0, startMs + (minute + share) * MINUTE_MS - Date.now()));
  await lab.apply(...arrivalsOf(minute));
  await at(0.3);
  if (minute > 0) {
    const [service, budget, task] = arrivalsOf(minute - 1);
    await lab.remove(budget);
    await at(0.35);
    await lab.remove(service, task);
  }
  await at(0.4);
  await lab.scale(`web-${minute}`, 4);
  await at(1);
}

function sampleOf({ pid, logs }) {
  const collections = logs.filter(({ event }) => event === 'Collected');
  const lastOfThread = new Map(collections.map(({ threadId, heapMiB }) => [threadId, heapMiB]));
  return {
    resident: /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024,
    heap: sumOf([...lastOfThread.values()], (heapMiB) => heapMiB),
  };
}

/** By least squares, of values that are a minute apart. */
function slopePerHour(values) {
  const middle = (values.length - 1) / 2;
  const points = values.map((value, minute) => ({ value, offset: minute - middle }));
  return (60 * sumOf(points, ({ value, offset }) => value * offset)) / sumOf(points, ({ offset }) => offset ** 2);
}

async function run(minutes) {
  const world = await startWorld();
  const check = await watchInvariants(world, { limits: SETTINGS.limits });
  try {
    await world.neap.configure(SETTINGS);
    const processes = [];
    for (const role of ROLES) {
      const env = await memorySettingsOf(role);
      env.NODE_OPTIONS += ` --import=${import.meta.resolve('./heap-probe.js')}`;
      processes.push(await world.start(role, { env }));
    }
    const [samples, startMs] = [[], Date.now()];
    for (let minute = 0; minute < minutes; minute++) {
      await churn(world.lab, minute, startMs);
      samples.push({ minute: minute + 1, bought: world.cloud.instances().length, of: processes.map(sampleOf) });
      console.error(`soak: ${rowOf(samples.at(-1)).join(' ')}`);
    }
    return { samples, violations: await check.verdict(300_000) };
  } finally {
    check.stop();
    await world.stop();
  }
}

const rowOf = ({ minute, bought, of }) =>
  [minute, bought, ...of.flatMap(({ resident, heap }) => [resident, heap])].map((value) => figure(value));

export async function soak({ minutes }) {
  const { samples, violations } = await run(minutes);
  printTable(
    ['Minute', 'Machines bought', ...ROLES.flatMap((role) => [`The ${role}: resident, MiB`, 'Heaps, MiB'])],
    samples.map(rowOf),
  );
  const late = samples.slice(Math.floor(minutes / 2));
  const growth = (role, index, key, what) => {
    const slope = slopePerHour(late.map(({ of }) => of[index][key]));
    return {
      what: `Growth of the ${role}'s ${what} in the last ${late.length} minutes`,
      target: `under ${MOST_MIB_PER_HOUR} MiB an hour`,
      measured: `${figure(slope, 1)} MiB an hour`,
      met: slope < MOST_MIB_PER_HOUR,
    };
  };
  return printTargets([
    ...ROLES.flatMap((role, index) => [
      growth(role, index, 'resident', 'resident size'),
      growth(role, index, 'heap', 'heaps'),
    ]),
    {
      what: 'Invariants',
      target: 'hold',
      measured: violations.slice(0, 3).join('; ') || 'hold',
      met: violations.length === 0,
    },
  ]);
}
