/** What a set of machines costs for an hour, once the commitments have been applied to it. */
import type { PriceMicros } from '../catalog/money.ts';
import type { InstanceType, Offering } from '../catalog/offering.ts';
import { typeIn } from '../catalog/profile-catalogs.ts';
import { getOrCreate } from '../collections/get-or-create.ts';
import { sumOf } from '../collections/sums.ts';
import { reservedOfferingsIn } from '../reservations/catalog.ts';
import type { ProfileCatalog } from '../snapshot.ts';
import { type Benefit, benefitsOf, type PartPrices, partPricesOf, type Rate } from './benefits.ts';
import type { Commitments } from './in-force.ts';

export interface BilledMachine extends Pick<Offering, 'zone' | 'capacityType' | 'priceMicros'> {
  type: InstanceType;
}

/** The cluster's share of one commitment. */
export interface CommitmentUse {
  name: string;
  feeMicros: PriceMicros;
  /** The part of the fee that pays for nothing. */
  unusedMicros: PriceMicros;
  /** The list price of what it covers, with the capacity reservations. */
  coveredMicros: PriceMicros;
}

/** Machines that every benefit treats alike. */
interface Kind {
  key: string;
  prices: PartPrices;
  /** By benefit. */
  rates: (Rate | undefined)[];
}

interface Applied {
  usedUnits: number;
  coveredMicros: PriceMicros;
}

const priceOfParts = (prices: PartPrices, { parts }: Rate) => sumOf(parts, (part) => prices[part]);

/**
 * A capacity reservation is billed as on-demand machines, whether they run or not. A Capacity Block is paid in advance.
 * They have no zone, because a zonal Reserved Instance holds capacity of its own, and covers no reservation.
 */
function billedReservations(catalogs: readonly ProfileCatalog[]): (BilledMachine & { count: number })[] {
  const all = catalogs.flatMap(({ instanceTypes }) => reservedOfferingsIn(instanceTypes));
  const byId = new Map(all.map((each) => [each.offering.reservationId, each]));
  return [...byId.values()].flatMap(({ type, offering: { zone, reservation } }) => {
    const onDemand = type.offerings.filter(({ capacityType }) => capacityType === 'on-demand');
    const billedAs = onDemand.find((each) => each.zone === zone) ?? onDemand[0];
    return billedAs && reservation.reclaimsAtMs === undefined
      ? { ...billedAs, type, zone: '', count: reservation.count }
      : [];
  });
}

/** The benefits, with what has been worked out about each kind of machine. */
class Terms {
  readonly benefits: readonly Benefit[];
  readonly catalogs: readonly ProfileCatalog[];
  /** By benefit: what the profiles' capacity reservations take of it, before any node. */
  readonly reserved: readonly Applied[];
  readonly #nodeFeeMicros: PriceMicros;
  readonly #kinds = new Map<string, Kind>();

  constructor(commitments: Commitments, catalogs: readonly ProfileCatalog[]) {
    this.benefits = benefitsOf(commitments, (name) => catalogs.map((each) => typeIn(each, name)).find(Boolean));
    this.catalogs = catalogs;
    this.#nodeFeeMicros = commitments.nodeFeeMicros;
    const counts = new Map<Kind, number>();
    for (const machine of billedReservations(catalogs)) {
      const kind = this.kindOf(machine);
      if (kind && machine.count > 0) counts.set(kind, (counts.get(kind) ?? 0) + machine.count);
    }
    this.reserved = apply(this.benefits, counts);
  }

  /** Undefined if no benefit applies to it. */
  kindOf({ type, zone, capacityType, priceMicros }: BilledMachine): Kind | undefined {
    if (capacityType !== 'on-demand' || priceMicros <= this.#nodeFeeMicros) return undefined;
    const key = `${type.name} ${priceMicros} ${this.benefits.some((each) => each.zone === zone) ? zone : ''}`;
    const kind = getOrCreate(this.#kinds, key, () => {
      const prices = partPricesOf(type, priceMicros - this.#nodeFeeMicros);
      const rates = this.benefits.map((benefit) => {
        const rate = (benefit.zone ?? zone) === zone ? benefit.rateFor(type, prices) : undefined;
        return rate && rate.units > 0 && priceOfParts(prices, rate) > 0 ? rate : undefined;
      });
      return { key, prices, rates };
    });
    return kind.rates.some(Boolean) ? kind : undefined;
  }
}

/** Each benefit covers what those before it have left. A machine can be covered in part. `taken` counts as used. */
function apply(
  benefits: readonly Benefit[],
  counts: ReadonlyMap<Kind, number>,
  taken: readonly Applied[] = [],
): Applied[] {
  const usage = [...counts].map(([kind, count]) => {
    const { cpu, memory, gpus } = kind.prices;
    return { kind, uncovered: { cpu: cpu * count, memory: memory * count, gpus: gpus * count } };
  });
  return benefits.map(({ units }, b) => {
    const eligible = usage
      .filter(({ kind }) => kind.rates[b])
      .sort((x, y) => x.kind.rates[b]!.rank - y.kind.rates[b]!.rank || (x.kind.key < y.kind.key ? -1 : 1));
    let [left, coveredMicros] = [units - (taken[b]?.usedUnits ?? 0), 0];
    for (const { kind, uncovered } of eligible) {
      const rate = kind.rates[b]!;
      const micros = priceOfParts(uncovered, rate);
      const needed = (rate.units * micros) / priceOfParts(kind.prices, rate);
      const share = needed <= left ? 1 : left / needed;
      for (const part of rate.parts) uncovered[part] *= 1 - share;
      coveredMicros += micros * share;
      left = Math.max(0, left - needed);
      if (left === 0) break;
    }
    return { usedUnits: units - left, coveredMicros };
  });
}

/** A bill never changes: `with` and `without` make another. */
export class Bill {
  /** What the machines would cost with no commitments. */
  readonly listMicros: PriceMicros;
  readonly #terms: Terms;
  readonly #counts: ReadonlyMap<Kind, number>;
  #applied: Applied[] | undefined;

