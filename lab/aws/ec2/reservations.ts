/** On-Demand Capacity Reservations and Capacity Blocks. */
import * as z from 'zod';
import { ACCOUNT, newId, type Settings } from '../account.ts';
import type { Entry, Ledger, Order } from '../ledger.ts';
import { type Action, action, ApiError, filters, pageOf, paging, passes, type Tags, tagSet } from '../wire.ts';
import type { SimTemplate } from './templates.ts';

/** EC2 terminates a block's instances from this long before its end. */
const RECLAIM_MS = 30 * 60_000;
const TICK_MS = 200;

/** A test may change these fields at any time. */
export interface SimReservation {
  id: string;
  instanceType: string;
  zone: string;
  count: number;
  /** How much of it the instances of others take. */
  usedByOthers: number;
  isBlock: boolean;
  /** An `open` one also takes on-demand instances that do not name it. */
  match: 'targeted' | 'open';
  cancelled: boolean;
  startsAtMs: number;
  endsAtMs?: number;
  platform: string;
  tenancy: 'default' | 'dedicated';
  ownerId: string;
  tags: Tags;
}

export type WantedReservation = Pick<SimReservation, 'instanceType' | 'zone' | 'count'> & Partial<SimReservation>;

function stateOf({ cancelled, startsAtMs, endsAtMs = Infinity }: SimReservation) {
  if (cancelled) return 'cancelled';
  if (Date.now() < startsAtMs) return 'scheduled';
  return Date.now() < endsAtMs ? 'active' : 'expired';
}

const isReclaimed = ({ isBlock, endsAtMs = Infinity }: SimReservation) =>
  isBlock && Date.now() >= endsAtMs - RECLAIM_MS;

const suits = (reservation: SimReservation, { type, zone }: Order) =>
  reservation.instanceType === type.name &&
  reservation.zone === zone &&
  reservation.platform === 'Linux/UNIX' &&
  reservation.tenancy === 'default';

export class Reservations {
  readonly #all: SimReservation[] = [];
  readonly #settings: Settings;
  readonly #ledger: Ledger;

  constructor(settings: Settings, ledger: Ledger) {
    this.#settings = settings;
    this.#ledger = ledger;
  }

  add(wanted: WantedReservation): SimReservation {
    const reservation: SimReservation = {
      ...{ id: newId('cr'), usedByOthers: 0, isBlock: false, match: 'targeted', cancelled: false },
      ...{ startsAtMs: Date.now(), platform: 'Linux/UNIX', tenancy: 'default', ownerId: ACCOUNT, tags: {} },
      ...wanted,
    };
    if (this.#all.push(reservation) === 1) this.#keepSettling();
    return reservation;
  }

  /** The order with the reservation that its template names, or why EC2 refuses that. */
  target(order: Order, { data }: SimTemplate, asBlock: boolean): Order | ApiError {
    const id = data.CapacityReservationSpecification?.CapacityReservationTarget.CapacityReservationId;
    const reservation = this.#all.find((each) => each.id === id);
    if (id !== undefined && !reservation)
      return new ApiError('InvalidCapacityReservationId.NotFound', `The capacity reservation '${id}' does not exist`);
    const isBlock = reservation?.isBlock ?? false;
    if (asBlock !== isBlock || (data.InstanceMarketOptions !== undefined) !== isBlock)
      return new ApiError('InvalidParameterValue', 'The market type (purchasing) option is not valid.');
    if (!reservation) return order;
    if (order.capacityType === 'spot' || !suits(reservation, order))
      return new ApiError('InvalidParameterValue', `The instance does not match the attributes of ${id}`);
    return { ...order, targetId: id, isBlock };
  }

  /** The reservation that one more instance of the order would run in, if any. A targeted launch may use no other. */
  placeFor(order: Order): string | undefined | ApiError {
    this.#settle();
    const hasRoom = (each: SimReservation) => this.#available(each) > 0 && !isReclaimed(each);
    if (order.targetId === undefined) {
      const open = this.#all.filter((each) => each.match === 'open' && !each.isBlock && suits(each, order));
      return order.capacityType === 'on-demand' ? open.find(hasRoom)?.id : undefined;
    }
    if (this.#all.some((each) => each.id === order.targetId && hasRoom(each))) return order.targetId;
    return new ApiError(
      'ReservationCapacityExceeded',
      'The requested reservation does not have sufficient compatible and available capacity for this request.',
    );
  }

  readonly actions: Record<string, Action> = {
    DescribeCapacityReservations: action(z.strictObject({ Filter: filters, ...paging(1000) }), (input) => {
      this.#settle();
      const matches = (each: SimReservation) =>
        passes(input.Filter, each.tags, { state: stateOf(each), 'owner-id': each.ownerId });
      const { items, nextToken } = pageOf(this.#all, input, this.#settings.pageSize, matches);
      return { capacityReservationSet: items.map((each) => this.#describe(each)), nextToken };
    }),
  };

  #instancesIn({ id }: SimReservation): Entry[] {
    return this.#ledger.live().filter(({ instance }) => instance.reservationId === id);
  }

  #available(reservation: SimReservation): number {
    const { count, usedByOthers } = reservation;
    return stateOf(reservation) === 'active'
      ? Math.max(0, count - usedByOthers - this.#instancesIn(reservation).length)
      : 0;
  }

  /** A block's instances are terminated. Those of any other reservation that has ended or shrunk run on outside it. */
  #settle(): void {
    for (const reservation of this.#all) {
      const kept = stateOf(reservation) === 'active' ? reservation.count : 0;
      for (const [index, entry] of this.#instancesIn(reservation).entries()) {
        if (isReclaimed(reservation)) this.#ledger.terminate(entry);
        else if (index >= kept) entry.instance.reservationId = undefined;
      }
    }
  }

  #keepSettling(): void {
    this.#settle();
    this.#ledger.after(TICK_MS, () => this.#keepSettling());
  }

  #describe(reservation: SimReservation) {
    const { id, instanceType, zone, count, isBlock, match, startsAtMs, endsAtMs, platform, tenancy } = reservation;
    return {
      capacityReservationId: id,
      ownerId: reservation.ownerId,
      instanceType,
      instancePlatform: platform,
      availabilityZone: zone,
      tenancy,
      totalInstanceCount: count,
      availableInstanceCount: this.#available(reservation),
      state: stateOf(reservation),
      startDate: new Date(startsAtMs).toISOString(),
      endDate: endsAtMs === undefined ? undefined : new Date(endsAtMs).toISOString(),
      endDateType: endsAtMs === undefined ? 'unlimited' : 'limited',
      instanceMatchCriteria: match,
      reservationType: isBlock ? 'capacity-block' : 'default',
      tagSet: tagSet(reservation.tags),
    };
  }
}
