import type {
  V1Container,
  V1NodeSelectorRequirement,
  V1PodAffinityTerm,
  V1PodSpec,
  V1TopologySpreadConstraint,
} from '@kubernetes/client-node';
import { configSchema } from '../../../model/config/config.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { addUsage, noUsage } from '../../../model/catalog/limits.ts';
import { toMicros } from '../../../model/catalog/money.ts';
import { nodeLabels, usageOf, type InstanceType } from '../../../model/catalog/offering.ts';
import { daemonSetRecord, podRecord, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { parseQuantity, type Resources } from '../../../model/kubernetes/quantity.ts';
import type { Plan, Snapshot, SnapshotNode, ProfileCatalog } from '../../../model/snapshot.ts';

type Written = Record<string, string>;

export const ZONES = ['a', 'b', 'c'];

export const resources = (written: Written): Resources =>
  Object.fromEntries(Object.entries(written).map(([name, amount]) => [name, parseQuantity(name, amount)!]));

export function instanceType(
  name: string,
  price: number,
  size: Written,
  more: Partial<InstanceType> = {},
): InstanceType {
  return {
    name,
    arch: 'amd64',
    labels: {},
    capacity: resources(size),
    allocatable: resources({ pods: '110', ...size }),
    offerings: ZONES.map((zone) => ({ zone, capacityType: 'on-demand', priceMicros: toMicros(price) })),
    ...more,
  };
}

export const S = instanceType('S', 1, { cpu: '2', memory: '4Gi' });
export const M = instanceType('M', 1.9, { cpu: '4', memory: '8Gi' });
export const L = instanceType('L', 3.7, { cpu: '8', memory: '16Gi' });

/** `profile` is written as in the configuration file. */
export const profileCatalog = (instanceTypes: InstanceType[] = [S, M, L], profile: object = {}): ProfileCatalog => ({
  profile: configSchema.parse({ profiles: [{ name: 'default', ...profile }] }).profiles[0]!,
  instanceTypes,
});

export const container = (requests: Written, more: Partial<V1Container> = {}): V1Container => ({
  name: 'main',
  resources: { requests },
  ...more,
});

export const pod = (name: string, requests: Written, spec: Partial<V1PodSpec> = {}): PodRecord =>
  podRecord({ metadata: { namespace: 'default', name }, spec: { containers: [container(requests)], ...spec } })!;

export const pods = (count: number, name: string, requests: Written, spec: Partial<V1PodSpec> = {}): PodRecord[] =>
  Array.from({ length: count }, (_, n) => pod(`${name}-${n}`, requests, spec));

/** Pods named `app-0`, `app-1`, … with the label `app`. */
export const replicas = (
  count: number,
  app: string,
  spec: Partial<V1PodSpec> = {},
  { cpu = '100m', namespace = 'default', labels = {} as Written } = {},
): PodRecord[] =>
  Array.from({ length: count }, (_, n) =>
    podRecord({
      metadata: { namespace, name: `${app}-${n}`, labels: { app, ...labels } },
      spec: { containers: [container({ cpu })], ...spec },
    })!,
  );

export const boundTo = (nodeName: string, records: PodRecord[]): PodRecord[] =>
  records.map((record) => ({ ...record, name: `${record.name}-on-${nodeName}`, nodeName }));

export const podTerm = (
  app: string,
  topologyKey: string,
  more: Partial<V1PodAffinityTerm> = {},
): V1PodAffinityTerm => ({
  topologyKey,
  labelSelector: { matchLabels: { app } },
  ...more,
});

export const relations = ({
  near,
  apart,
}: {
  near?: V1PodAffinityTerm[];
  apart?: V1PodAffinityTerm[];
}): Partial<V1PodSpec> => ({
  affinity: {
    podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: near },
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart },
  },
});

export const spread = (app: string, more: Partial<V1TopologySpreadConstraint> = {}): Partial<V1PodSpec> => ({
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: LABEL.zone,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app } },
      ...more,
    },
  ],
});

export const daemonSet = (name: string, requests: Written, spec: Partial<V1PodSpec> = {}) =>
  daemonSetRecord({
    metadata: { namespace: 'kube-system', name },
    spec: { selector: {}, template: { spec: { containers: [container(requests)], ...spec } } },
  });

export const when = (key: string, operator: string, ...values: string[]) => ({ key, operator, values });

/** Required node affinity, with one list of conditions for each term. */
export const affinity = (...terms: V1NodeSelectorRequirement[][]): Partial<V1PodSpec> => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: terms.map((conditions) => ({
          matchExpressions: conditions.filter(({ key }) => key !== 'metadata.name'),
          matchFields: conditions.filter(({ key }) => key === 'metadata.name'),
        })),
      },
    },
  },
});

export const node = (name: string, type: InstanceType, more: Partial<SnapshotNode> = {}): SnapshotNode => ({
  name,
  labels: nodeLabels({ name: 'default', labels: {} }, type, type.offerings[0]!),
  taints: [],
  allocatable: type.allocatable,
  state: 'open',
  ...more,
});

/** An open node with no room to spare. */
export const fullNode = (name: string, labels: Written, more: Partial<SnapshotNode> = {}): SnapshotNode =>
  node(name, S, { labels: { ...node(name, S).labels, ...labels }, allocatable: {}, ...more });

/** One full node in each zone, named for it. */
export const FULL_ZONES = ZONES.map((zone) => fullNode(zone, { [LABEL.zone]: zone }));

export const snapshot = (given: Partial<Snapshot>): Snapshot => ({
  pending: [],
  bound: [],
  nodes: [],
  daemonSets: [],
  catalogs: [profileCatalog()],
  backoffs: [],
  limits: { cluster: {}, profiles: {} },
  used: noUsage(),
  ...given,
});

export const typesBought = ({ nodes }: Plan): string[] => nodes.map(({ instanceType }) => instanceType).sort();

/** The zone of each pod on a new node. */
export const zonesBought = ({ nodes }: Plan): string =>
  nodes
    .flatMap(({ zone, pods }) => pods.map(() => zone))
    .sort()
    .join('');

export const reasons = ({ unschedulable }: Plan): string[] => [
  ...new Set(unschedulable.map(({ cause, reason }) => `${cause}: ${reason}`)),
];

/** The snapshot of the next round: what `made` bought is on its way, and no pod has been bound yet. */
export function afterBuying(before: Snapshot, made: Plan): Snapshot {
  const used = structuredClone(before.used);
  const upcoming = made.nodes.map((planned, n): SnapshotNode => {
    const { profile, instanceTypes } = before.catalogs.find(({ profile }) => profile.name === planned.profile)!;
    const type = instanceTypes.find(({ name }) => name === planned.instanceType)!;
    addUsage(used, profile.name, usageOf(type, planned.priceMicros));
    const labels = nodeLabels(profile, type, planned);
    return node(`bought-${n}`, type, {
      labels,
      taints: profile.taints,
      state: 'upcoming',
      plannedPods: planned.plannedPods,
    });
  });
  return { ...before, nodes: [...before.nodes, ...upcoming], used };
}
