import { setImmediate as turn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { daemonSet, instanceType, pod, S } from '../planner/builders.ts';
import { FakeCluster, planNow } from './fake-term.ts';

let cluster, node;
beforeEach(() => {
  cluster = new FakeCluster();
  node = cluster.addNode(S, { phase: 'replacing', leavingFor: 'expired' });
  cluster.addPod({ ...pod('web', { cpu: '1' }), workload: { id: 'web' } }, node.name);
  const members = [{ machineId: node.name, nodeName: node.name, profile: 'default' }];
  cluster.fleet.moves = [{ id: 'D', reason: 'expired', why: '', members, atOnce: 1, notAfterMs: cluster.nowMs }];
});
afterEach(() => cluster.stop());

async function answersAfter(term, ms) {
  cluster.nowMs += ms;
  await planNow(term);
  await turn();
  return cluster.signals.splice(0).map(({ kind }) => kind);
}

test('a node is told to wait for its replacement, which is bought once, and is told again every 15 s', async () => {
  const term = await cluster.lead();
  expect(await answersAfter(term, 0)).toEqual(['coming']);
  expect(await answersAfter(term, 14_999)).toEqual([]);
  expect(await answersAfter(term, 1)).toEqual(['coming']);
  expect(cluster.outbox.launches).toMatchObject([{ replaces: [node.name], request: { instanceType: 'S', count: 1 } }]);
});

test.each([
  ['a disruption', 'expired'],
  ["an operator's drain", 'operator'],
])('the allowance of %s outlasts a change of leader', async (_what, leavingFor) => {
  node.leavingFor = leavingFor;
  if (leavingFor === 'operator') cluster.fleet.moves = [];
  const first = await cluster.lead();
  await answersAfter(first, 0);
  // Twice the first replacement, plus the old node. It is recorded by the commit that admits that replacement.
  const allowance = 3 * S.offerings[0].priceMicros;
  expect(Object.values(cluster.commits[0].allowances)).toEqual([allowance]);

  const second = await cluster.lead();
  cluster.types = [instanceType('dear', 50, { cpu: '2', memory: '4Gi' })];
  cluster.finish(cluster.outbox.launches[0], { shortfall: { cause: 'capacity', message: 'sold out' } });
  await waitFor('the launch to end', () => !second.tracker.awaitsAnswer);
  expect(await answersAfter(second, 1000)).toEqual(['none']);
  expect(cluster.outbox.launches).toHaveLength(1);
  expect(Object.values(cluster.fleet.allowances)).toEqual([allowance]);
});

test('the allowance is set only once the nodes are tainted, since the plan may grow until then', async () => {
  node.phase = 'ready';
  await answersAfter(await cluster.lead(), 0);
  expect(cluster.fleet.allowances ?? {}).toEqual({});
});

test("a foreign node's price counts towards the allowance too", async () => {
  cluster.machines.length = 0;
  node.labels = { 'node.kubernetes.io/instance-type': 'S', 'topology.kubernetes.io/zone': 'a' };
  node.leavingFor = 'foreign-drain';
  cluster.fleet.moves = [];
  await answersAfter(await cluster.lead(), 0);
  expect(cluster.outbox.launches).toMatchObject([{ replaces: [`foreign-${node.uid}`] }]);
  expect(Object.values(cluster.fleet.allowances)).toEqual([3 * S.offerings[0].priceMicros]);
});

test('the fleet forgets an allowance once its nodes have gone', async () => {
  const term = await cluster.lead();
  await answersAfter(term, 0);
  expect(Object.keys(cluster.fleet.allowances)).toEqual(['D']);
  node.phase = 'terminating';
  await answersAfter(term, 1000);
  expect(cluster.fleet.allowances).toEqual({});
});

test.each([
  ['drift', 'forbidden', 0],
  ['operator', 'coming', 1],
])(
  'while evictions are paused, a drain for %s is told "%s", and gets %d replacements',
  async (cause, answer, count) => {
    node.leavingFor = cause;
    cluster.fleet.moves = cause === 'operator' ? [] : [{ ...cluster.fleet.moves[0], reason: cause }];
    cluster.cache.evictionPause = {};
    expect(await answersAfter(await cluster.lead(), 0)).toEqual([answer]);
    expect(cluster.outbox.launches).toHaveLength(count);
  },
);

test("a drain is told of its replacement's longest hook, and of no other profile's", async () => {
  const hooked = (name, timeout, more = '') =>
    `{name: ${name}, hooks: {beforeUse: [{name: h, timeout: ${timeout}}]}${more}}`;
  cluster.configure(
    `profiles: [${hooked('default', '10m')}, ${hooked('slow', '20h', ', taints: [{key: k, effect: NoSchedule}]')}]`,
  );
  const term = await cluster.lead();
  // First the replacement is planned, and then it is on its way.
  for (const ms of [0, 15_000]) {
    cluster.nowMs += ms;
    await planNow(term);
    await turn();
  }
  expect(cluster.signals).toMatchObject(Array(2).fill({ kind: 'coming', longestHook: 600_000 }));
  expect(cluster.outbox.launches).toHaveLength(1);
});

test.each([
  ['would run on no new node', { nodeSelector: { legacy: 'true' } }, undefined, 'forbidden', 0],
  ['may be left behind', { nodeSelector: { legacy: 'true' } }, ['kube-system/agent'], 'coming', 1],
  ['runs everywhere', {}, undefined, 'coming', 1],
])('the drain of a foreign node whose DaemonSet %s', async (_what, spec, withoutDaemonSets, answer, launches) => {
  cluster.machines.length = 0;
  Object.assign(node, { labels: { legacy: 'true' }, leavingFor: 'foreign-drain' });
  cluster.fleet.moves = [];
  cluster.cache.migration = withoutDaemonSets && { phase: 'done', withoutDaemonSets };
  cluster.cache.daemonSets.items.set('kube-system/agent', daemonSet('agent', {}, spec));
  cluster.addPod({ ...pod('agent-1', {}), daemonSet: 'kube-system/agent', nodeBound: true }, node.name);
  expect(await answersAfter(await cluster.lead(), 0)).toEqual([answer]);
  expect(cluster.outbox.launches).toHaveLength(launches);
});
