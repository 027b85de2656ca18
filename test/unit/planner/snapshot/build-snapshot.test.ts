/** The dispatcher reads whole objects. The observer and `neap snapshot` keep only what `planningFieldsOf` lists. */
import { expect, test } from '@jest/globals';
import { Input } from '../../../../cli/input/input.ts';
import { settingsOf } from '../../../../cli/input/settings.ts';
import { snapshotOf } from '../../../../cli/input/snapshot.ts';
import { planningFieldsOf } from '../../../../cli/live/planning-fields.ts';
import { profileCatalogsOf } from '../../../../model/catalog/profile-catalogs.ts';
import { claimedMachine } from '../../../../model/clouds/claimed-machine.ts';
import { parseConfig } from '../../../../model/config/document.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { planAll } from '../../../../planner/round.ts';
import { buildSnapshot } from '../../../../planner/snapshot/build-snapshot.ts';
import { ClusterState } from '../../../../planner/snapshot/cluster-state.ts';

const resources = (cpu) => ({ cpu: cpu * 1000, memory: cpu * 2 ** 32, pods: 110 });
const type = (name, cpu) => ({
  ...{ name, arch: 'amd64', labels: {}, capacity: resources(cpu), allocatable: resources(cpu) },
  offerings: ['a', 'b'].map((zone) => ({ zone, capacityType: 'on-demand', priceMicros: cpu * 1000 + 500 })),
});
const settings = settingsOf({
  config: parseConfig('{cluster: test, limits: {nodes: 10}, spread: {nodes: false, zones: false}}', 'test'),
  types: [type('small', 2), type('large', 8)],
});

const NODE = {
  metadata: {
    name: 'node',
    annotations: { 'neap.sh/phase': 'ready' },
    labels: {
      ...{ [LABEL.hostname]: 'node', [LABEL.profile]: 'default', [LABEL.zone]: 'a' },
      ...{ 'node.kubernetes.io/instance-type': 'small', [LABEL.capacityType]: 'on-demand' },
    },
  },
  spec: { providerID: 'aws:///a/i-1', taints: [{ key: 'team', effect: 'NoSchedule' }] },
  status: { allocatable: { cpu: '2', memory: '8Gi', pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
};

const asking = (cpu, more = {}) => ({ name: 'main', image: 'web', resources: { requests: { cpu } }, ...more });
const pod = (name, { metadata = {}, spec = {}, status = {} }) => ({
  metadata: {
    ...{ name, namespace: 'shop', uid: name, labels: { app: 'web' }, creationTimestamp: '2026-01-01T00:00:00Z' },
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: '1', controller: true }],
    ...metadata,
  },
  spec: { containers: [asking('500m', { env: [{ name: 'A', value: 'b' }] })], ...spec },
  status: { phase: 'Pending', ...status },
});

async function asDispatcher(whole) {
  const { config, instanceTypesFor } = settings;
  const [pods, node] = [whole.map(podRecord), nodeRecord(NODE)];
  const machines = new Map([['i-1', claimedMachine(node)]]);
  const catalogs = await profileCatalogsOf(config, instanceTypesFor, pods);
  const state = new ClusterState({ config, catalogs, nodes: [node], machines, launches: [], nowMs: 0 });
  const pending = pods.filter(({ nodeName }) => !nodeName);
  const bound = pods.filter(({ nodeName }) => nodeName);
  return { ...buildSnapshot(state, { pending, daemonSets: [], backoffs: [] }), bound };
}

const asObserver = (whole) =>
  snapshotOf(
    Input.ofCluster([planningFieldsOf('Node', NODE), ...whole.map((each) => planningFieldsOf('Pod', each))]),
    settings,
  );

const labelSelector = { matchLabels: { app: 'web' } };
const apart = { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: LABEL.hostname }] };
const spread = { labelSelector, topologyKey: LABEL.zone, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
const tolerations = [{ key: 'team', operator: 'Exists' }];
const threeWith = (fields) => ['a', 'b', 'c'].map((name) => pod(name, fields));

test.each([
  ['an init container', { spec: { initContainers: [asking('3', { name: 'init' })] } }],
  ['a sidecar', { spec: { initContainers: [asking('400m', { name: 'proxy', restartPolicy: 'Always' })] } }],
  ['limits alone', { spec: { containers: [{ name: 'main', resources: { limits: { cpu: '2' } } }] } }],
  ['pod-level resources', { spec: { resources: { requests: { cpu: '2' } } } }],
  ['overhead', { spec: { overhead: { cpu: '1' } } }],
  ['a host port', { spec: { containers: [asking('500m', { ports: [{ containerPort: 80, hostPort: 80 }] })] } }],
  ['a node selector', { spec: { nodeSelector: { [LABEL.zone]: 'c' } } }],
  ['a toleration', { spec: { tolerations } }],
  ['anti-affinity', { spec: { affinity: { podAntiAffinity: apart } } }],
  ['a topology spread', { spec: { topologySpreadConstraints: [spread] } }],
  ['a scheduling gate', { spec: { schedulingGates: [{ name: 'example.com/quota' }] } }],
  ['a low priority', { spec: { priority: -100 } }],
  ['a missing volume claim', { spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } }],
  ['a missing device claim', { spec: { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] } }],
  ['an instance annotation', { metadata: { annotations: { 'node.elotl.co/instance-type-regexp': '^large$' } } }],
])('pods with %s get the same plan, whole or reduced', async (_name, fields) => {
  const expected = planAll(await asDispatcher(threeWith(fields)), 0);
  expect(planAll(await asObserver(threeWith(fields)), 0)).toEqual(expected);
  // Otherwise the case would pass even if the field were dropped.
  const placed = ({ nodes, placements }) => [nodes.map(({ instanceType, pods }) => [instanceType, pods]), placements];
  expect(placed(expected)).not.toEqual(placed(planAll(await asDispatcher(threeWith({})), 0)));
});

test('a running pod that was resized in place takes the same capacity, and is as hard to evict', async () => {
  const running = pod('running', {
    metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
    spec: { nodeName: 'node', tolerations, volumes: [{ name: 'scratch', emptyDir: {} }] },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [{ name: 'main', resources: { requests: { cpu: '1500m' } } }],
    },
  });
  const pods = [running, ...threeWith({ spec: { tolerations } })];
  const [whole, reduced] = [await asDispatcher(pods), await asObserver(pods)];
  for (const part of ['bound', 'nodes', 'used', 'limits']) expect(reduced[part]).toEqual(whole[part]);
  expect(planAll(reduced, 0)).toEqual(planAll(whole, 0));
  expect(planAll(reduced, 0).placements).toEqual([{ node: 'node', pods: ['shop/a'] }]);
});