  private constructor(terms: Terms, counts: ReadonlyMap<Kind, number>, listMicros: PriceMicros) {
    this.#terms = terms;
    this.#counts = counts;
    this.listMicros = listMicros;
  }

  /** The bill for no machines. The reserved types are looked up in `catalogs`. */
  static of(commitments: Commitments, catalogs: readonly ProfileCatalog[]): Bill {
    return new Bill(new Terms(commitments, catalogs), new Map(), 0);
  }

  with(machines: readonly BilledMachine[]): Bill {
    return this.#changed(machines, 1);
  }

  /** `machines` are among those on the bill. */
  without(machines: readonly BilledMachine[]): Bill {
    return this.#changed(machines, -1);
  }

  /** The list price of what the commitments cover. */
  get coveredMicros(): PriceMicros {
    return Math.round(sumOf(this.#apply(), ({ coveredMicros }) => coveredMicros));
  }

  /**
   * What is paid: the commitments, and the list price of what they do not cover. Capacity reservations are not on the
   * bill, so neither is the part of a commitment that pays for them.
   */
  get effectiveMicros(): PriceMicros {
    const { benefits, reserved } = this.#terms;
    const fees = benefits.map(({ feeMicros, units }, b) => feeMicros * (1 - reserved[b]!.usedUnits / (units || 1)));
    return Math.round(sumOf(fees, (micros) => micros)) + this.listMicros - this.coveredMicros;
  }

  get isUsedUp(): boolean {
    return this.#apply().every(({ usedUnits }, b) => usedUnits >= this.#terms.benefits[b]!.units * (1 - 1e-9));
  }

  get uses(): CommitmentUse[] {
    const benefits = this.#terms.benefits.map((benefit, b) => {
      const { usedUnits, coveredMicros } = this.#apply()[b]!;
      return { ...benefit, usedUnits, coveredMicros: coveredMicros + this.#terms.reserved[b]!.coveredMicros };
    });
    return [...Map.groupBy(benefits, ({ name }) => name)].map(([name, own]) => ({
      name,
      feeMicros: Math.round(sumOf(own, ({ feeMicros }) => feeMicros)),
      unusedMicros: Math.round(sumOf(own, (each) => each.feeMicros * (1 - each.usedUnits / (each.units || 1)))),
      coveredMicros: Math.round(sumOf(own, ({ coveredMicros }) => coveredMicros)),
    }));
  }

  /** By commitment: the most list price that any machines of the catalogs could have it cover. */
  mostCovered(): Map<string, PriceMicros> {
    const { catalogs, benefits } = this.#terms;
    const types = catalogs.flatMap(({ instanceTypes }) => instanceTypes);
    const kinds = new Set(
      types.flatMap((type) => type.offerings.flatMap((offering) => this.#terms.kindOf({ ...offering, type }) ?? [])),
    );
    const most = new Map<string, PriceMicros>();
    benefits.forEach(({ name, units }, b) => {
      const perUnit = ({ prices, rates }: Kind) => (rates[b] ? priceOfParts(prices, rates[b]) / rates[b].units : 0);
      const best = kinds.values().reduce((micros, kind) => Math.max(micros, perUnit(kind)), 0);
      most.set(name, (most.get(name) ?? 0) + Math.round(units * best));
    });
    return most;
  }

  /** Gives, for one more machine, how much of its list price the bill would not grow by. */
  coverageOfNext(): (machine: BilledMachine) => PriceMicros {
    const known = new Map<Kind, PriceMicros>();
    return (machine) => {
      const kind = this.#terms.kindOf(machine);
      return kind ? getOrCreate(known, kind, () => this.with([machine]).coveredMicros - this.coveredMicros) : 0;
    };
  }

  #apply(): Applied[] {
    return (this.#applied ??= apply(this.#terms.benefits, this.#counts, this.#terms.reserved));
  }

  #changed(machines: readonly BilledMachine[], sign: 1 | -1): Bill {
    const counts = new Map(this.#counts);
    for (const kind of machines.flatMap((machine) => this.#terms.kindOf(machine) ?? [])) {
      const count = (counts.get(kind) ?? 0) + sign;
      if (count > 0) counts.set(kind, count);
      else counts.delete(kind);
    }
    return new Bill(this.#terms, counts, this.listMicros + sign * sumOf(machines, ({ priceMicros }) => priceMicros));
  }
}
