import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../lab/wait.ts';
import { deployment } from '../../lab/workloads.ts';
import { startWorld } from '../support/world.ts';
import { figure, printTargets } from './markdown.ts';

const SAMPLES = 5;
const WAYS = [
  { what: 'A leader that is stopped', signal: 'SIGTERM', limitMs: 2000 },
  { what: 'A leader that is killed', signal: 'SIGKILL', limitMs: 20_000 },
];

const leading = ({ logs }) => waitFor('a leader', () => logs.find(({ event }) => event === 'Leading'));

/** With default settings: from the signal until the standby has fenced the old term, has caught up and plans. */
export async function failover() {
  const world = await startWorld();
  try {
    await world.neap.configure({ maxNodeSize: { cpu: 2 } });
    let [leader] = await Promise.all([world.start('dispatcher'), world.start('worker')]);
    await world.deploy(deployment('web', { replicas: 10, cpu: '1100m' }));
    const targets = [];
    for (const { what, signal, limitMs } of WAYS) {
      const times = [];
      for (let sample = 0; sample < SAMPLES; sample++) {
        const standby = await world.start('dispatcher');
        await waitFor('the standby to be warm', async () => (await fetch(`${standby.url}/readyz`)).ok);
        // So that the signal does not always come at the same point between two renewals.
        await sleep(2000 * Math.random());
        const startMs = Date.now();
        await world.kill(leader, signal);
        times.push(Date.parse((await leading(standby)).time) - startMs);
        leader = standby;
      }
      const measured = `${figure(Math.min(...times) / 1000, 1)} to ${figure(Math.max(...times) / 1000, 1)} s`;
      targets.push({
        what,
        target: `hands over within ${limitMs / 1000} s`,
        measured,
        met: Math.max(...times) <= limitMs,
      });
    }
    return printTargets(targets);
  } finally {
    await world.stop();
  }
}
