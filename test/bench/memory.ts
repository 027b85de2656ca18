import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../lab/wait.ts';
import { deployment } from '../../lab/workloads.ts';
import { memorySettingsOf } from '../support/helm.ts';
import { startWorld } from '../support/world.ts';
import { figure, printTargets } from './markdown.ts';

const LIMIT_MB = 200;
const NODES = 10;
const IDLE_MS = 60_000;

/** The memory that is the process's own. The pages of Node.js itself and of Temporal's library are shared. */
const anonymousMb = ({ pid }) => (/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6;

/** The highest of a sample a second, while a small cluster is bought, left alone for a minute and removed. */
export async function memory() {
  const targets = [];
  for (const cloud of ['eks', 'gke', 'aks', 'oke']) {
    const world = await startWorld({ cloud });
    const peaks = { dispatcher: 0, worker: 0 };
    let sampler;
    try {
      await world.neap.configure({
        maxNodeSize: { cpu: 2 },
        disruption: { emptyFor: '1s', budgets: [{ nodes: '100%' }] },
      });
      const [dispatcher, worker] = await Promise.all(
        Object.keys(peaks).map(async (role) => world.start(role, { env: await memorySettingsOf(role) })),
      );
      sampler = setInterval(() => {
        for (const [role, running] of Object.entries({ dispatcher, worker }))
          peaks[role] = Math.max(peaks[role], anonymousMb(running));
      }, 1000);
      await world.deploy(deployment('web', { replicas: NODES, cpu: '1100m' }));
      await sleep(IDLE_MS);
      await world.lab.scale('web', 0);
      await waitFor('no Node', async () => (await world.lab.nodes()).length === 0, { timeoutMs: 300_000 });
    } finally {
      clearInterval(sampler);
      await world.stop();
    }
    for (const [role, peak] of Object.entries(peaks))
      targets.push({
        what: `The ${role} on ${cloud}, with ${NODES} nodes`,
        target: `under ${LIMIT_MB} MB`,
        measured: `${figure(peak, 0)} MB`,
        met: peak < LIMIT_MB,
      });
  }
  return printTargets(targets);
}
