/** Capacity reservations as offerings of the capacity type `reserved`. */
import type { CapacityReservation, InstanceType, Offering } from '../catalog/offering.ts';

/** A reservation that a profile selects, as its cloud describes it. */
export interface SelectedReservation extends CapacityReservation {
  /** Also the value of a label: up to 63 letters, digits, "-", "_" and ".". */
  id: string;
  instanceType: string;
  zone: string;
}

function offeringOf({ offerings }: InstanceType, selected: SelectedReservation): Offering {
  const { id, zone, count, available, readAtMs, endsAtMs, reclaimsAtMs, labels } = selected;
  return {
    zone,
    capacityType: 'reserved',
    // Some types are sold only through reservations, and have no list price.
    priceMicros: offerings.find(({ capacityType }) => capacityType === 'on-demand')?.priceMicros ?? 0,
    reservationId: id,
    reservation: { count, available, readAtMs, endsAtMs, reclaimsAtMs, labels },
  };
}

/** The type with one more offering for each of the reservations that are for it. */
export function withReservedOfferings(type: InstanceType, selected: readonly SelectedReservation[]): InstanceType {
  const own = selected.filter(({ instanceType }) => instanceType === type.name);
  if (own.length === 0) return type;
  return { ...type, offerings: [...type.offerings, ...own.map((each) => offeringOf(type, each))] };
}

export type ReservedOffering = Offering & Required<Pick<Offering, 'reservationId' | 'reservation'>>;

const isReserved = (offering: Offering): offering is ReservedOffering => offering.reservation !== undefined;

const found = new WeakMap<readonly InstanceType[], { type: InstanceType; offering: ReservedOffering }[]>();

/** Cached by list, since the dispatcher asks in every round. */
export function reservedOfferingsIn(types: readonly InstanceType[]) {
  const reserved =
    found.get(types) ??
    types.flatMap((type) => type.offerings.filter(isReserved).map((offering) => ({ type, offering })));
  found.set(types, reserved);
  return reserved;
}
