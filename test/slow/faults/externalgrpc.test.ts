/** A gRPC provider takes deltas and answers from a cache. Neither may lead to a machine being bought or ended twice. */
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { USUAL_HABITS } from '../../../lab/externalgrpc/service.ts';
import { simGroup } from '../../../lab/node-groups/specs.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { isTainted, startWorld } from '../../support/world.ts';

const INCREASE = 'NodeGroupIncreaseSize';
const DELETE = 'NodeGroupDeleteNodes';
const CLOUD_LAG_MS = 20_000;
const GROUPS = [simGroup({ name: 'cheap', cpus: 2 }), simGroup({ name: 'dear', cpus: 2, priceMicros: 200_000 })];

let world, cloud, neap;
beforeAll(async () => {
  world = await startWorld({ cloud: 'externalgrpc', groups: GROUPS });
  ({ cloud } = world);
  await world.configure({ launch: { cloudLag: `${CLOUD_LAG_MS}ms` } });
  neap = await world.start('run');
});
afterEach(async () => {
  Object.assign(cloud.service.habits, USUAL_HABITS);
  cloud.faults.clear();
  await world.backToZero();
});
afterAll(() => world?.stop());

/** Returns a function that counts the calls since this one. */
function callsOf(action) {
  const count = () => cloud.calls.filter((call) => call.action === action).length;
  const before = count();
  return () => count() - before;
}

/** Each needs a node of its own. */
const app = (name) => deployment(name, { cpu: 1.2 });

test.each([
  ['the connection breaks', async () => cloud.disconnect()],
  ['Neap is killed', () => world.kill(neap).then(async () => (neap = await world.start('run')))],
])('an increase that is still running when %s is not sent again, however late it shows', async (_what, disturb) => {
  const [bought, increases] = [world.ledger(), callsOf(INCREASE)];
  Object.assign(cloud.service.habits, { increaseMs: 1.5 * CLOUD_LAG_MS, cacheMs: 5000, updatesCachedTarget: false });
  await world.lab.apply(app('late'));
  await waitFor('the call', increases);

  await disturb();

  await waitFor('the machine', () => bought().length > 0);
  await world.running('late', 1);
  await world.noReservation();
  expect([increases(), bought().length]).toEqual([1, 1]);
});

test('a list that still holds a removed machine leads to no second removal, and to no second purchase', async () => {
  const [bought, deletions] = [world.ledger(), callsOf(DELETE)];
  Object.assign(cloud.service.habits, { encoding: 'old', tellsStatus: false });
  const kept = await world.deploy(app('kept'));
  const removed = await world.deploy(app('removed'));
  cloud.service.habits.cacheMs = Infinity;
  cloud.faults.loseReply(DELETE);

  await world.lab.kube.delete('/apis/apps/v1/namespaces/default/deployments/removed');
  await waitFor('the removal', deletions);
  await world.lab.apply(app('next'));
  await waitFor('the purchase', () => bought().length > 2);
  for (let sweeps = 0; sweeps < 4; sweeps++) await world.sweepPassed();
  cloud.service.habits.cacheMs = 0;

  await world.nodeGone(removed.metadata.name);
  await world.running('next', 1);
  await world.noReservation();
  expect([deletions(), bought().length]).toEqual([1, 3]);
  expect(cloud.live().map(({ providerId }) => providerId)).toContain(kept.spec.providerID);
});

test('a new Node with the provider id of a removed machine that was never unlisted is used, and not removed', async () => {
  const [bought, deletions] = [world.ledger(), callsOf(DELETE)];
  const old = await world.deploy(app('old'));
  const { name } = old.metadata;
  // The list is then as it is when a new machine takes the id between two reads.
  cloud.service.habits.cacheMs = Infinity;
  await world.lab.scale('old', 0);
  await world.nodeIn('terminating', name);
  await world.removeStranger(name);

  await world.configure({ launch: { cloudLag: `${CLOUD_LAG_MS}ms` }, disruption: { emptyFor: '1h' } });
  world.lab.kubelets.boot(bought()[0].node);
  const node = await world.nodeIn('ready', name);
  await world.deploy(app('new'));
  expect([isTainted(node), deletions(), bought().length]).toEqual([false, 1, 1]);

  world.lab.kubelets.halt(old.spec.providerID);
  await world.lab.scale('new', 0);
  await world.removeStranger(name);
  await world.configure({ launch: { cloudLag: `${CLOUD_LAG_MS}ms` } });
});

test('an increase that fails half way keeps what it made, and the rest comes from another group', async () => {
  const bought = world.ledger();
  cloud.service.habits.shortfall = 'error';
  cloud.faults.stockOut({ instanceType: 'cheap' }, 1);

  await world.lab.apply(deployment('pair', { cpu: 1.2, replicas: 2 }));

  await waitFor('both machines', () => bought().length > 1, { timeoutMs: 120_000 });
  await world.running('pair', 2);
  expect(bought().map(({ instanceType }) => instanceType)).toEqual(['cheap', 'dear']);
  expect((await world.neap.command(['status'])).stdout).toContain('no such machine left');
});
