/** EC2's quotas of vCPUs for the families of the sample catalog, as Service Quotas tells them. */
import * as z from 'zod';
import type { CapacityType } from '../../model/catalog/offering.ts';
import type { FaultPlan } from '../faults.ts';
import type { Charges } from '../quotas.ts';
import type { Ledger } from './ledger.ts';
import { type Action, action, ApiError } from './wire.ts';

const STANDARD = '(A, C, D, H, I, M, R, T, Z)';
const QUOTAS: [code: string, name: string, letters: string, spot: boolean][] = [
  ['L-1216C47A', `Running On-Demand Standard ${STANDARD} instances`, 'acdhimrtz', false],
  ['L-34B43A08', `All Standard ${STANDARD} Spot Instance Requests`, 'acdhimrtz', true],
  ['L-DB2E81BA', 'Running On-Demand G and VT instances', 'gv', false],
  ['L-3819A6DF', 'All G and VT Spot Instance Requests', 'gv', true],
  ['L-417A185B', 'Running On-Demand P instances', 'p', false],
];

interface Ordered {
  type: { name: string; vcpus: number };
  capacityType: CapacityType;
}

function chargesOf({ type, capacityType }: Ordered): Charges {
  const found = QUOTAS.find(
    ([, , letters, spot]) => letters.includes(type.name[0]!) && spot === (capacityType === 'spot'),
  );
  return found ? { [found[0]]: type.vcpus } : {};
}

/** Whether one more such instance would exceed a quota. Only pending and running instances count. */
export function exceedsQuota({ quotas }: FaultPlan, ledger: Ledger, more: Ordered): boolean {
  const running = () => ledger.entries.filter(({ instance }) => ['pending', 'running'].includes(instance.state));
  return (
    quotas.exceededBy(chargesOf(more), () =>
      running().map(({ order, instance }) => chargesOf({ type: order.type, capacityType: instance.capacityType })),
    ) !== undefined
  );
}

export const quotaActions = ({ quotas }: FaultPlan): Record<string, Action> => ({
  GetServiceQuota: action(z.strictObject({ ServiceCode: z.literal('ec2'), QuotaCode: z.string() }), (input) => {
    const [, QuotaName] = QUOTAS.find(([code]) => code === input.QuotaCode) ?? [];
    if (!QuotaName) throw new ApiError('NoSuchResourceException', 'The specified quota does not exist.');
    return { Quota: { ...input, QuotaName, Value: quotas.limitOf(input.QuotaCode), Unit: 'None', Adjustable: true } };
  }),
});
