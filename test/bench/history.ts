/** How long `neap history` takes for 10,000 entries, from the start of its process to the end. */
import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import pino from 'pino';
import { HistoryRecorder } from '../../activities/history/recorder.ts';
import { readHistory } from '../../cli/history/read.ts';
import { waitFor } from '../../lab/wait.ts';
import { purchaseOf, removalOf } from '../../model/history/node-entries.ts';
import { PROGRAM, startWorld } from '../support/world.ts';
import { figure, printTable, printTargets } from './markdown.ts';

const MACHINES = 1000;
const PODS_PER_MACHINE = 8;
const ENTRIES = MACHINES * (PODS_PER_MACHINE + 2);
const RUNS = 5;
const TARGET_MS = 2000;

const hex = (length) => randomBytes(length).toString('hex').slice(0, length);

/** A purchase, the evictions and the removal, with names and reasons as long as real ones. */
function lifeOf(index) {
  const offering = { instanceType: 'm6a.2xlarge', zone: 'us-east-1a', capacityType: 'on-demand' };
  const machine = { ...offering, id: `i-0${hex(16)}`, profile: 'default' };
  const node = `ip-10-0-${index >> 8}-${index & 255}.ec2.internal`;
  const apps = Array.from({ length: PODS_PER_MACHINE }, (_, n) => `service-${(index + n) % 50}`);
  const pods = apps.map((app) => `production/${app}-${hex(10)}-${hex(5)}`);
  const workloads = apps.map((app) => `production/Deployment/${app}`);
  const why = 'its pods fit on 1 new node for $0.1728/h, in place of 2 nodes for $0.6912/h, which saves $0.5184/h';
  const disruption = `disruption/consolidation-${node}-${hex(12)}`;
  return [
    {
      ...purchaseOf(machine, `For 8 pods: ${pods.slice(0, 3).join(', ')} and 5 more.`, 345_600),
      ...{ pods, workloads, workflowId: `launch/1x-m6a.2xlarge-on-demand-us-east-1a-${hex(12)}` },
    },
    ...pods.map((pod, n) => ({
      ...{ kind: 'eviction', what: `Evicted pod ${pod}`, reason: why, cause: 'consolidation', key: randomUUID() },
      ...{ machine: machine.id, node, pods: [pod], workloads: [workloads[n]], workflowId: disruption },
    })),
    { ...removalOf(machine, { cause: 'consolidation', why }, 345_600), node, workflowId: `node/${machine.id}` },
  ];
}

export async function historyTime() {
  const world = await startWorld();
  try {
    const neap = await world.start('run', { args: ['--temporal-ui', world.lab.temporal.uiUrl] });
    await waitFor('a status', async () => (await world.neap.command(['status'])).code === 0);
    const recorder = new HistoryRecorder(world.temporal, pino({ level: 'silent' }));
    await recorder.record(...Array.from({ length: MACHINES }, (_, index) => lifeOf(index)).flat());
    const stored = async () => (await readHistory(world.temporal, 0)).entries.length >= ENTRIES;
    await waitFor('the entries to be stored', stored, { timeoutMs: 600_000 });
    await world.kill(neap, 'SIGTERM');

    const options = { env: { ...world.lab.env, NODE_COMPILE_CACHE: undefined }, maxBuffer: Infinity };
    const rows = [];
    for (const args of [[], ['-o', 'json'], ['deployment/production/service-7'], ['node/ip-10-0-0-7.ec2.internal']]) {
      const times = [];
      let shown;
      for (let run = 0; run < RUNS; run++) {
        const startMs = performance.now();
        const { stdout } = await promisify(execFile)(process.execPath, [PROGRAM, 'history', ...args], options);
        times.push(performance.now() - startMs);
        shown = stdout.match(/^(\d{4}-| +"time")/gm).length;
      }
      times.sort((a, b) => a - b);
      rows.push({
        command: ['neap history', ...args].join(' '),
        shown,
        median: times[RUNS >> 1],
        slowest: times.at(-1),
      });
    }
    printTable(
      ['Command', 'Entries shown', 'Median, ms', 'Slowest, ms'],
      rows.map(({ command, shown, median, slowest }) => [
        `\`${command}\``,
        ...[shown, median, slowest].map((n) => figure(n)),
      ]),
    );
    const worst = Math.max(...rows.map(({ slowest }) => slowest));
    return printTargets([
      {
        what: `${figure(ENTRIES)} entries`,
        target: `under ${figure(TARGET_MS)} ms`,
        measured: `at most ${figure(worst)} ms`,
        met: worst < TARGET_MS,
      },
    ]);
  } finally {
    await world.stop();
  }
}
