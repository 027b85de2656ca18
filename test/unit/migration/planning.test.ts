import { expect, test } from '@jest/globals';
import { pdbRecord } from '../../../model/kubernetes/pdb.ts';
import { daemonSetRecord } from '../../../model/kubernetes/pods/pod.ts';
import { MIGRATION_TAINT } from '../../../model/kubernetes/keys.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { container, L, pod } from '../planner/builders.ts';
import { chosen, input, kinds, NOW, served } from '../planner/disruption/inputs.ts';

const OLD_ONLY = { nodeSelector: { old: 'true' } };

/** As `input`, but each node that is not `own` is foreign, and has the migration's taint unless it is `open`. */
function migrating(settings, described, { running = true, withoutDaemonSets = [], ...more } = {}) {
  const given = input(settings, described, more);
  const old = given.nodes.filter(({ own }) => !own);
  for (const each of old) {
    const labels = { ...each.node.labels, old: 'true' };
    delete labels['neap.sh/profile'];
    Object.assign(each, { profile: '', foreign: { id: each.machineId } });
    const change = { labels, taints: each.open ? [] : [MIGRATION_TAINT] };
    Object.assign(each.node, change);
    Object.assign(
      given.snapshot.nodes.find(({ name }) => name === each.node.name),
      { ...change, profile: undefined },
    );
  }
  const nodes = given.nodes.filter(({ own }) => own);
  return { ...given, nodes, migration: { nodes: old, running, withoutDaemonSets } };
}

const busy = (app, more = {}) => ({ type: L, pods: [served(app, '1')], ...more });
const tainted = ({ oldNodesToTaint }) => [...oldNodesToTaint].sort();

test('it buys for the pods although other old nodes have room, and the default budget counts the old nodes', () => {
  const made = planDisruptions(
    migrating(
      {},
      Array.from({ length: 20 }, (_, n) => busy(`app${n}`)),
    ),
  );
  expect(chosen(made)).toEqual(['migration n0', 'migration n1']);
  expect(made.disruptions[0]).toMatchObject({ members: [{ foreign: { id: 'i-0' } }], buy: [{ instanceType: 'S' }] });
  expect([kinds(made, 'n2'), tainted(made).length]).toEqual([['budget'], 20]);
});

test('no drain begins until the other old nodes are tainted', () => {
  const made = planDisruptions(migrating({}, [busy('a'), busy('b', { open: true })]));
  expect([chosen(made), tainted(made), kinds(made, 'n0')]).toEqual([[], ['n0', 'n1'], ['waiting']]);
});

test('a drain under way uses the budget up', () => {
  const members = [{ machineId: 'i-0', nodeName: 'n0', profile: '' }];
  const more = { disruptions: [{ reason: 'migration', members, atOnce: 1 }], leavingGroups: [['n0']] };
  const made = planDisruptions(migrating({}, [busy('a'), busy('b')], more));
  expect([chosen(made), kinds(made, 'n1'), tainted(made)]).toEqual([[], ['budget'], ['n0', 'n1']]);
});

test.each([
  ['budget', { budgets: [{ nodes: 0, reasons: ['drift'] }] }],
  ['window', { windows: [{ kind: 'freeze', schedule: '0 0 * * *', duration: '23h' }] }],
  ['window', { windows: [{ kind: 'allow', schedule: '0 22 * * *', duration: '1h', reasons: ['drift'] }] }],
])('while a %s holds it back, the old nodes take pods', (kind, disruption) => {
  const made = planDisruptions(migrating({ disruption }, [busy('a'), busy('b')]));
  expect([chosen(made), kinds(made, 'n0'), tainted(made)]).toEqual([[], [kind], []]);
});

test('a protected node, and one that runs Temporal, are neither emptied nor tainted', () => {
  const temporal = served('db', '1', { metadata: { namespace: 'temporal' } });
  const nodes = [busy('a', { node: { protectedBy: 'karpenter.sh/do-not-disrupt' } }), { pods: [temporal] }, busy('b')];
  const made = planDisruptions(migrating({ disruption: { budgets: [] } }, nodes));
  expect([chosen(made), tainted(made)]).toEqual([['migration n2'], ['n2']]);
  expect([kinds(made, 'n0'), kinds(made, 'n1')]).toEqual([['protected'], ['essential-pod']]);
  expect(made.stays.get('n1').blockers[0].remedy).toMatch(/Move it yourself/);
});

