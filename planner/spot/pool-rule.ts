/** Neap's own rule, for the pods that the planner keeps off spot nodes, or off some spot pools. */
import { spotPoolKey } from '../../model/catalog/interruptions.ts';
import { type InstanceType, type Labels, type Offering, typeNameOf } from '../../model/catalog/offering.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { NodeRule } from '../rules/rule.ts';

/** Undefined for a node that is not spot. */
export const spotPoolOf = (labels: Labels): string | undefined =>
  capacityTypeOf(labels) === 'spot'
    ? spotPoolKey({ instanceType: typeNameOf(labels), zone: labels[LABEL.zone] ?? '' })
    : undefined;

/** Undefined for an offering that is not spot. */
export const spotPoolOfOption = ({ type, offering }: { type: InstanceType; offering: Offering }): string | undefined =>
  offering.capacityType === 'spot' ? spotPoolKey({ instanceType: type.name, zone: offering.zone }) : undefined;

export const spotPools: NodeRule = {
  reject({ spotPools: allowed }, { labels }) {
    const pool = allowed && spotPoolOf(labels);
    if (!pool || allowed.keys.has(pool)) return undefined;
    return { reason: `is kept off the spot pool ${pool}, to protect its workload`, misses: 1 };
  },
  labelsRead: ({ spotPools: allowed }) => (allowed?.keys.size ? [LABEL.typeName] : []),
};
