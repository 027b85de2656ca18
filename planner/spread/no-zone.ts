/**
 * A node in no zone may share a data centre with any other, yet counts as a zone of its own in every spread. So where a
 * type can be had in a zone, it is bought without one only for the pods that cannot do with a zone.
 */
import type { InstanceType, Offering } from '../../model/catalog/offering.ts';
import { isNoZone } from '../../model/clouds/names.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { accepts } from '../rules/node-rules.ts';
import type { Demand, PodClass } from '../scheduling/pod-classes.ts';
import type { SimNodeSpec } from '../scheduling/sim-node-spec.ts';

interface Option {
  type: InstanceType;
  offering: Offering;
  template: SimNodeSpec;
  backoff: object | undefined;
}

interface Template<O> extends SimNodeSpec {
  options: O[];
}

const isZoneless = ({ node }: SimNodeSpec) => isNoZone(node.labels[LABEL.zone] ?? '');

const spreadsOverZones = ({ shape }: PodClass) =>
  shape.spread?.some(({ topologyKey }) => topologyKey.endsWith('/zone')) === true;

/** Moves the options that are only a fallback to templates of their own, or drops them if no pod needs them. */
export function withNoZoneAsFallback<O extends Option, T extends Template<O>>(
  all: { templates: T[]; options: O[] },
  { classes }: Demand,
  { nodes }: Snapshot,
): { templates: T[]; options: O[] } {
  const zoneless = all.templates.filter(isZoneless);
  if (zoneless.length === 0) return all;
  const zonal = all.templates.filter((template) => !isZoneless(template));
  const inZones = new Set(
    zonal.flatMap(({ options }) => options.flatMap(({ type, backoff }) => (backoff ? [] : type))),
  );
  const isFallback = ({ type, offering }: O) => inZones.has(type) && offering.reservationId === undefined;

  // Once such a node exists, a hard spread cannot go on without more of them.
  const isDomain = nodes.some(({ labels }) => isNoZone(labels[LABEL.zone] ?? ''));
  const needsNoZone = (podClass: PodClass) =>
    (isDomain && spreadsOverZones(podClass)) || !zonal.some((template) => accepts(template.node, podClass.constraints));
  const needing = classes.filter(needsNoZone);

  const dropped = new Set<O>();
  const split = zoneless.flatMap((template): T[] => {
    const { held = [], free = [] } = Object.groupBy(template.options, (each) => (isFallback(each) ? 'held' : 'free'));
    const fallback: T = { ...template, admits: [], options: held };
    for (const { group } of classes) fallback.admits[group] = false;
    for (const podClass of needing) fallback.admits[podClass.group] = accepts(template.node, podClass.constraints);
    const isNeeded = fallback.admits.includes(true);
    for (const option of held) {
      if (isNeeded) option.template = fallback;
      else dropped.add(option);
    }
    template.options = free;
    return (isNeeded ? [template, fallback] : [template]).filter(({ options }) => options.length > 0);
  });
  return { templates: [...zonal, ...split], options: all.options.filter((option) => !dropped.has(option)) };
}
