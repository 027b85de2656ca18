import { describe, expect, test } from '@jest/globals';
import { planningFieldsOf } from '../../../../cli/live/planning-fields.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { templateRecord } from '../../../../model/kubernetes/pods/template-record.ts';
import { claimRecord, storageClassRecord, volumeRecord } from '../../../../model/kubernetes/storage.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { claim, nodeTerms, storageClass, volume } from '../../../support/scheduler/manifests.ts';
import { container, instanceType, L, M, S, spread, when, zonesBought } from '../builders.ts';
import { chosen, input, served } from './inputs.ts';

const AT_ONCE = { consolidateAfter: '0s' };
const kept = (app, cpu) => served(app, cpu, { metadata: { annotations: { 'neap.sh/do-not-evict': 'true' } } });
const bought = ({ disruptions }) => disruptions.flatMap(({ buy }) => buy.map(({ instanceType }) => instanceType));
const reason = ({ stays }) => stays.get('n0').blockers[0].detail;

describe('a pod that runs on amd64', () => {
  const ARM = instanceType('A', 0.5, { cpu: '8', memory: '16Gi' }, { arch: 'arm64' });
  const arm = (cpu) => ({ type: ARM, pods: [kept('native', cpu)] });
  const either = { key: 'kubernetes.io/arch', operator: 'In', values: ['amd64', 'arm64'] };
  const required = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [either] }] },
  };
  const portable = served('web', '1500m', { spec: { affinity: { nodeAffinity: required } } });
  const silent = served('web', '1500m');

  function given(nodes, { types = [S, M, L, ARM], disruption = AT_ONCE } = {}) {
    const profiles = [{ name: 'default', requirements: [either] }];
    const made = input({ profiles, disruption }, nodes);
    made.snapshot.catalogs[0].instanceTypes = types;
    return made;
  }

  test('is consolidated onto free arm64 capacity only if it names arm64', () => {
    const found = (pod) => chosen(planDisruptions(given([{ pods: [pod] }, arm('1')])));
    expect([found(silent), found(portable)]).toEqual([[], ['consolidation n0']]);
  });

  test('gets an amd64 node when its own expires, though arm64 has free capacity', () => {
    const found = planDisruptions(given([{ pods: [silent] }, arm('1')], { disruption: { expireAfter: '1h' } }));
    expect([chosen(found), bought(found)]).toEqual([['expiry n0'], ['S']]);
  });

  test('keeps its node where only arm64 is on sale, unless the node goes in any case', () => {
    const armOnly = given([{ pods: [silent] }], { types: [ARM], disruption: { expireAfter: '1h' } });
    expect(reason(planDisruptions(armOnly))).toMatch(/it runs on amd64, only arm64 types match/);
    expect(reschedule(armOnly.snapshot, ['n0'], ['n0']).plan.nodes).toMatchObject([{ instanceType: 'A' }]);
  });

  test('is not evicted for amd64 capacity if the scheduler would prefer an arm64 node', () => {
    const beside = (armCpu) =>
      planDisruptions(given([{ pods: [silent] }, { type: L, pods: [kept('db', '2')] }, arm(armCpu)]));
    expect(reason(beside('1'))).toMatch(/kube-scheduler may move it to an arm64 node/);
    expect(chosen(beside('3'))).toEqual([]);
    expect(chosen(beside('6'))).toEqual(['consolidation n0']);
  });

  test('does not hold back its like that runs on arm64 already', () => {
    const { snapshot } = given([{ pods: [silent] }, { type: ARM, pods: [silent] }, arm('1')]);
    const { nodes, placements } = reschedule(snapshot, ['n0', 'n1']).plan;
    expect([nodes[0].pods, placements[0]]).toEqual([['default/web-n0-0'], { node: 'n2', pods: ['default/web-n1-0'] }]);
  });
});

