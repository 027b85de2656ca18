import type { V1PodSpec } from '@kubernetes/client-node';
import { configSchema, policyOf } from '../../../../model/config/config.ts';
import type { InstanceType } from '../../../../model/catalog/offering.ts';
import type { PodRecord } from '../../../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import type { Consolidation, ConsolidationInput } from '../../../../planner/consolidation/input.ts';
import { VirtualCluster } from '../../../support/virtual-cluster.ts';
import { replicas, snapshot } from '../builders.ts';

export const policy = (disruption: object = {}) => policyOf(configSchema.parse({ disruption }), 'default');

/** The replicas of a Deployment, whose id is `name`. */
export const app = (count: number, name: string, cpu: string, spec: Partial<V1PodSpec> = {}): PodRecord[] =>
  replicas(count, name, spec, { cpu }).map((pod) => ({ ...pod, workload: { id: name, kind: 'Deployment' } }));

export type Layout = [type: InstanceType, pods: PodRecord[], place?: { zone?: string; profile?: string }];

/** Its nodes are `node-00001` and so on. */
export function clusterWith(layouts: Layout[], given: Partial<Snapshot> = {}): VirtualCluster {
  const cluster = new VirtualCluster(snapshot(given));
  for (const [type, pods, place] of layouts) {
    const offering = { ...type.offerings[0], instanceType: type.name, profile: 'default', ...place };
    const nodeName = cluster.buy({ ...offering, pods: [], plannedPods: {} });
    const named = (pod: PodRecord) => `${pod.name}-of-${nodeName}`;
    cluster.pods.push(...pods.map((pod) => ({ ...pod, name: named(pod), uid: named(pod), nodeName })));
  }
  cluster.openAll();
  return cluster;
}

export const nth = (n: number): string => `node-${String(n).padStart(5, '0')}`;

export function termsOf(
  cluster: VirtualCluster,
  { only, disruption, ...given }: Partial<ConsolidationInput> & { only?: string[]; disruption?: object } = {},
): ConsolidationInput {
  const shared = policy(disruption);
  const candidates = [...cluster.machines]
    .filter(([name]) => only?.includes(name) ?? true)
    .map(([name, { profile, usage }]) => ({ name, profile, usage, policy: shared }));
  const unlimited = { headroom: [], evictionsLeft: new Map(), spareNodes: new Map(), maxProposals: 10 };
  return { snapshot: cluster.snapshot(), candidates, ...unlimited, ...given };
}

/** Each proposal as `nodes removed > types bought`. */
export const outline = ({ proposals }: Consolidation): string[] =>
  proposals.map(
    ({ remove, buy }) =>
      `${remove.length} > ${
        buy
          .map((node) => node.instanceType)
          .sort()
          .join('+') || 'nothing'
      }`,
  );

export const kindsOfStay = ({ stays }: Consolidation): string[] => [...new Set(stays.values().map(({ kind }) => kind))];
