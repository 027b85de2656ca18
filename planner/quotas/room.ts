/** How much of each quota is left, from the cloud's last figures and what Neap has done since. */
import type { QuotaReading, QuotaRoom } from '../../model/quotas/quota.ts';
import type { Plan } from '../../model/snapshot.ts';
import type { Buying } from '../snapshot/machines.ts';
import { QuotaLedger } from './ledger.ts';

/**
 * The cloud's figure counts everyone's machines, but lacks those that were launched since it was read, and may lag.
 * Neap's own figure is up to date, but knows nothing of other users. The lower of the two holds.
 */
export function quotaRoomOf({ quotas, readAtMs }: QuotaReading, { machines, launches, unclaimed }: Buying): QuotaRoom {
  const byCloud = new QuotaLedger({ quotas, left: quotas.map(({ limit, used }) => limit - used) });
  const byNeap = new QuotaLedger({ quotas, left: quotas.map(({ limit }) => limit) });
  for (const machine of machines.values()) {
    if (machine.terminating) continue;
    byNeap.charge(machine);
    if ((machine.launchedAtMs ?? 0) >= readAtMs) byCloud.charge(machine);
  }
  const room = new QuotaLedger({ quotas, left: byCloud.left.map((left, n) => Math.min(left, byNeap.left[n]!)) });
  for (const { reservation, awaited } of launches) room.charge(reservation, awaited);
  for (const { pool, count } of unclaimed) room.charge(pool, count);
  return room.room;
}

/** The room once the plan's nodes have been bought. */
export function quotaRoomAfter(before: QuotaRoom, { nodes }: Plan): QuotaRoom {
  const room = new QuotaLedger(before);
  for (const { instanceType, zone, capacityType } of nodes) room.charge({ instanceType, zone, capacityType });
  return room.room;
}
