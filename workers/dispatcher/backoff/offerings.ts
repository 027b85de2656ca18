import {
  type Backoff,
  type BackoffCause,
  type BackoffScope,
  coversType,
  type ProfileOffering,
  sameSubject,
  type WidenedBackoff,
} from '../../../model/catalog/backoff.ts';
import { refusesWholeRequests, sellsPools } from '../../../model/clouds/names.ts';
import type { TypeRefusal } from '../../../model/clouds/provider.ts';
import type { Config } from '../../../model/config/config.ts';
import type { LaunchResult } from '../../../model/messages/fleet.ts';
import type { InstanceType } from '../../../model/catalog/offering.ts';
import type { Quota } from '../../../model/quotas/quota.ts';
import { LaunchPace } from './launch-pace.ts';
import { ADMISSION_LIFE_MS, type Purchase } from '../state/admission.ts';
import { ruledOutBy, scopeOfCause } from './refusal-scopes.ts';
import type { TrackedLaunch } from '../state/tracked-launch.ts';
import { scopeContains, WidenedBackoffs } from './widened.ts';

/** Keeps the list well within a ConfigMap. */
const MAX_BACKOFFS = 1000;
const LONGEST_MESSAGE = 400;

interface BackoffHooks {
  config: () => Config;
  save: (list: Backoff[]) => void;
  saveWidened: (list: WidenedBackoff[]) => void;
  typeOf: (instanceType: string) => InstanceType | undefined;
  /** Back-offs that follow from other state, such as a profile's probe mode, and are not stored here. */
  derived: () => Backoff[];
  now: () => number;
}

/** The offerings that are backed off: plans avoid them until their back-off ends. */
export class OfferingBackoffs {
  #list: Backoff[];
  readonly #widened: WidenedBackoffs;
  readonly #pace = new LaunchPace();
  readonly #hooks: BackoffHooks;

  constructor(stored: { backoffs: Backoff[]; widenedBackoffs: WidenedBackoff[] }, hooks: BackoffHooks) {
    this.#list = stored.backoffs;
    this.#widened = new WidenedBackoffs(stored.widenedBackoffs, hooks.saveWidened);
    this.#hooks = hooks;
  }

