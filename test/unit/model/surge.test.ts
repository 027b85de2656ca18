import { describe, expect, test } from '@jest/globals';
import { SurgeChecks } from '../../../activities/kubernetes/drain/surge-checks.ts';
import { tieToOneNode } from '../../../activities/kubernetes/drain/workloads.ts';
import { deployment, disruptionBudget } from '../../../lab/workloads.ts';
import { configSchema, policyOf } from '../../../model/config/config.ts';
import { pdbRecord } from '../../../model/kubernetes/pdb.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { pdbBlocker, podBlocker } from '../../../model/disruption/blockers.ts';
import { defaultSurgeCheck } from '../../../model/disruption/surge.ts';
import { templateRecord } from '../../../model/kubernetes/pods/template-record.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { needsRescheduling } from '../../../planner/reschedule.ts';
import { podTerm, relations } from '../planner/builders.ts';

const config = configSchema.parse({ disruption: { surge: true } });
const policy = policyOf(config, 'default');
const node = { name: 'one', labels: { [LABEL.hostname]: 'one', [LABEL.zone]: 'a' } };
const HASHED = { app: 'web', 'pod-template-hash': 'abc' };
const ASKING = { annotations: { 'neap.sh/surge': 'true' } };

const webPod = (spec = {}, metadata = {}) => ({
  metadata: {
    name: 'web-abc-1',
    labels: HASHED,
    ownerReferences: [{ kind: 'ReplicaSet', name: 'web-abc', controller: true }],
    ...metadata,
  },
  spec: { nodeName: 'one', containers: [], ...spec },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
});

const tightBudget = (bounds, expectedPods = 1, desiredHealthy = expectedPods) => ({
  ...disruptionBudget('web', { app: 'web', ...bounds }),
  status: { expectedPods, desiredHealthy, currentHealthy: expectedPods, disruptionsAllowed: 0 },
});

/** `objects` are by the plural in their path. */
function needOf(pod, { replicas = 1, settings = policy, ...objects } = {}) {
  const held = { deployments: [deployment('web', { replicas })], pods: [pod], ...objects };
  const kube = {
    get: async (path) => held[path.split('/').at(-2)]?.[0],
    list: async (path) => held[path.split('/').at(-1)] ?? [],
  };
  return new SurgeChecks(kube, node, settings).needOf(podRecord(pod));
}

const claiming = webPod({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] });
const claim = (...accessModes) => ({ persistentvolumeclaims: [{ spec: { accessModes } }] });
const apartBy = (key) => relations({ apart: [podTerm('web', key)] });
const named = { metadata: { name: 'web' } };

test.each([
  [claiming, claim('ReadWriteOnce'), /claim data is ReadWriteOnce$/],
  [claiming, claim('ReadWriteOncePod'), /claim data is ReadWriteOncePod/],
  [webPod({ nodeSelector: { [LABEL.hostname]: 'one' } }), {}, /no other node/],
  [webPod({ tolerations: [{ operator: 'Exists' }] }), {}, /tolerates the drain taint/],
  [webPod({ ...apartBy(LABEL.zone), nodeSelector: { [LABEL.zone]: 'a' } }), {}, /anti-affinity/],
  [webPod(), { services: [{ ...named, spec: { selector: HASHED } }] }, /Service default\/web selects by/],
  [webPod(), { networkpolicies: [{ ...named, spec: { podSelector: { matchLabels: HASHED } } }] }, /NetworkPolicy/],
  [webPod(), { poddisruptionbudgets: [{ ...named, spec: { selector: { matchLabels: HASHED } } }] }, /selects by/],
  [webPod(), { poddisruptionbudgets: [tightBudget({ minAvailable: 2 }, 1, 2)] }, /would still forbid/],
])('says why there can be no surge pod (%#)', async (pod, objects, why) => {
  expect((await needOf(pod, objects)).obstacle).toMatch(why);
});

test.each([
  [claiming, claim('ReadWriteMany')],
  [webPod(apartBy(LABEL.hostname)), {}],
  [webPod(apartBy(LABEL.zone)), {}],
  [webPod(), { services: [{ ...named, spec: { selector: { app: 'web' } } }, named] }],
])('finds nothing against a surge pod that can run elsewhere (%#)', async (pod, objects) => {
  expect(await needOf(pod, objects)).toMatchObject({ asked: false, obstacle: undefined });
});

const byName = (name) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });

test.each([
  [{}, true],
  [{ namespaceSelector: {} }, true],
  [byName('default'), true],
  [byName('other'), false],
  [{ namespaces: ['other'] }, false],
])("whether a term with %j is about the pod's own replicas, in a surge and in a paced drain", async (where, isOwn) => {
  const apart = relations({ apart: [podTerm('web', LABEL.zone, where)] });
  const { obstacle } = await needOf(webPod({ ...apart, nodeSelector: { [LABEL.zone]: 'a' } }));
  const together = podRecord(webPod(relations({ near: [podTerm('web', LABEL.hostname, where)] })));
  const tie = await tieToOneNode({}, { kind: 'Deployment', object: deployment('web', {}) }, together);
  expect([obstacle !== undefined, tie !== undefined]).toEqual([isOwn, isOwn]);
});

