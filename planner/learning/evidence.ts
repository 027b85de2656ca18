/**
 * What samples of real nodes say about the next one. Room that is kept in vain costs little, so one node is evidence
 * enough for that. A machine that is bought for a label which it never gets is wasted, so that takes more.
 * Samples come newest first.
 */
import { isZoneLabel, type NodeSample } from '../../model/catalog/nodes/node-samples.ts';
import type { Labels, Offering } from '../../model/catalog/offering.ts';

export type Extras = Pick<NodeSample, 'labels' | 'staticPods'>;

/** Up to the newest settled node: what that one lacks, and no later one has, a new node will not have either. */
export function sinceSettled(samples: readonly NodeSample[]): readonly NodeSample[] {
  const index = samples.findIndex(({ settled }) => settled);
  return index < 0 ? samples : samples.slice(0, index + 1);
}

/** What any of them has. The first that has a key gives its value. */
export function unionOf(all: readonly Extras[]): Extras {
  const lastWins = all.toReversed();
  return {
    labels: Object.fromEntries(lastWins.flatMap(({ labels }) => Object.entries(labels))),
    staticPods: Object.fromEntries(lastWins.flatMap(({ staticPods }) => Object.entries(staticPods))),
  };
}

/** What every settled one has. */
export function intersectionOf(samples: readonly NodeSample[]): Extras {
  const settled = samples.filter((sample) => sample.settled);
  const common = <T>(of: (sample: NodeSample) => Record<string, T>) =>
    Object.fromEntries(
      Object.entries(settled[0] ? of(settled[0]) : {}).filter(([key]) => settled.every((each) => key in of(each))),
    );
  return { labels: common(({ labels }) => labels), staticPods: common(({ staticPods }) => staticPods) };
}

/**
 * The labels for which a type may be bought: at least two of its nodes have had them from the start, with one value,
 * and none has not. Those nodes must also show that the labels depend neither on the zone nor on the capacity type,
 * unless the profile's `offerings` leave no choice.
 */
export function provenLabels(ofType: readonly NodeSample[], offerings: readonly Offering[]): Labels {
  const started = ofType.filter(({ fromStart }) => fromStart);
  const [first, second] = started;
  const covers = (field: 'zone' | 'capacityType') => {
    const seen = new Set(started.map((sample) => sample[field]));
    return seen.size > 1 || offerings.every((offering) => seen.has(offering[field]));
  };
  if (!first || !second || !covers('zone') || !covers('capacityType')) return {};
  const isProven = ([key, value]: [string, string]) =>
    started.every(({ labels, fromStart }) => labels[key] === value && fromStart?.includes(key));
  return Object.fromEntries(Object.entries(first.labels).filter(isProven));
}

/**
 * The zone labels that every one of `witnesses` has, by zone. Any node in a zone tells their value there. One that has
 * so far always repeated the zone's name is taken to do so in every zone.
 */
export function provenZoneLabels(
  witnesses: readonly NodeSample[],
  all: readonly NodeSample[],
): (zone: string) => Labels {
  const keys = Object.keys(intersectionOf(witnesses).labels).filter(isZoneLabel);
  return (zone) =>
    Object.fromEntries(
      keys.flatMap((key) => {
        const having = all.filter(({ labels }) => key in labels);
        if (having.every((sample) => sample.labels[key] === sample.zone)) return [[key, zone]];
        const [value, other] = new Set(
          having.filter((sample) => sample.zone === zone).map(({ labels }) => labels[key]),
        );
        return value !== undefined && other === undefined ? [[key, value]] : [];
      }),
    );
}
