/** How many more machines each capacity reservation can take. Profiles that select the same one share its count. */
import type { CapacityReservation } from '../../model/catalog/offering.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { reservedOfferingsIn } from '../../model/reservations/catalog.ts';
import { takesLaunches } from '../../model/reservations/end.ts';
import type { Plan, ProfileCatalog, Snapshot } from '../../model/snapshot.ts';
import type { Buying } from '../snapshot/machines.ts';

/** By id, the latest that any profile has read of each reservation. */
function reservationsIn(catalogs: readonly ProfileCatalog[]): Map<string, CapacityReservation> {
  const all = catalogs
    .flatMap((catalog) => [catalog, ...(catalog.variants?.values() ?? [])])
    .flatMap(({ instanceTypes }) => reservedOfferingsIn(instanceTypes))
    .map(({ offering }) => [offering.reservationId, offering.reservation] as const);
  return new Map(all.sort(([, a], [, b]) => (a.readAtMs ?? 0) - (b.readAtMs ?? 0)));
}

/**
 * The cloud's figure counts everyone's machines, but not those that Neap has launched since it was read. Neap's own
 * figure is up to date, but knows nothing of other users. The lower of the two holds.
 */
function roomIn(id: string, { count, available, readAtMs }: CapacityReservation, users: Buying): number {
  const ours = [...users.machines.values().filter(({ reservationId }) => reservationId === id)];
  const since = ours.filter(({ launchedAtMs = 0 }) => launchedAtMs >= (readAtMs ?? 0));
  const ordered =
    sumOf(users.launches, ({ reservation, awaited }) => (reservation.reservationId === id ? awaited : 0)) +
    sumOf(users.unclaimed, ({ pool, count }) => (pool.reservationId === id ? count : 0));
  return Math.max(0, Math.min(available - since.length, count - ours.length) - ordered);
}

/** Undefined if no profile has a reservation. */
export function reservationRoomOf(
  catalogs: readonly ProfileCatalog[],
  users: () => Buying,
  nowMs: number,
): Snapshot['reservationRoom'] {
  const reservations = [...reservationsIn(catalogs)];
  if (reservations.length === 0) return undefined;
  const known = users();
  return new Map(reservations.map(([id, each]) => [id, takesLaunches(each, nowMs) ? roomIn(id, each, known) : 0]));
}

/** The room once the plan's nodes have been bought. */
export function reservationRoomAfter({ catalogs, reservationRoom }: Snapshot, { nodes }: Plan) {
  const taken = nodes.flatMap(({ reservationId }) => reservationId ?? []);
  if (taken.length === 0) return reservationRoom;
  const room = new Map(reservationRoom);
  for (const id of taken) room.set(id, (room.get(id) ?? reservationsIn(catalogs).get(id)?.available ?? 0) - 1);
  return room;
}