test('one of several replicas needs a surge pod only if none serves elsewhere, or its budget never allows an eviction', async () => {
  const beside = (nodeName, more) => needOf(webPod(), { replicas: 2, pods: [webPod(), webPod({ nodeName })], ...more });
  expect(await beside('two')).toBeUndefined();
  expect(await beside('one')).toBeDefined();
  expect(await beside('two', { poddisruptionbudgets: [tightBudget({ minAvailable: 2 }, 2)] })).toBeDefined();
});

test.each([
  [{ minAvailable: 1 }, 1, {}, true],
  [{ minAvailable: '100%' }, 1, {}, true],
  [{ minAvailable: 2 }, 2, ASKING, false],
  [{ maxUnavailable: 0 }, 1, {}, false],
  [{ maxUnavailable: 0 }, 1, ASKING, true],
])('the planner and the drain agree on whether %j yields to a surge pod (%#)', async (bounds, desired, own, yields) => {
  const [pod, budget] = [webPod({}, own), tightBudget(bounds, 1, desired)];
  const blocker = pdbBlocker(podRecord(pod), [pdbRecord(budget)], policy, () => false);
  const { obstacle } = await needOf(pod, { poddisruptionbudgets: [budget] });
  expect([blocker === undefined, obstacle === undefined]).toEqual([yields, yields]);
});

test("a StatefulSet's pod stays if it asks for a surge pod, and goes under the profile's switch", () => {
  const ownerReferences = [{ kind: 'StatefulSet', name: 'db', controller: true }];
  const blocker = (own) => podBlocker(podRecord(webPod({}, { ownerReferences, ...own })), config, policy);
  expect([blocker(ASKING)?.kind, blocker({})]).toEqual(['no-surge', undefined]);
});

test('a detached pod is not a bare one, and needs no rescheduling', () => {
  const pod = podRecord(webPod({}, { labels: { app: 'web', [LABEL.detached]: 'abc' }, ownerReferences: [] }));
  expect([podBlocker(pod, config, policy), needsRescheduling(pod)]).toEqual([undefined, false]);
});

describe('with no setting', () => {
  const settings = policyOf(configSchema.parse({}), 'default');
  const withStrategy = (strategy) => {
    const manifest = deployment('web');
    return { deployments: [{ ...manifest, spec: { ...manifest.spec, strategy } }] };
  };
  const sized = webPod(
    { containers: [{ resources: { requests: { cpu: '1' }, limits: { cpu: '2' } } }] },
    { uid: '1', namespace: 'default' },
  );
  const quota = (key, hard, used) => ({
    resourcequotas: [{ ...named, status: { hard: { [key]: hard }, used: { [key]: used } } }],
  });

  test('only a single replica gets a surge pod, unless it or the cluster opts out', async () => {
    expect(await needOf(webPod(), { settings })).toMatchObject({ byDefault: true, obstacle: undefined });
    expect(await needOf(webPod(), { settings, replicas: 2 })).toBeUndefined();
    expect(await needOf(webPod({}, { annotations: { 'neap.sh/surge': 'false' } }), { settings })).toBeUndefined();
    expect(await needOf(webPod(), { settings: { ...settings, surge: false } })).toBeUndefined();
  });

  test.each([
    [withStrategy({ rollingUpdate: { maxSurge: 0 } }), /maxSurge is 0/],
    [withStrategy({ rollingUpdate: { maxSurge: '0%' } }), /maxSurge is 0/],
    [quota('pods', '3', '3'), /ResourceQuota default\/web has no room/],
    [quota('requests.cpu', '4', '3500m'), /ResourceQuota/],
    [quota('limits.cpu', '4', '3'), /ResourceQuota/],
  ])('gives way to what a request for a surge pod overrides (%#)', async (objects, why) => {
    expect((await needOf(sized, { settings, ...objects })).obstacle).toMatch(why);
    expect(await needOf(sized, objects)).toMatchObject({ byDefault: false, obstacle: undefined });
  });

  test.each([withStrategy({ rollingUpdate: { maxSurge: '1%' } }), quota('cpu', '4', '3'), quota('secrets', '1', '1')])(
    'finds room for a surge pod (%#)',
    async (objects) => expect((await needOf(sized, { settings, ...objects })).obstacle).toBeUndefined(),
  );

  test.each([
    ['a single replica', webPod(), [1, 2], undefined],
    ['a single replica with no maxSurge', webPod(), [1, 1], 'pod-disruption-budget'],
    ['a single replica with a ReadWriteOnce claim', claiming, [1, 2], 'pod-disruption-budget'],
    ['two replicas', webPod(), [2, 3], 'pod-disruption-budget'],
  ])('the planner knows whether %s can pass a budget that needs every pod', (_what, pod, [desired, max], kind) => {
    const annotations = {
      'deployment.kubernetes.io/desired-replicas': String(desired),
      'deployment.kubernetes.io/max-replicas': String(max),
    };
    const surges = defaultSurgeCheck({
      ReplicaSet: [templateRecord({ metadata: { name: 'web-abc', annotations }, spec: deployment('web').spec })],
      PersistentVolumeClaim: [{ namespace: 'default', name: 'data', accessModes: ['ReadWriteOnce'] }],
    });
    const budgets = [pdbRecord(tightBudget({ minAvailable: desired }, desired))];
    expect(pdbBlocker(podRecord(pod), budgets, settings, (record) => surges(record, node))?.kind).toBe(kind);
  });
});
