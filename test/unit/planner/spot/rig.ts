import { toMicros } from '../../../../model/catalog/money.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { allowing } from '../../../support/refusing-cloud.ts';
import { container, instanceType, profileCatalog } from '../builders.ts';

/** On-demand costs a dollar for each CPU, and spot `share` of that. */
export const spotType = (name, cpus, share, { zones = ['a'], interruptionPercent } = {}) =>
  instanceType(
    name,
    0,
    { cpu: String(cpus), memory: `${cpus * 4}Gi` },
    {
      offerings: zones.flatMap((zone) => [
        { zone, capacityType: 'on-demand', priceMicros: toMicros(cpus) },
        { zone, capacityType: 'spot', priceMicros: toMicros(cpus * share), interruptionPercent },
      ]),
    },
  );

export const [A, B, C, D] = [0.3, 0.32, 0.34, 0.36].map((share, n) => spotType('ABCD'[n], 4, share));

/** A profile that allows both capacity types, unless `profile` says otherwise. */
export const selling = (types, spot = {}, profile = {}) => [
  profileCatalog(types, { requirements: [allowing('spot', 'on-demand')], spot, ...profile }),
];

export const SPOT_ONLY = { requirements: [allowing('spot')] };

const owned = (kind, count, name, { cpu = '1', annotations = {}, spec = {}, revision = 'r1' } = {}) =>
  Array.from({ length: count }, (_, n) =>
    podRecord({
      metadata: {
        name: `${name}-${revision}-${n}`,
        uid: `${name}-${revision}-${n}`,
        annotations,
        labels: { app: name, [LABEL.templateHash]: revision },
        ownerReferences: [{ kind, name: kind === 'ReplicaSet' ? `${name}-${revision}` : name, controller: true }],
      },
      spec: { containers: [container({ cpu })], ...spec },
    }),
  );

export const service = (count, name, more) => owned('ReplicaSet', count, name, more);
export const job = (count, name, more) => owned('Job', count, name, more);
export const keeping = (share) => ({ annotations: { 'neap.sh/on-demand': share } });

const tally = (keys) => Object.fromEntries([...Map.groupBy(keys, (key) => key)].map(([key, all]) => [key, all.length]));

const placeOf = ({ instanceType, zone, capacityType }) =>
  capacityType === 'spot' ? `${instanceType}/${zone}` : 'on-demand';

/** By spot pool, or `on-demand`. */
export const nodesByPool = ({ nodes }) => tally(nodes.map(placeOf));

export const podsByPool = ({ nodes }, name) =>
  tally(nodes.flatMap((node) => node.pods.filter((id) => id.startsWith(`default/${name}-`)).map(() => placeOf(node))));

/** The nodes of a `VirtualCluster` with their pods, as a plan would list them. */
export const asPlan = (cluster) => ({
  nodes: [...cluster.machines].map(([name, { node }]) => ({
    instanceType: node.labels[LABEL.typeName],
    zone: node.labels[LABEL.zone],
    capacityType: node.labels[LABEL.capacityType],
    pods: cluster.podsOn(name).map((pod) => `default/${pod.name}`),
  })),
});

export const mostInOnePool = (byPool) =>
  Math.max(0, ...Object.entries(byPool).flatMap(([pool, count]) => (pool === 'on-demand' ? [] : count)));
