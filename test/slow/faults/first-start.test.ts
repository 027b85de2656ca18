import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { freePort } from '../../../lab/processes/ports.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { startWorld } from '../../support/world.ts';

let world, lab;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  await world.configure();
});
afterAll(() => world?.stop());

/** Resolves once it waits for Temporal. */
async function startWaiting(role) {
  const [address, logs] = [`127.0.0.1:${await freePort()}`, []];
  const started = world.start(role, { args: ['--listen', address], onLog: (line) => logs.push(line) });
  const { msg } = await Promise.race([
    waitFor(`the ${role} to wait`, () => logs.find(({ event }) => event === 'WaitingForTemporal')),
    started,
  ]);
  return { started, msg, statusOf: async (path) => (await fetch(`http://${address}${path}`)).status };
}

test('at a first install, the worker and the dispatcher wait for Temporal, alive and not ready', async () => {
  await lab.stopTemporal();
  const roles = await Promise.all(['worker', 'dispatcher'].map(startWaiting));
  for (const { msg, statusOf } of roles) {
    expect(msg).toMatch(/^Waiting for Temporal before starting: cannot reach Temporal at /);
    expect([await statusOf('/healthz'), await statusOf('/readyz')]).toEqual([200, 503]);
  }

  await lab.startTemporal();
  await Promise.all(roles.map(({ started }) => started));
  await world.deploy(deployment('web', { cpu: 1 }));
  for (const { statusOf } of roles) expect(await statusOf('/readyz')).toBe(200);
}, 400_000);

test("a Node that loses its profile's label gets it back", async () => {
  const { name } = (await world.nodeIn('ready', (await lab.pods('web'))[0].spec.nodeName)).metadata;
  await lab.kube.patch(`/api/v1/nodes/${name}`, { metadata: { labels: { [LABEL.profile]: null } } });
  const profile = await waitFor('the label', async () => (await world.node(name)).metadata.labels[LABEL.profile]);
  expect(profile).toBe('default');
}, 200_000);
