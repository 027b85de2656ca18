/** What each kind of commitment covers, and the order in which the clouds apply them. */
import { type PriceMicros, toMicros } from '../catalog/money.ts';
import { type InstanceType, instanceFamilyOf } from '../catalog/offering.ts';
import { sumOf } from '../collections/sums.ts';
import { gpusIn } from '../kubernetes/gpus.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { GIB } from '../kubernetes/quantity.ts';
import type { Commitments } from './in-force.ts';
import { isSizeFlexible, normalizationFactorOf } from './normalization.ts';

/** The parts of a machine that Google bills, and commits, separately. */
const PARTS = ['cpu', 'memory', 'gpus'] as const;
type Part = (typeof PARTS)[number];
export type PartPrices = Record<Part, PriceMicros>;

/** N1's prices in us-central1. They only divide a machine's price, and the other series have much the same ratio. */
const MICROS_PER = { vcpu: 31_611, gib: 4237 };

const amountsOf = ({ capacity }: InstanceType): Record<Part, number> => ({
  cpu: capacity.cpu ?? 0,
  memory: capacity.memory ?? 0,
  gpus: gpusIn(capacity),
});

const weightsOf = ({ cpu = 0, memory = 0 }: Partial<Record<Part, number>>) => ({
  cpu: (cpu / 1000) * MICROS_PER.vcpu,
  memory: (memory / GIB) * MICROS_PER.gib,
});

/** What vCPUs and memory do not account for is the price of the GPUs. */
function divided(priceMicros: PriceMicros, amounts: Partial<Record<Part, number>>): PartPrices {
  const { cpu, memory } = weightsOf(amounts);
  const gpus = amounts.gpus ? Math.max(priceMicros - cpu - memory, priceMicros / 4) : 0;
  const scale = (priceMicros - gpus) / (cpu + memory || 1);
  return { cpu: cpu * scale, memory: memory * scale, gpus };
}

export const partPricesOf = (type: InstanceType, priceMicros: PriceMicros): PartPrices =>
  divided(priceMicros, amountsOf(type));

/** How a benefit applies to one machine. */
export interface Rate {
  parts: readonly Part[];
  /** How much of the benefit it takes to cover those parts in full. */
  units: number;
  /** Machines are covered in this order, the lowest first. */
  rank: number;
}

/** An hourly quantity that a commitment pays for: instances, normalized units, vCPUs, bytes, GPUs or dollars. */
export interface Benefit {
  /** The commitment's. A resource-based one has a benefit for each resource. */
  name: string;
  /** These two are the cluster's share. */
  units: number;
  feeMicros: PriceMicros;
  /** Set if it covers only that zone. */
  zone?: string;
  /** Undefined for a type that it does not cover. */
  rateFor: (type: InstanceType, prices: PartPrices) => Rate | undefined;
}

type TypeFinder = (name: string) => InstanceType | undefined;

const shared = ({ sharePercent }: { sharePercent: number }, amount: number) => (amount * sharePercent) / 100;

function reservedBenefits({ reservedInstances }: Commitments, typeNamed: TypeFinder): Benefit[] {
  const benefits = reservedInstances.map((reserved) => {
    const { name, instanceType, count, price, zone } = reserved;
    const own = typeNamed(instanceType) ?? { name: instanceType, labels: {}, capacity: {} };
    const [family, factor] = [instanceFamilyOf(own), normalizationFactorOf(own)];
    const flexible = factor > 0 && (reserved.sizeFlexible ?? (zone === undefined && isSizeFlexible(own)));
    const rateFor = (type: InstanceType): Rate | undefined => {
      if (flexible ? instanceFamilyOf(type) !== family : type.name !== instanceType) return undefined;
      const units = flexible ? normalizationFactorOf(type) / factor : 1;
      return { parts: PARTS, units, rank: units };
    };
    const [units, feeMicros] = [shared(reserved, count), shared(reserved, count * toMicros(price))];
    return { name, units, feeMicros, zone, rateFor, order: Number(zone === undefined) + Number(flexible) };
  });
  return benefits.sort((a, b) => a.order - b.order);
}

function resourceBenefits({ committedUse }: Commitments): Benefit[] {
  return committedUse.flatMap((commitment) => {
    const { name, family, gpuModel, dollarsPerHour } = commitment;
    const fees = divided(shared(commitment, toMicros(dollarsPerHour)), commitment);
    const committed = PARTS.filter((part) => commitment[part]);
    return committed.map((part) => ({
      name,
      units: shared(commitment, commitment[part]!),
      feeMicros: committed.length > 1 ? fees[part] : shared(commitment, toMicros(dollarsPerHour)),
      rateFor: (type) => {
        const isOtherModel = part === 'gpus' && gpuModel !== undefined && type.labels[LABEL.gpuModel] !== gpuModel;
        if (instanceFamilyOf(type) !== family || isOtherModel) return undefined;
        return { parts: [part], units: amountsOf(type)[part], rank: 0 };
      },
    }));
  });
}

/** Those that are held to families apply first, and each covers the usage with the greatest discount first. */
const spendBenefits = (plans: Commitments['savingsPlans'], parts: readonly Part[]): Benefit[] =>
  plans
    .toSorted((a, b) => Number(!a.families) - Number(!b.families))
    .map((plan) => {
      const { name, families, discountPercent } = plan;
      const discounts = new Map(Object.entries(plan.discountPercentByFamily));
      const micros = shared(plan, toMicros(plan.dollarsPerHour));
      const rateFor: Benefit['rateFor'] = (type, prices) => {
        const family = instanceFamilyOf(type);
        if (families && !families.includes(family)) return undefined;
        const paid = 1 - (discounts.get(family) ?? discountPercent) / 100;
        return { parts, units: paid * sumOf(parts, (part) => prices[part]), rank: paid };
      };
      return { name, units: micros, feeMicros: micros, rateFor };
    });

/** In the order in which they apply: the narrowest first. */
export const benefitsOf = (commitments: Commitments, typeNamed: TypeFinder): Benefit[] => [
  ...reservedBenefits(commitments, typeNamed),
  ...resourceBenefits(commitments),
  ...spendBenefits(commitments.savingsPlans, PARTS),
  ...spendBenefits(commitments.flexibleCommittedUse, ['cpu', 'memory']),
];
