/** The offerings that can be launched, and the capacity that each has left for pods after its DaemonSets. */
import { coversOffering, coversType, type Backoff } from '../../model/catalog/backoff.ts';
import type { Profile } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type NodeVariant, variantOfPod } from '../../model/catalog/node-variant.ts';
import type { InstanceType, Offering } from '../../model/catalog/offering.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { describeCordon, type ZoneCordon } from '../../model/stored/zone-cordon.ts';
import type { SimNodeSpec } from '../scheduling/sim-node-spec.ts';
import type { Demand } from '../scheduling/pod-classes.ts';
import { type FilteredCatalog, filterCatalog } from './filter-types.ts';
import { labelGroupsOf, type LabelsRead } from './label-groups.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { type FullReservation, reservedOption } from '../reservations/options.ts';
import { daemonSetsOn } from '../rules/daemon-sets.ts';
import { labelsRead } from '../rules/node-rules.ts';
import { preferredLabelKeys } from '../rules/preferences.ts';
import { deduct, type Vector } from '../rules/resources.ts';
import type { RuleNode } from '../rules/rule-node.ts';
import { withNoZoneAsFallback } from '../spread/no-zone.ts';

interface CordonBackoff {
  cause: 'cordon';
  message: string;
}

const cordonBackoff = (cordon: ZoneCordon): CordonBackoff => ({ cause: 'cordon', message: describeCordon(cordon) });

/** One offering of one profile. */
export interface OfferingOption {
  profile: Profile;
  nodeVariant: NodeVariant | undefined;
  type: InstanceType;
  offering: Offering;
  template: NodeTemplate;
  /** The type's, with its slots and storage for volumes, and its devices. */
  allocatable: Resources;
  capacityForPods: Vector;
  /** Why it is not bought now: a back-off, the cordon of its zone, or a reservation that is full. */
  backoff: Backoff | CordonBackoff | FullReservation | undefined;
  /** Set if it is in a capacity reservation: how many more machines that could take before this plan. */
  room?: number;
}

/** Represents all the options of a profile whose labels the rules cannot tell apart. */
export interface NodeTemplate extends SimNodeSpec {
  /** What the DaemonSets take, as negative amounts. */
  overhead: Vector;
  /** The cheapest first. */
  options: OfferingOption[];
}

/** What one profile can launch for the pods that have one `constraintsKey`. */
export interface ProfileOfferings {
  profile: Profile;
  constraintsKey: string;
  /** Why a mode or an annotation leaves nothing of it. */
  emptyReason?: string;
  templates: NodeTemplate[];
  /** One node for each set of labels that the profile's requirements rule out. */
  excluded: readonly RuleNode[];
  /** In the catalog's order. */
  options: OfferingOption[];
}

export const heaviestThenCheapest = (a: OfferingOption, b: OfferingOption): number =>
  b.profile.weight - a.profile.weight || a.offering.priceMicros - b.offering.priceMicros;

/** Equal overheads are one object, so that the zones of a type share `capacityForPods` and become one bin type. */
function templatesOf(nodes: readonly RuleNode[], { daemonSets, resources, footprintOf }: Demand): NodeTemplate[] {
  const overheads = new Map<string, Vector>();
  return nodes.map((node) => {
    const daemons = daemonSetsOn(node, daemonSets).map(footprintOf);
    const taken = resources.map(() => 0);
    for (const { size } of daemons) deduct(taken, size);
    const overhead = getOrCreate(overheads, taken.join(), () => taken);
    const expected = daemons.flatMap(({ countedIn }) => countedIn);
    return { node, domains: [], admits: [], expected, overhead, options: [] };
  });
}

function capacityAfter(overhead: Vector, allocatable: Resources, resources: readonly string[]): Vector {
  const capacity: Vector = [];
  for (let d = 0; d < resources.length; d++)
    capacity.push(Math.max(0, (allocatable[resources[d]!] ?? 0) + overhead[d]!));
  return capacity;
}

function profileOfferingsOf(
  catalog: FilteredCatalog,
  constraintsKey: string,
  snapshot: Snapshot,
  demand: Demand,
  read: LabelsRead,
): ProfileOfferings {
  const { profile, nodeVariant, emptyReason } = catalog;
  const { backoffs, cordonedZones = [] } = snapshot;
  const { allowed, excluded, types, cheapestFirst } = labelGroupsOf(catalog, read);
  const archIsChoice = catalog.archIsChoice ?? new Set(allowed.map(({ labels }) => labels[LABEL.arch])).size > 1;
  const nodes = allowed.map((node) => ({ ...node, archIsChoice, constraintsKey }));
  const templates = templatesOf(nodes, demand);
  const cordons = new Map(cordonedZones.map((cordon) => [cordon.zone, cordonBackoff(cordon)]));
  const certain = backoffs.filter(({ guess }) => guess === undefined);
  const backoffOf = (type: InstanceType, offering: Offering) =>
    cordons.get(offering.zone) ??
    certain.find(({ scope }) => coversType(scope, type) && coversOffering(scope, profile.name, offering));
  const anyBackoff = cordons.size + certain.length > 0;

  const options: OfferingOption[] = [];
  for (const { type, allocatable: limited, offerings } of types) {
    const slotted = demand.attachLimits.ofUpcoming(type.name, limited);
    const stored = demand.storage.ofType(profile.name, type.name, slotted);
    const allocatable = demand.devices?.ofType(type, stored) ?? stored;
    let last: OfferingOption | undefined;
    for (const { offering, group } of offerings) {
      const template = templates[group]!;
      const capacityForPods =
        last?.template.overhead === template.overhead
          ? last.capacityForPods
          : capacityAfter(template.overhead, allocatable, demand.resources);
      const backoff = anyBackoff ? backoffOf(type, offering) : undefined;
      last = { profile, nodeVariant, type, offering, template, allocatable, capacityForPods, backoff };
      const { reservationId } = offering;
      options.push(reservationId === undefined ? last : reservedOption(last, reservationId, snapshot));
    }
  }
  for (const n of cheapestFirst) options[n]!.template.options.push(options[n]!);
  return {
    profile,
    constraintsKey,
    emptyReason,
    excluded,
    ...withNoZoneAsFallback({ templates, options }, demand, snapshot),
  };
}

export function offeringsOf(
  snapshot: Snapshot,
  demand: Demand,
  reprice = (catalog: FilteredCatalog) => catalog,
): ProfileOfferings[] {
  const keys = new Set([
    LABEL.arch,
    ...demand.classes.flatMap(({ constraints, shape }) => [...labelsRead(constraints), ...preferredLabelKeys(shape)]),
    ...demand.daemonSets.flatMap(({ shape }) => labelsRead(shape)),
    ...demand.topologies.flatMap(({ keys }) => keys),
  ]);
  const read = { keys, gpus: demand.classes.some(({ constraints }) => constraints.avoidedGpuNodes) };
  const shapeByKey = new Map(demand.classes.map(({ constraints, shape }) => [constraints.constraintsKey ?? '', shape]));
  return [...shapeByKey].flatMap(([constraintsKey, shape]) =>
    snapshot.catalogs.map((catalog) =>
      profileOfferingsOf(
        reprice(filterCatalog(catalog, variantOfPod(shape), shape.wishes)),
        constraintsKey,
        snapshot,
        demand,
        read,
      ),
    ),
  );
}
