/** What is left of the cloud's quotas as a plan grows. */
import type { OfferingKey } from '../../model/catalog/offering.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { type Quota, type QuotaRoom, reaches } from '../../model/quotas/quota.ts';

/** With `alternatives`, a machine counts against each quota as the type that takes the most of it. */
export interface QuotaUser extends OfferingKey {
  alternatives?: readonly string[];
}

interface Charge {
  index: number;
  amount: number;
}

const indexes = new WeakMap<readonly Quota[], Map<string, Charge[]>>();

function chargesByType(quotas: readonly Quota[]): Map<string, Charge[]> {
  const byType = indexes.get(quotas) ?? new Map<string, Charge[]>();
  if (indexes.has(quotas)) return byType;
  quotas.forEach(({ takes }, index) =>
    takes.forEach((amount, type) => getOrCreate(byType, type, () => []).push({ index, amount })),
  );
  indexes.set(quotas, byType);
  return byType;
}

export class QuotaLedger implements QuotaRoom {
  readonly quotas: readonly Quota[];
  readonly left: number[];
  readonly #byType: ReadonlyMap<string, readonly Charge[]>;

  constructor({ quotas, left }: QuotaRoom) {
    this.quotas = quotas;
    this.left = [...left];
    this.#byType = chargesByType(quotas);
  }

  /** As plain data, for a snapshot. */
  get room(): QuotaRoom {
    return { quotas: this.quotas, left: [...this.left] };
  }

  /** Whether the zone of a machine can decide if there is room for it. */
  get isZonal(): boolean {
    return this.quotas.some(({ zone }) => zone !== undefined);
  }

  /** A negative count gives machines back. */
  charge(machine: QuotaUser, count = 1): void {
    for (const { index, amount } of this.#chargesOf(machine)) this.left[index]! -= amount * count;
  }

  /** How many more such machines fit. `Infinity` if no quota counts them. */
  countAllowed(machine: QuotaUser): number {
    let count = Infinity;
    for (const { index, amount } of this.#chargesOf(machine)) count = Math.min(count, this.left[index]! / amount);
    return Math.max(0, Math.floor(count));
  }

  /** The quotas that have no room for this many such machines. */
  exceededBy(machine: QuotaUser, count = 1): Quota[] {
    return this.#chargesOf(machine)
      .filter(({ index, amount }) => this.left[index]! < amount * count)
      .map(({ index }) => this.quotas[index]!);
  }

  /** Charges `wanted` in place of `had`, which has been charged, if there is room. Says whether there was. */
  swap(had: QuotaUser, wanted: QuotaUser): boolean {
    this.charge(had, -1);
    const fits = this.countAllowed(wanted) > 0;
    this.charge(fits ? wanted : had);
    return fits;
  }

  #chargesOf(machine: QuotaUser): Charge[] {
    const ofType = (type: string) =>
      this.#byType.get(type)?.filter(({ index }) => reaches(this.quotas[index]!, machine)) ?? [];
    if (!machine.alternatives) return ofType(machine.instanceType);
    const all = [machine.instanceType, ...machine.alternatives].flatMap(ofType).sort((a, b) => a.amount - b.amount);
    return [...new Map(all.map((charge) => [charge.index, charge])).values()];
  }
}
