/** The offerings that the back-offs, the limits and the cloud's quotas leave available. */
import {
  addUsage,
  allowanceFor,
  allowedCount,
  copyOfUsage,
  type Limits,
  type Allowance,
  type Scoped,
  type Usage,
  USAGE_KEYS,
} from '../../model/catalog/limits.ts';
import { paidFor, usageOf } from '../../model/catalog/offering.ts';
import { describeQuota } from '../../model/quotas/quota.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { QuotaLedger, type QuotaUser } from '../quotas/ledger.ts';
import { admits, sizeOn, type NodeOrder } from '../scheduling/simulator.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import type { OfferingOption, NodeTemplate, ProfileOfferings } from './offerings.ts';
import { sparingReservedGpus } from '../reservations/options.ts';
import { fits } from '../rules/resources.ts';

export const usageOfOption = ({ type, offering }: OfferingOption): Usage => usageOf(type, paidFor(offering));

export const quotaUserOf = ({ type, offering: { zone, capacityType } }: OfferingOption): QuotaUser => ({
  instanceType: type.name,
  zone,
  capacityType,
});

/** Whether an empty node of this option fits one pod of the class. */
export const hasRoom = ({ capacityForPods }: OfferingOption, podClass: PodClass): boolean =>
  fits(sizeOn({ attached: [] }, podClass), capacityForPods);

export class AvailableOfferings {
  readonly offerings: readonly ProfileOfferings[];
  readonly limits: Scoped<Limits>;
  readonly used: Scoped<Usage>;
  readonly quotas: QuotaLedger | undefined;
  readonly #templates: readonly NodeTemplate[];
  /** With no limit set, thousands of options need not be measured against any. */
  readonly #unlimited: boolean;
  /** By capacity reservation: how many of its machines have been charged. */
  #reserved: ReadonlyMap<string | undefined, number> = new Map();

  constructor(
    offerings: readonly ProfileOfferings[],
    { limits, used, quotaRoom }: Pick<Snapshot, 'limits' | 'used' | 'quotaRoom'>,
    orders: readonly NodeOrder[] = [],
  ) {
    this.offerings = offerings;
    this.limits = limits;
    this.#unlimited = [limits.cluster, ...Object.values(limits.profiles)].every((scope) =>
      USAGE_KEYS.every((key) => scope[key] === undefined),
    );
    this.used = copyOfUsage(used);
    this.quotas = quotaRoom && new QuotaLedger(quotaRoom);
    this.#templates = offerings.flatMap(({ templates }) => templates);
    for (const { option } of orders) this.charge(option);
  }

  fork(): AvailableOfferings {
    const { offerings, limits, used, quotas: quotaRoom } = this;
    const fork = new AvailableOfferings(offerings, { limits, used, quotaRoom });
    fork.#reserved = this.#reserved;
    return fork;
  }

  /** A negative count gives nodes back. */
  charge(option: OfferingOption, count = 1): void {
    this.#count(option, count);
    const id = option.offering.reservationId;
    if (id !== undefined) this.#reserved = new Map(this.#reserved).set(id, (this.#reserved.get(id) ?? 0) + count);
  }

  /** How many more machines its capacity reservation can take. `Infinity` if it has none. */
  roomFor({ room, offering }: OfferingOption): number {
    return room === undefined ? Infinity : Math.max(0, room - (this.#reserved.get(offering.reservationId) ?? 0));
  }

  /** How many more such machines the cloud's quotas allow. */
  quotaFor(option: OfferingOption): number {
    return this.quotas?.countAllowed(quotaUserOf(option)) ?? Infinity;
  }

  /** What the limits and the cloud's quotas allow. */
  withinLimits(option: OfferingOption): Allowance {
    const allowance = allowanceFor(this.limits, this.used, option.profile.name, usageOfOption(option));
    const count = this.quotaFor(option);
    const quota = count < allowance.count && this.quotas?.exceededBy(quotaUserOf(option), count + 1)[0];
    return quota ? { count, limit: describeQuota(quota) } : allowance;
  }

  /** Pods never make a profile of fixed size grow. */
  allowanceOf(option: OfferingOption): Allowance {
    const { name, replicas } = option.profile;
    if (replicas !== undefined) return { count: 0, limit: `replicas (${replicas}) of profile ${name}` };
    const allowance = this.withinLimits(option);
    return this.roomFor(option) < allowance.count ? { count: this.roomFor(option) } : allowance;
  }

  /** The `count` of `allowanceOf`, more quickly. */
  countAllowed(option: OfferingOption): number {
    const { name, replicas } = option.profile;
    if (replicas !== undefined) return 0;
    const inCloud = Math.min(this.roomFor(option), this.quotaFor(option));
    return this.#unlimited
      ? inCloud
      : Math.min(inCloud, allowedCount(this.limits, this.used, name, usageOfOption(option)));
  }

  isAvailable(option: OfferingOption): boolean {
    return !option.backoff && this.countAllowed(option) > 0;
  }

  /** Whether the limits allow `wanted` in place of a node that has been charged. */
  allowsSwap(had: OfferingOption, wanted: OfferingOption): boolean {
    this.#count(had, -1);
    const count = this.countAllowed(wanted);
    this.#count(had, 1);
    return count > 0;
  }

  /** For each template that the node rules allow, the cheapest available option that fits one pod of the class. */
  optionsFor(podClass: PodClass): OfferingOption[] {
    const size = sizeOn({ attached: [] }, podClass);
    const suits = (option: OfferingOption) => fits(size, option.capacityForPods) && this.isAvailable(option);
    return sparingReservedGpus(
      this.#templates.flatMap((template) => (admits(template, podClass) && template.options.find(suits)) || []),
    );
  }

  #count(option: OfferingOption, count: number): void {
    addUsage(this.used, option.profile.name, usageOfOption(option), count);
    this.quotas?.charge(quotaUserOf(option), count);
  }
}
