/** What the real dispatcher does while thousands of pods, no two alike, wait at a limit and nothing changes. */
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../../lab/wait.ts';
import { startWorld } from '../../support/world.ts';
import { figure, printTable, printTargets } from '../markdown.ts';
import { serve, startPaused } from './large-cluster.ts';
import { layOut } from './layout.ts';

const [NODES, PODS] = ['/api/v1/nodes', '/api/v1/pods'];
const [NODE_COUNT, HELD_PODS] = [50, 4900];
const WATCHED_MS = 60_000;
const PATIENCE = { timeoutMs: 300_000 };
const settings = (nodes) => ({ limits: { nodes, dollarsPerHour: 100_000 }, sweep: { interval: '1h' } });

const heldPod = (n) => ({
  service: { name: `held-${n}`, namespace: 'batch', milliCpu: 1000 + ((n * 37) % 3000), memoryMiB: 2048 + n },
  suffix: 0,
});

async function observe(world, dispatcher, api) {
  const logged = (event) => dispatcher.logs.filter((line) => line.event === event);
  const cpuSeconds = async () =>
    Number(/^process_cpu_seconds_total (.*)$/m.exec(await (await fetch(`${dispatcher.url}/metrics`)).text())[1]);
  const first = await waitFor('a plan', () => logged('Planned').find(({ pods }) => pods === HELD_PODS), PATIENCE);
  await waitFor('an Event for each pod', () => api.events >= HELD_PODS, PATIENCE);
  await waitFor('a search', () => logged('Searched').length > 0, PATIENCE);

  const before = { plans: logged('Planned').length, cpu: await cpuSeconds() };
  await sleep(WATCHED_MS);
  const plans = logged('Planned').length - before.plans;
  const cpuShare = ((await cpuSeconds()) - before.cpu) / (WATCHED_MS / 1000);

  await world.neap.configure(settings(NODE_COUNT + 1000));
  const raisedMs = Date.now();
  const bought = await waitFor('a purchase', () => logged('Planned').find(({ toBuy }) => toBuy > 0), PATIENCE);
  return { planMs: first.ms, plans, cpuShare, answerMs: Date.now() - raisedMs, buyingMs: bought.ms };
}

export async function heldAtLimit() {
  const world = await startWorld({ daemonSets: false });
  const cluster = layOut(world.cloud, NODE_COUNT, Infinity);
  const running = [...cluster.pods];
  cluster.pods.push(...Array.from({ length: HELD_PODS }, (_, n) => heldPod(n)));
  const api = await serve(world.lab, cluster);
  let turn = 0;
  const reporting = setInterval(() => {
    api.emit(NODES, 'MODIFIED', cluster.nodes[turn % NODE_COUNT]);
    api.emit(PODS, 'MODIFIED', running[turn++ % running.length]);
  }, 500);
  let seen;
  try {
    const dispatcher = await startPaused(world, api, settings(NODE_COUNT));
    seen = await observe(world, dispatcher, api);
    await world.kill(dispatcher, 'SIGTERM');
  } finally {
    clearInterval(reporting);
    await world.stop();
    api.stop();
  }

  printTable(
    ['', 'Measured'],
    [
      [`The first plan for ${figure(HELD_PODS)} pods`, `${figure(seen.planMs)} ms`],
      ["The dispatcher's CPU while they wait", `${figure(100 * seen.cpuShare)}% of a core`],
      [
        'From raising the limit to a plan that buys',
        `${figure(seen.answerMs)} ms, of which ${figure(seen.buyingMs)} ms are the plan`,
      ],
    ],
  );
  return printTargets([
    { what: 'Plans in a minute without a change', target: '0', measured: figure(seen.plans), met: seen.plans === 0 },
  ]);
}