describe('a pod whose size is not that of its template', () => {
  const resized = { managedFields: [{ manager: 'kubectl' }, { subresource: 'resize' }] };
  const untouched = { managedFields: [{ subresource: 'status' }], generation: 2 };
  const workload = (name, cpu, { labels = {}, status = {} } = {}) => ({
    metadata: { name },
    spec: { template: { metadata: { labels }, spec: { containers: [container(cpu ? { cpu } : {})] } } },
    status,
  });
  const replicaSet = (cpu) => ({ ReplicaSet: [workload('web-abc', cpu, { labels: { 'pod-template-hash': 'abc' } })] });
  const ownedBy = (kind, labels = {}) => ({
    labels: { app: 'web', ...labels },
    ownerReferences: [{ kind, name: 'web', controller: true }],
  });

  /** Through a snapshot, which must keep all that this depends on. */
  function given(pod, workloads, others = {}) {
    const made = input({ disruption: AT_ONCE }, [{ type: L, pods: [planningFieldsOf('Pod', pod)] }]);
    const records = Object.entries(workloads).map(([kind, all]) => [
      kind,
      all.map((each) => templateRecord(kind === 'Deployment' ? each : planningFieldsOf(kind, each))),
    ]);
    made.snapshot.objects = { ...Object.fromEntries(records), ...others };
    return made;
  }
  const planned = (...args) => reschedule(given(...args).snapshot, ['n0']).pods[0].shape;
  const web = (metadata, spec = {}) => served('web', '500m', { metadata, spec });

  test('keeps its node if it would come back too large for a cheaper one', () => {
    const found = (cpu) => bought(planDisruptions(given(web(resized), replicaSet(cpu))));
    expect([found('6'), found('3'), found('500m')]).toEqual([[], ['M'], ['S']]);
  });

  const revision = (hash) => ({ ...untouched, ...ownedBy('StatefulSet', { 'controller-revision-hash': hash }) });
  const statefulSet = { StatefulSet: [workload('web', '3', { status: { updateRevision: 'new' } })] };

  test.each([
    ['was enlarged', resized, replicaSet('100m'), 500],
    ['was sized by a webhook', untouched, replicaSet('3'), 500],
    ['is printed by kubectl, and has never changed', { generation: 1 }, replicaSet('3'), 500],
    ['is printed by kubectl, and has changed', { generation: 2 }, replicaSet('3'), 3000],
    ['comes with its Deployment alone', {}, { Deployment: [workload('web', '3')] }, 3000],
    ['is of an older revision of its Deployment', {}, { ...replicaSet('1'), Deployment: [workload('web', '3')] }, 1000],
    ['is of an older revision of its StatefulSet', revision('old'), statefulSet, 3000],
    ['is of the present revision of its StatefulSet', revision('new'), statefulSet, 500],
    ['is a resized pod of a Job', { ...resized, ...ownedBy('Job') }, { Job: [workload('web', '3')] }, 3000],
    ['has no template in sight', resized, {}, 500],
  ])('and %s is planned with the CPU that it will need', (_, metadata, workloads, milliCpu) => {
    expect(planned(web(metadata), workloads).requests.cpu).toBe(milliCpu);
  });

  test('has the shape of its successor, with the defaults of its namespace and an injected sidecar', () => {
    const withSidecar = (cpu) => ({ containers: [container({ cpu }), container({ cpu: '100m' }, { name: 'proxy' })] });
    const LimitRange = [{ namespace: 'default', defaultRequests: { cpu: '3' } }];
    const shape = planned(web(resized, withSidecar('500m')), replicaSet(undefined), { LimitRange });
    expect(shape).toEqual(podRecord(web({}, withSidecar('3'))).shape);
  });
});

describe('a pod with a generic ephemeral volume', () => {
  const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: { storageClassName: 'fast' } } } }];
  const onItsNode = { nodeAffinity: { required: nodeTerms([when('kubernetes.io/hostname', 'In', 'n0')]) } };

  function given(disruption, place, ofClass = {}) {
    const made = input({ disruption }, [{ type: L, zone: 'b', pods: [served('web', '1', { spec: { volumes } })] }]);
    made.snapshot.objects = {
      StorageClass: [storageClassRecord(storageClass('fast', ofClass))],
      PersistentVolumeClaim: [claimRecord(claim('web-n0-0-scratch', { storageClassName: 'fast', volumeName: 'pv' }))],
      PersistentVolume: [volumeRecord(volume('pv', place))],
    };
    return made;
  }

  test.each([
    ['expiry', { expireAfter: '1h' }],
    ['consolidation', AT_ONCE],
  ])('is not tied to the node of its present volume: %s', (reason, disruption) => {
    const found = planDisruptions(given(disruption, onItsNode));
    expect([chosen(found), bought(found)]).toEqual([[`${reason} n0`], ['S']]);
  });

  test('is planned by its present volume if the next one will be bound at once', () => {
    const { snapshot } = given({}, { zones: ['b'] }, { volumeBindingMode: 'Immediate' });
    expect(zonesBought(reschedule(snapshot, ['n0']).plan)).toBe('b');
  });
});

test("a StatefulSet's pod counts in its own spread again, though it is terminating now", () => {
  const ownerReferences = [{ kind: 'StatefulSet', name: 'db', controller: true }];
  const db = (metadata = {}) =>
    served('db', '100m', { metadata: { ownerReferences, ...metadata }, spec: spread('db') });
  const { snapshot } = input({}, [
    { zone: 'a', pods: [db({ deletionTimestamp: new Date(0) })] },
    { zone: 'b', pods: [db()] },
  ]);
  const { plan } = reschedule(snapshot, ['n0']);
  expect([plan.placements, plan.nodes.map(({ zone }) => zone === 'b')]).toEqual([[], [false]]);
});
