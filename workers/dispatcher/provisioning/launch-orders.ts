import { recordedSettingsOf } from '../../../model/clouds/boot-data.ts';
import { sellsPools } from '../../../model/clouds/names.ts';
import type { LiveConfig } from '../../../model/config/config.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import type { LaunchOrder } from '../../../model/messages/fleet.ts';
import { HOLD_TAINT, LABEL } from '../../../model/kubernetes/keys.ts';
import { catalogForVariant } from '../../../model/catalog/node-variant.ts';
import { hasEstimatedPrice } from '../../../model/catalog/estimated-prices.ts';
import { largestUsage } from '../../../model/catalog/limits.ts';
import { type InstanceType, launchLabels, reservationOf, usageOf } from '../../../model/catalog/offering.ts';
import { formatPrice } from '../../../model/catalog/money.ts';
import { sumOf, totalPrice } from '../../../model/collections/sums.ts';
import { poolOf } from '../../../model/clouds/pool-provider.ts';
import type { PlannedNode, ProfileCatalog } from '../../../model/snapshot.ts';
import { typeIn } from '../../../model/catalog/profile-catalogs.ts';
import { counted, someOf } from '../../../model/text/wording.ts';
import { poolKey } from '../../../planner/provisioning/pools.ts';
import { settingsKey } from './learned-allocatable.ts';
import { ADMISSION_LIFE_MS, newOperationId, type Purchase } from '../state/admission.ts';

const MACHINES_PER_LAUNCH = 100;

interface Motive extends Pick<LaunchOrder, 'replaces'> {
  /** `pods` reads as "2 pods: a, b". */
  purpose: (pods: string, profile: string) => string;
  nowMs: number;
}

/**
 * Groups identical machines into launches. Doing so here puts each launch's parameters in workflow history before the
 * cloud is called.
 */
export function purchasesFor(
  nodes: readonly PlannedNode[],
  catalogs: readonly ProfileCatalog[],
  config: LiveConfig,
  motive: Motive,
): Purchase[] {
  const alike = Map.groupBy(nodes, (node) => `${poolKey(node)} ${JSON.stringify([node.alternatives, node.awaiting])}`);
  return [...alike.values()].flatMap((group) => {
    const batches = Map.groupBy(group, (_node, index) => Math.floor(index / MACHINES_PER_LAUNCH));
    return [...batches.values()].map((batch) => purchaseOf(batch, catalogs, config, motive));
  });
}

/** A sentence for the launch's reason, if commitments cover any of it. */
function effectiveCostOf(batch: readonly PlannedNode[]): string {
  const [list, effective] = [totalPrice(batch), sumOf(batch, (node) => node.effectiveMicros ?? node.priceMicros)];
  if (effective === list) return '';
  return ` It costs ${formatPrice(list)} at list prices, and adds ${formatPrice(effective)} to the bill after commitments.`;
}

function roomToGrowIn(batch: readonly PlannedNode[]): string {
  const cpus = Math.ceil(Math.max(...batch.map(({ roomToGrow = 0 }) => roomToGrow)) / 1000);
  return cpus > 0 ? ` Pods keep arriving, so it has room for about ${counted(cpus, 'more CPU')} of requests.` : '';
}

function purchaseOf(
  batch: PlannedNode[],
  catalogs: readonly ProfileCatalog[],
  config: LiveConfig,
  motive: Motive,
): Purchase {
  const [first] = batch;
  const source = first && catalogForVariant(catalogs, first);
  const type = first && source && typeIn(source, first.instanceType);
  if (!first || !source || !type) throw new Error('the plan has a node that the catalog does not offer');

  const { instanceType, zone, capacityType, priceMicros } = first;
  const { profile } = source;
  const pods = batch.map((node) => node.pods);
  const pool = sellsPools(config.cloud) && poolOf(config, profile, first);
  const labelsOf = (bought: InstanceType) => ({
    ...launchLabels(profile, bought, first),
    ...first.awaiting,
    [LABEL.settings]: settingsStamp(profile),
    ...(pool && { [LABEL.pool]: pool }),
  });
  const others = (first.alternatives ?? []).flatMap((other) => {
    const found = typeIn(source, other.instanceType);
    return found
      ? { alternative: { ...other, labels: labelsOf(found) }, usage: usageOf(found, other.priceMicros) }
      : [];
  });
  const order: LaunchOrder = {
    request: {
      id: newOperationId(`${batch.length}x`, instanceType, capacityType, zone, 'for', pods.flat()[0] ?? profile.name),
      count: batch.length,
      profile: profile.name,
      instanceType,
      zone,
      capacityType,
      ...reservationOf(first),
      priceMicros,
      labels: labelsOf(type),
      ...(others.length > 0 && { alternatives: others.map(({ alternative }) => alternative) }),
      taints: [
        ...profile.taints,
        ...profile.startupTaints,
        ...(config.steering.enabled || profile.hooks?.beforeUse.length ? [HOLD_TAINT] : []),
      ],
      settings: recordedSettingsOf(profile),
    },
    lane: first.lane,
    each: largestUsage([usageOf(type, priceMicros), ...others.map(({ usage }) => usage)]),
    reason: `${motive.purpose(`${counted(pods.flat().length, 'pod')}: ${someOf(pods.flat())}`, profile.name)}.${roomToGrowIn(batch)}${effectiveCostOf(batch)}${hasEstimatedPrice(type) ? ' Its price is an estimate.' : ''}`,
    replaces: motive.replaces,
    bookings: batch.map(({ plannedPods }) => plannedPods),
    notAfterMs: motive.nowMs + ADMISSION_LIFE_MS,
    cloudLag: config.launch.cloudLag,
  };
  const isCovered = (first.effectiveMicros ?? priceMicros) < priceMicros;
  return {
    order,
    pods,
    settingsKey: settingsKey(profile),
    ...(isCovered && { effectiveMicros: first.effectiveMicros }),
  };
}
