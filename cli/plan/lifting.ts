/** The cluster as it would be if one cause of blockers were lifted, as its remedy says. */
import type { Config, Profile } from '../../model/config/config.ts';
import type { Policy } from '../../model/config/disruption.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isEssential } from '../../model/disruption/essential-pods.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { isGivenLabel } from '../../model/catalog/dedicated-nodes.ts';
import { labelsRead } from '../../planner/rules/node-rules.ts';
import type { Adopted } from './adoption.ts';
import type { Offer } from './offer.ts';
import { withPolicy } from './savings.ts';
import { withoutSpread } from './spread-cost.ts';

/** `no-profile` is the part of `no-room` that keeps others' nodes whose pods no profile can run. */
export type Cause = Blocker['kind'] | 'no-profile';

type Lift = (adopted: Adopted, offer: Offer) => Adopted;

const withBound = (adopted: Adopted, bound: readonly PodRecord[]): Adopted => ({
  ...adopted,
  snapshot: { ...adopted.snapshot, bound },
});

const onPods =
  (change: (pod: PodRecord) => Partial<PodRecord>) =>
  (adopted: Adopted): Adopted =>
    withBound(
      adopted,
      adopted.snapshot.bound.map((pod) => ({ ...pod, ...change(pod) })),
    );

const onNodes =
  (change: Partial<NodeRecord>) =>
  (adopted: Adopted): Adopted => ({
    ...adopted,
    nodes: adopted.nodes.map((each) => ({ ...each, node: { ...each.node, ...change } })),
  });

const byPolicy =
  (change: Partial<Policy>): Lift =>
  (adopted) => ({ ...adopted, config: withPolicy(adopted.config, change) });

function withoutFloors(adopted: Adopted): Adopted {
  const lowered = (profile: Profile): Profile => ({ ...profile, minNodes: undefined, headroom: [] });
  const catalogs = adopted.snapshot.catalogs.map((catalog) => ({ ...catalog, profile: lowered(catalog.profile) }));
  return { ...adopted, snapshot: { ...adopted.snapshot, catalogs, buffers: undefined } };
}

/** Copies the profile of each such node, with the node's labels that its pods read. */
function withProfilesFor(adopted: Adopted, { stranded }: Offer): Adopted {
  const { snapshot, config } = adopted;
  const pods = new Map(snapshot.bound.map((pod) => [podId(pod), pod]));
  const nodes = new Map(adopted.nodes.map((each) => [each.node.name, each]));
  const added = new Map<string, (typeof snapshot.catalogs)[number]>();
  for (const refusal of stranded) {
    const { node, profile: name } = nodes.get(refusal.node)!;
    const read = labelsRead(pods.get(refusal.pod)!.shape).filter((key) => key in node.labels && !isGivenLabel(key));
    const catalog = snapshot.catalogs.find(({ profile }) => profile.name === name)!;
    const labels = { ...catalog.profile.labels, ...Object.fromEntries(read.map((key) => [key, node.labels[key]!])) };
    const copy = `${name} ${JSON.stringify(labels)}`;
    added.set(copy, { ...catalog, variants: undefined, profile: { ...catalog.profile, name: copy, labels } });
  }
  const profiles: Config['profiles'] = [...config.profiles, ...added.values().map(({ profile }) => profile)];
  return {
    ...adopted,
    config: { ...config, profiles },
    snapshot: { ...snapshot, catalogs: [...snapshot.catalogs, ...added.values()] },
  };
}

/** A cause that is not listed passes by itself, or has no one remedy. */
export const LIFTS: Partial<Record<Cause, Lift>> = {
  protected: (adopted) => onNodes({ protectedBy: undefined })(onPods(() => ({ protectedBy: undefined }))(adopted)),
  paused: onNodes({ paused: false }),
  'essential-pod': (adopted) =>
    withBound(
      adopted,
      adopted.snapshot.bound.filter((pod) => pod.nodeBound || !isEssential(pod, adopted.config)),
    ),
  // With a controller, it would need room elsewhere.
  'bare-pod': onPods((pod) =>
    pod.workload || pod.nodeBound ? {} : { workload: { id: podId(pod), kind: 'ReplicaSet' } },
  ),
  'local-storage': onPods(() => ({ localVolume: undefined, dataVolume: undefined })),
  job: onPods(() => ({ runsToCompletion: undefined })),
  gang: onPods(() => ({ consumes: undefined, yunikorn: undefined })),
  'no-surge': onPods(() => ({ surge: undefined })),
  'pod-disruption-budget': (adopted) => ({ ...adopted, budgets: [] }),
  policy: byPolicy({ consolidation: 'Balanced' }),
  'eviction-cap': byPolicy({ evictionsPerDay: { amount: Number.MAX_SAFE_INTEGER, percent: false } }),
  'no-saving': byPolicy({ evictionPrice: 0, minSavingPercent: 0 }),
  spread: (adopted) => ({ ...adopted, snapshot: withoutSpread(adopted.snapshot) }),
  'kept-on-purpose': withoutFloors,
  'no-profile': withProfilesFor,
};