  inForce(): Backoff[] {
    const { derived, now } = this.#hooks;
    return [...derived(), ...this.#widened.inForce(now()), ...this.stored()];
  }

  stored(): Backoff[] {
    const nowMs = this.#hooks.now();
    return this.#list.filter(({ untilMs }) => untilMs > nowMs);
  }

  lift(profile: string, cause: BackoffCause): void {
    this.#lift((backoff) => backoff.scope.profile === profile && backoff.cause === cause);
  }

  /** Ends the back-offs after refusals that these quotas, which have been raised, may have caused. */
  liftFor(raised: readonly Quota[]): void {
    const isWithin = ({ capacityTypes, takes, zone }: Quota, scope: BackoffScope) =>
      capacityTypes.some((each) => (scope.capacityType ?? each) === each) &&
      (scope.zone === undefined || scope.zone === (zone ?? scope.zone)) &&
      takes.keys().some((name) => {
        const type = this.#hooks.typeOf(name);
        return type !== undefined && coversType(scope, type);
      });
    if (raised.length > 0)
      this.#lift(({ cause, scope }) => cause === 'quota' && raised.some((each) => isWithin(each, scope)));
  }

  avoid(offering: ProfileOffering, cause: BackoffCause, message: string, sinceMs = this.#hooks.now()): void {
    this.#add(scopeOfCause(offering, cause), cause, message, sinceMs);
  }

  noteLaunch(
    { reservation: offering, plannedPods }: Pick<TrackedLaunch, 'reservation' | 'plannedPods'>,
    { machines, shortfall, refusals = [], finishedAtMs: atMs }: LaunchResult,
  ): void {
    const { cloud, backoff } = this.#hooks.config();
    const type = this.#hooks.typeOf(offering.instanceType);
    this.#pace.note(offering, plannedPods, machines.length, atMs);
    for (const refusal of refusals) this.#ruleOut(offering, refusal, atMs);
    if (!shortfall) {
      // That a reservation has delivered does not show that the cloud has other machines to sell.
      if (offering.reservationId !== undefined) return;
      const delivered = offering.alternatives ? machines : [offering];
      for (const instanceType of new Set(delivered.map((each) => each.instanceType)))
        this.#widened.noteSuccess({ ...offering, instanceType }, this.#hooks.typeOf(instanceType), atMs);
      return;
    }

    const { cause, extent } = shortfall;
    if (cause === 'stale' || cause === 'expired') return;
    const message = shortfall.message.slice(0, LONGEST_MESSAGE);
    const count = cause === 'quota' && machines.length === 0 && refusesWholeRequests(cloud) ? offering.count : 1;
    const refused = {
      offering,
      type,
      cause,
      extent,
      message,
      count,
      orderedMs: offering.notAfterMs - ADMISSION_LIFE_MS,
      atMs,
    };
    this.#add(ruledOutBy(refused), cause, message, atMs);
    this.#widened.noteRefusal(refused, sellsPools(cloud), backoff[cause]);
  }

  /** Of the planned purchases, what may be asked for now. The rest is planned again. */
  allowedNow(purchases: readonly Purchase[], open: readonly TrackedLaunch[]): Purchase[] {
    const { config, now } = this.#hooks;
    const due = purchases.filter(({ order }) =>
      this.#pace.isDue(order.request, order.bookings, now(), config().backoff.capacity),
    );
    return this.#widened.refusedRequests(now()).reduce((left, quota) => this.#halved(left, quota, open), due);
  }

  /**
   * After a quota has refused a whole request, asks for half as many CPUs, to find out how much of the quota is left. A
   * gang's launches are never cut.
   */
  #halved(
    purchases: readonly Purchase[],
    { scope, refusedCpus }: { scope: BackoffScope; refusedCpus: number },
    open: readonly TrackedLaunch[],
  ): Purchase[] {
    const counts = (offering: ProfileOffering) =>
      scopeContains(scope, offering, this.#hooks.typeOf(offering.instanceType));
    // Only one launch at a time, because a pool workflow merges all waiting launches into one request.
    let asking = open.some(({ reservation, finished }) => !finished && counts(reservation));
    return purchases.flatMap((purchase) => {
      const { order, pods } = purchase;
      if (order.gangId !== undefined || !counts(order.request)) return purchase;
      if (asking) return [];
      asking = true;
      const half = Math.max(1, Math.floor((refusedCpus * 1000) / 2 / order.each.milliCpu));
      const request = { ...order.request, count: Math.min(half, order.request.count) };
      const bookings = order.bookings.slice(0, half);
      return { ...purchase, pods: pods.slice(0, half), order: { ...order, request, bookings } };
    });
  }

  /** One of several types that a launch offered. It widens no back-off: only a launch that falls short does. */
  #ruleOut(launch: ProfileOffering, { instanceType, cause, extent, message }: TypeRefusal, atMs: number): void {
    if (cause === 'stale' || cause === 'expired') return;
    const [offering, type] = [{ ...launch, instanceType }, this.#hooks.typeOf(instanceType)];
    this.#add(
      ruledOutBy({ offering, type, cause, extent, message, count: 1, orderedMs: atMs, atMs }),
      cause,
      message,
      atMs,
    );
  }

  #lift(ends: (backoff: Backoff) => boolean): void {
    this.#widened.lift(ends);
    this.#list = this.stored().filter((backoff) => !ends(backoff));
    this.#hooks.save(this.#list);
  }

  #add(scope: BackoffScope, cause: BackoffCause, message: string, sinceMs: number): void {
    const untilMs = sinceMs + this.#hooks.config().backoff[cause];
    const backoff = { scope, cause, message: message.slice(0, LONGEST_MESSAGE), untilMs };
    this.#list = [...this.stored().filter((other) => !sameSubject(other, backoff)), backoff].slice(-MAX_BACKOFFS);
    this.#hooks.save(this.#list);
  }
}
