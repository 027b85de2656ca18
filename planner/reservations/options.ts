/** How the planner sees an offering in a capacity reservation. */
import { cpusOf } from '../../model/catalog/backoff.ts';
import { type InstanceType, type Offering, paidFor } from '../../model/catalog/offering.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { isGpuType } from '../gpus/gpu-nodes.ts';

/** The part of an `OfferingOption` that is read here. */
interface Option {
  profile: { weight: number };
  type: InstanceType;
  offering: Offering;
  backoff: object | undefined;
  room?: number;
}

export interface FullReservation {
  cause: 'reservation';
  message: string;
}

export const noRoomIn = (id: string): string => `capacity reservation ${id} is full, or about to end`;

const roomOf = ({ reservationRoom }: Snapshot, { reservationId = '', reservation }: Offering): number =>
  reservationRoom?.get(reservationId) ?? reservation?.available ?? 0;

/**
 * A reserved machine costs nothing more, and the search needs prices above zero. So it costs a millionth of a dollar
 * for each vCPU, which also keeps the search from taking more of a reservation than it needs.
 */
const nominallyPriced = (type: InstanceType, offering: Offering): Offering => ({
  ...offering,
  priceMicros: offering.priceMicros + Math.ceil(cpusOf(type)) + 1,
  listMicros: paidFor(offering),
});

export function reservedOption<T extends Option>(option: T, id: string, snapshot: Snapshot): T {
  const { type, offering, backoff } = option;
  const room = roomOf(snapshot, offering);
  const full = room > 0 ? undefined : ({ cause: 'reservation', message: noRoomIn(id) } as const);
  return { ...option, offering: nominallyPriced(type, offering), room, backoff: backoff ?? full };
}

export const isReservedGpu = ({ room, type }: Option): boolean => room !== undefined && isGpuType(type);

/**
 * `options` would each hold one pod. A pod that can do without GPUs takes none of a GPU reservation: it could keep the
 * pods that the reservation is for from running, and no saving would ever move it away again.
 */
export function sparingReservedGpus<T extends Option>(options: T[]): T[] {
  if (!options.some(isReservedGpu)) return options;
  const hasStandIn = ({ profile: { weight } }: Option) =>
    options.some(({ profile, type }) => profile.weight >= weight && !isGpuType(type));
  return options.filter((option) => !isReservedGpu(option) || !hasStandIn(option));
}
