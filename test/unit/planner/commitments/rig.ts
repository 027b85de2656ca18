import { toDollars, toMicros } from '../../../../model/catalog/money.ts';
import type { InstanceType } from '../../../../model/catalog/offering.ts';
import { commitmentsInForce } from '../../../../model/commitments/in-force.ts';
import { configSchema } from '../../../../model/config/config.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Plan, Snapshot } from '../../../../model/snapshot.ts';
import { billOf, machinesToBuy } from '../../../../planner/commitments/cluster-bill.ts';
import { instanceType, profileCatalog, ZONES } from '../builders.ts';

const SIZES = { large: 2, xlarge: 4, '2xlarge': 8, '24xlarge': 96 };

/** Spot costs 40% of on-demand. */
function family(name: string, dollarsPerCpu: number): InstanceType[] {
  return Object.entries(SIZES).map(([size, cpus]) => {
    const type = instanceType(`${name}.${size}`, dollarsPerCpu * cpus, { cpu: `${cpus}`, memory: `${4 * cpus}Gi` });
    const priceMicros = toMicros(0.4 * dollarsPerCpu * cpus);
    const spot = ZONES.map((zone) => ({ zone, capacityType: 'spot' as const, priceMicros }));
    return { ...type, offerings: [...type.offerings, ...spot] };
  });
}

/** At list prices, `c` is the cheaper: $0.40 for a vCPU against $0.50. */
export const TYPES = [...family('c', 0.4), ...family('m', 0.5)];
export const named = (name: string): InstanceType => TYPES.find((type) => type.name === name)!;

export const ON_DEMAND = [profileCatalog(TYPES)];
export const WITH_SPOT = [
  profileCatalog(TYPES, {
    requirements: [{ key: LABEL.capacityType, operator: 'Exists' }],
    spot: { diversify: false },
  }),
];

/** `commitments` are written as in the configuration file. */
export const committed = (commitments: object, more: object = {}) =>
  commitmentsInForce(configSchema.parse({ commitments, ...more }), 0)!;

export const reserved = (instanceType: string, count: number, more: object = {}) => ({
  reservedInstances: [{ name: 'reserved', instanceType, count, price: 0.6, ...more }],
});

export const savingsPlan = (dollarsPerHour: number, more: object = {}) => ({
  savingsPlans: [{ name: 'plan', dollarsPerHour, discountPercent: 50, ...more }],
});

/** In dollars per hour. */
export function addedBy({ nodes }: Plan, snapshot: Snapshot): number {
  const bill = billOf(snapshot)!;
  return toDollars(bill.with(machinesToBuy(nodes, snapshot.catalogs)).effectiveMicros - bill.effectiveMicros);
}

export const cpusOf = ({ nodes }: Pick<Plan, 'nodes'>, prefix: string, capacityType = 'on-demand'): number =>
  nodes
    .filter((node) => node.instanceType.startsWith(prefix) && node.capacityType === capacityType)
    .reduce((sum, node) => sum + named(node.instanceType).capacity.cpu / 1000, 0);
