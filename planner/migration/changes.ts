/** How the nodes that a workload would move to differ from those that it runs on. */
import type { Labels } from '../../model/catalog/offering.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { isForeign } from '../../model/migration/old-nodes.ts';
import type { SnapshotNode } from '../../model/snapshot.ts';
import { someOf } from '../../model/text/wording.ts';
import { type Finding, findingOf, subjectOf } from './findings.ts';

export interface Move {
  pod: PodRecord;
  from: SnapshotNode;
  to: SnapshotNode;
}

interface Aspect {
  cause: string;
  title: string;
  of: (labels: Labels) => string | undefined;
  /** The label by which a pod chooses. */
  key: string;
  /** It matters which values the workload has, and not how many pods have each. */
  asSet?: boolean;
}

const labelled = (cause: string, title: string, key: string): Aspect => ({
  cause,
  title,
  key,
  of: (labels) => labels[key],
});

const ASPECTS: readonly Aspect[] = [
  { cause: 'capacity-type', title: 'capacity type', key: LABEL.karpenterCapacityType, of: capacityTypeOf },
  labelled('architecture', 'architecture', LABEL.arch),
  { ...labelled('zone', 'zone', LABEL.zone), asSet: true },
  labelled('node-pool', 'NodePool', LABEL.karpenterNodePool),
];

function tally(values: readonly string[], asSet = false): string {
  const groups = Map.groupBy(values.toSorted(), (value) => value);
  return [...groups].map(([value, { length }]) => (asSet ? value : `${length} × ${value}`)).join(', ');
}

/** `staying` are the nodes of the workload's pods that do not move. */
function changeOf(aspect: Aspect, moves: readonly Move[], staying: readonly SnapshotNode[]): Finding[] {
  const { cause, title, key, of, asSet } = aspect;
  const known = moves.filter(({ from, to }) => of(from.labels) !== undefined && of(to.labels) !== undefined);
  const [before, after] = (['from', 'to'] as const).map((side) =>
    tally(
      [...known.map((move) => move[side]), ...staying].flatMap(({ labels }) => of(labels) ?? []),
      asSet,
    ),
  );
  const pods = known.filter(({ from, to }) => of(from.labels) !== of(to.labels)).map(({ pod }) => pod);
  if (before === after) return [];
  const detail = `its ${title} would change from ${before} to ${after}`;
  const remedy = `If that matters, have its pods select ${key}, or change the profiles' requirements and weights.`;
  return [findingOf(subjectOf(pods[0]!), pods, { outcome: 'changed', cause, detail, remedy })];
}

/** A node that lacks a label meets every `NotIn` on it, and no preference for it. */
function lostLabels({ pod: { shape }, from, to }: Move): string[] {
  const terms = [...(shape.nodeAffinity ?? []), ...(shape.preferredNodes ?? [])];
  const keys = terms.flatMap(({ labels }) => labels.map(({ key }) => key));
  return keys.filter((key) => key in from.labels && !(key in to.labels));
}

function otherChanges(subject: string, moves: readonly Move[]): Finding[] {
  const finding = (cause: string, some: readonly Move[], detail: string, remedy: string) =>
    some.length === 0
      ? []
      : findingOf(
          subject,
          some.map(({ pod }) => pod),
          { outcome: 'changed', cause, detail, remedy },
        );
  const unlabelled = moves.filter((move) => lostLabels(move).length > 0);
  const onForeign = moves.filter(({ to }) => isForeign(to));
  const withData = moves.filter(({ pod }) => pod.dataVolume !== undefined && !pod.safeToEvict);
  return [
    finding(
      'label',
      unlabelled,
      `its node affinity names ${someOf([...new Set(unlabelled.flatMap(lostLabels))])}, which its new nodes would lack, so that condition would no longer steer it`,
      "Add the label to the profiles, or name one that Neap's nodes have.",
    ),
    finding(
      'foreign-node',
      onForeign,
      `it would move to ${someOf([...new Set(onForeign.map(({ to }) => to.name))])}, which Neap did not buy either`,
      'If it should not, empty that node too, or cordon it.',
    ),
    finding(
      'local-storage',
      withData,
      `it would lose what it keeps on its node, in the volume ${withData[0]?.pod.dataVolume}`,
      'If that is the only copy, save it first, or set disruption.evictLocalStorage to false to keep the node.',
    ),
  ].flat();
}

/** `stayingOf` gives the nodes of a workload's other pods. */
export function changesIn(moves: readonly Move[], stayingOf: (subject: string) => readonly SnapshotNode[]): Finding[] {
  return [...Map.groupBy(moves, ({ pod }) => subjectOf(pod))].flatMap(([subject, own]) => [
    ...ASPECTS.flatMap((aspect) => changeOf(aspect, own, stayingOf(subject))),
    ...otherChanges(subject, own),
  ]);
}
