/** Nodes that are tainted and stay: for a rebalance, to keep pods spread, or until their Jobs end. */
import { setImmediate as turn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { describeRelease, releaseNode } from '../../../activities/kubernetes/nodes/release.ts';
import { waitFor } from '../../../lab/wait.ts';
import { noticeOf } from '../../../model/clouds/notice.ts';
import { ANNOTATION, DRAIN_TAINT, JOB_TAINT_KEY, ZONE_TAINT } from '../../../model/kubernetes/keys.ts';
import { keepJobTaintsOff } from '../../../workers/dispatcher/disruption/job-waits.ts';
import { keepRebalanceTaintsOff } from '../../../workers/dispatcher/disruption/rebalance-taints.ts';
import { drainInterruptedNodes } from '../../../workers/dispatcher/notices/interruption-drains.ts';
import { WorkflowNotifier } from '../../../workers/dispatcher/nodes/workflow-notifier.ts';
import { pod, S } from '../planner/builders.ts';
import { FakeCluster, planNow } from './fake-term.ts';

const JOB_TAINT = { key: JOB_TAINT_KEY, effect: 'NoSchedule' };
const OWN_TAINT = { key: 'team', effect: 'NoSchedule' };

let cluster;
beforeEach(() => void (cluster = new FakeCluster()));
afterEach(() => {
  cluster.stop();
  jest.restoreAllMocks();
});

const tainted = (more = {}) =>
  cluster.addNode(S, { phase: 'retiring', leavingFor: 'rebalance', taints: [DRAIN_TAINT], ...more });
const addPod = (name, node) => cluster.addPod({ ...pod(name, { cpu: '1' }), workload: { id: name } }, node.name);
const reclaimed = () => noticeOf('reclaim', 'the cloud is taking it', cluster.nowMs);

/** A term whose API server has the cluster's Nodes. `patches` gets each write, by node name. */
async function leadWithNodes() {
  const { context } = await cluster.lead();
  const patches = {};
  const nameIn = (path) => path.replace(/.*\//, '');
  const kube = {
    ...context.kube,
    get: async (path) => {
      const { name, uid, providerId, taints, jobWait } = cluster.cache.nodes.items.get(nameIn(path));
      const annotations = { [ANNOTATION.awaitingJobs]: JSON.stringify(jobWait) };
      return { metadata: { name, uid, annotations }, spec: { providerID: providerId, taints } };
    },
    patch: async (path, patch) => (patches[nameIn(path)] = patch),
  };
  return { context: { ...context, kube }, patches };
}

test('the pods of a node that is interrupted while it is tainted for a rebalance get a new node', async () => {
  addPod('web', tainted({ notice: reclaimed() }));
  await planNow(await cluster.lead());
  expect(cluster.outbox.launches).toMatchObject([{ replaces: ['i-1'] }]);
});

test.each([
  ['minNodes', []],
  ['replicas', []],
  ['minNodes', ['a']],
])('tainted nodes that stay count towards %s, with the zones %j cordoned, so none is bought', async (key, zones) => {
  cluster.configure(`profiles: [{ name: default, ${key}: 3 }]`);
  const [member, other] = [tainted({ phase: 'replacing' }), tainted()];
  cluster.addNode({ ...S, offerings: S.offerings.slice(1) });
  cluster.cache.cordonedZones = zones.map((zone) => ({ zone, by: 'operator', untilMs: cluster.nowMs + 60_000 }));
  const named = ({ name }, pods?) => [{ machineId: name, nodeName: name, profile: 'default', pods }];
  const nodes = { members: named(member, [addPod('web', member).uid]), alsoTainted: named(other) };
  cluster.fleet.moves = [{ id: 'D', reason: 'rebalance', why: '', ...nodes, atOnce: 1, notAfterMs: cluster.nowMs }];
  await planNow(await cluster.lead());
  await turn();
  expect([cluster.signals.map(({ kind }) => kind), cluster.outbox.launches.length]).toEqual([['ready'], 0]);
});

test('the dispatcher drains an interrupted node whose workflow is still at a drain for another cause', async () => {
  const [begun, other] = ['interruption', 'rebalance'].map((leavingFor) =>
    tainted({ phase: 'draining', leavingFor, notice: reclaimed(), taints: [] }),
  );
  const { context, patches } = await leadWithNodes();
  let nowMs = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => (nowMs += 5000));
  void drainInterruptedNodes(context, () => false, context.signal);
  await waitFor('the taint', () => patches[other.name]);
  expect(patches).not.toHaveProperty(begun.name);
});

test('while scaling is stopped, only the nodes that stay and have lost no pod lose the drain taint', async () => {
  for (const more of [{ leavingFor: 'drift' }, { phase: 'draining' }, { notice: reclaimed() }, { deleting: true }])
    tainted(more);
  const { name } = tainted({ taints: [OWN_TAINT, DRAIN_TAINT] });
  const { context, patches } = await leadWithNodes();
  keepRebalanceTaintsOff(context, context.signal).catch(() => undefined);
  await waitFor('the write', () => patches[name]);
  expect(patches).toEqual({ [name]: expect.objectContaining({ spec: { taints: [OWN_TAINT] } }) });
});

test('a new term wakes the workflow of a node that stays, which puts its taint back', async () => {
  cluster.addNode(S, { hasFinalizer: true });
  const { name } = tainted({ taints: [], hasFinalizer: true });
  new WorkflowNotifier((await cluster.lead()).context, () => false).catchUp();
  await waitFor('the signal', () => cluster.signals.length, { timeoutMs: 5000 });
  expect(cluster.signals).toMatchObject([{ nodeName: name }]);
});

test('while scaling is stopped, a node that awaits its Jobs loses the taint and keeps the start of its wait', async () => {
  const jobWait = { reason: 'drift', sinceMs: 1 };
  const { name } = cluster.addNode(S, { taints: [OWN_TAINT, JOB_TAINT], jobWait });
  const { context, patches } = await leadWithNodes();
  keepJobTaintsOff(context, context.signal).catch(() => undefined);
  const { metadata, spec } = await waitFor('the write', () => patches[name]);
  expect([JSON.parse(metadata.annotations[ANNOTATION.awaitingJobs]), spec.taints]).toEqual([jobWait, [OWN_TAINT]]);
});

test("an uninstall removes the taints for Jobs and for a cordoned zone, and leaves the owner's", async () => {
  const taints = [JOB_TAINT, OWN_TAINT, { ...ZONE_TAINT, effect: 'PreferNoSchedule' }];
  const { name } = cluster.addNode(S, { taints });
  const { context, patches } = await leadWithNodes();
  expect(describeRelease({ spec: { taints } })).toEqual([`taint ${JOB_TAINT_KEY}`, `taint ${ZONE_TAINT.key}`]);
  await releaseNode(context, name);
  expect(patches[name].spec.taints).toEqual([OWN_TAINT]);
});