test('a Job is left to finish however long it runs, and no new one is let onto its node', () => {
  const job = served('batch', '1', { spec: { restartPolicy: 'Never' } });
  const made = planDisruptions(migrating({ disruption: { jobTimeout: '1s' } }, [{ pods: [job], open: true }]));
  expect([chosen(made), kinds(made, 'n0'), tainted(made)]).toEqual([[], ['job'], ['n0']]);
});

test("a sidecar's emptyDir in a StatefulSet keeps no node", () => {
  const metadata = { ownerReferences: [{ kind: 'StatefulSet', name: 'cache', controller: true }] };
  const cache = served('cache', '1', { metadata, spec: { volumes: [{ name: 'istio-data', emptyDir: {} }] } });
  expect(chosen(planDisruptions(migrating({}, [{ pods: [cache] }])))).toEqual(['migration n0']);
});

test('a pod that fits only the old nodes keeps its node, and a pending one like it is let onto one', () => {
  const given = migrating({}, [{ pods: [served('legacy', '1500m', { spec: OLD_ONLY })] }, busy('a'), busy('b')]);
  given.snapshot.pending = [pod('legacy-next', { cpu: '1500m' }, OLD_ONLY)];
  const made = planDisruptions(given);
  expect([kinds(made, 'n0'), tainted(made)]).toEqual([['no-room'], ['n0', 'n2']]);
});

test.each([
  ['its nodes', [served('a', '1')]],
  ['the nodes that it has to itself, as an ingress may', []],
])('a DaemonSet that no new node would run keeps %s, unless the operator can do without it', (_which, others) => {
  const spec = { containers: [container({})], ...OLD_ONLY };
  const agent = daemonSetRecord({ metadata: { name: 'agent' }, spec: { template: { spec } } });
  const metadata = { ownerReferences: [{ kind: 'DaemonSet', name: 'agent', controller: true }] };
  const plan = (more) => {
    const given = migrating({}, [{ pods: [...others, served('agent', '0', { metadata })] }], more);
    return planDisruptions({ ...given, snapshot: { ...given.snapshot, daemonSets: [agent] } });
  };
  expect(plan({}).stays.get('n0').blockers).toMatchObject([
    { kind: 'daemon-set', detail: expect.stringMatching(/default\/agent would run on no new node: .*old=true/) },
  ]);
  expect(chosen(plan({ withoutDaemonSets: ['default/agent'] }))).toEqual(['migration n0']);
});

test("the taints stay while the last drain's pods start, although their budget holds every node back", () => {
  const status = { disruptionsAllowed: 0, currentHealthy: 2, desiredHealthy: 2, expectedPods: 3 };
  const budgets = [pdbRecord({ metadata: { name: 'web' }, spec: { selector: {}, maxUnavailable: 1 }, status })];
  const after = (agoMs) => {
    const evictions = [{ workload: 'web', firstMs: NOW - agoMs, lastMs: NOW - agoMs, count: 1, replacement: true }];
    return planDisruptions(migrating({}, [busy('web'), busy('web')], { budgets, evictions }));
  };
  expect([chosen(after(1000)), tainted(after(1000)), tainted(after(600_000))]).toEqual([[], ['n0', 'n1'], []]);
});

test('a paused migration empties nothing, and consolidation does not move pods back to its nodes', () => {
  const settings = { disruption: { consolidateAfter: '0s' } };
  const given = migrating(settings, [busy('a', { open: true }), { own: true, pods: [served('b', '1')] }], {
    running: false,
  });
  expect(chosen(planDisruptions({ ...given, migration: undefined }))).toEqual(['consolidation n1']);
  const made = planDisruptions(given);
  expect([chosen(made), tainted(made)]).toEqual([[], []]);
});
