/** EC2's quotas of vCPUs. Service Quotas tells their size, and their use is counted from the account's instances. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Instance, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { GetServiceQuotaCommand } from '@aws-sdk/client-service-quotas';
import { cpusOf } from '../../model/catalog/backoff.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { type Quota, takenBy } from '../../model/quotas/quota.ts';
import { callAws, callAwsPaged, ignoringAwsCodes } from './errors.ts';
import { instancesIn, PAGE_SIZE } from './inventory.ts';
import type { Tools } from './tools.ts';

/** The quotas' codes, by the names of the types that they count. AWS publishes no spot quota for the others. */
const CODES: [types: RegExp, onDemand: string, spot?: string][] = [
  [/^([acdhimrtz]|im|is)\d/, 'L-1216C47A', 'L-34B43A08'],
  [/^(g|gr|vt)\d/, 'L-DB2E81BA', 'L-3819A6DF'],
  [/^p\d/, 'L-417A185B'],
  [/^inf\d/, 'L-1945791B', 'L-B5D1601B'],
  [/^trn\d/, 'L-2C3B7624', 'L-6B0D517C'],
  [/^x\d/, 'L-7295265B', 'L-E3A00192'],
  [/^hpc\d/, 'L-F7808C92'],
  [/^u[-\d]/, 'L-43DA4232'],
];

const QUOTAS = [
  ...CODES.flatMap(([types, onDemand, spot]) => [
    { types, code: onDemand, capacityType: 'on-demand' } as const,
    ...(spot ? [{ types, code: spot, capacityType: 'spot' } as const] : []),
  ]),
  { types: /^p[234]/, code: 'L-7212CCBC', capacityType: 'spot' },
  { types: /^p5/, code: 'L-C4BD4855', capacityType: 'spot' },
] as const;

/** Service Quotas answers five such calls a second. */
const CALLS_AT_ONCE = 5;
const CALL_GAP_MS = 250;

/** Capacity Blocks and Dedicated Hosts have quotas of their own. */
function capacityTypeOf({ InstanceLifecycle, Placement }: Instance) {
  if (InstanceLifecycle === 'spot') return 'spot';
  return InstanceLifecycle === undefined && Placement?.Tenancy !== 'host' ? 'on-demand' : undefined;
}

/** Only three fields of each are kept, since an account may run many thousands. */
async function runningInstances({ clients, discovery }: Tools) {
  const specs = await discovery.specs();
  const Filters = [{ Name: 'instance-state-name', Values: ['pending', 'running'] }];
  const pages = paginateDescribeInstances({ client: clients.ec2, pageSize: PAGE_SIZE }, { Filters });
  return callAwsPaged('DescribeInstances', pages, (page) =>
    instancesIn(page).map((instance) => {
      const { InstanceType: type = '', CpuOptions: { CoreCount = 0, ThreadsPerCore = 1 } = {} } = instance;
      return {
        type,
        capacityType: capacityTypeOf(instance),
        vcpus: specs.get(type)?.vcpus ?? CoreCount * ThreadsPerCore,
      };
    }),
  );
}

export async function readEc2Quotas(tools: Tools, types: readonly InstanceType[]): Promise<Quota[]> {
  const wanted = QUOTAS.map((each) => {
    const capacityTypes = [each.capacityType];
    const takes = takenBy(types, { capacityTypes }, (type) => each.types.test(type.name) && cpusOf(type));
    return { ...each, capacityTypes, takes };
  }).filter(({ takes }) => takes.size > 0);

  const sized = [];
  for (const [index, each] of wanted.entries()) {
    if (index >= CALLS_AT_ONCE) await sleep(CALL_GAP_MS);
    const command = new GetServiceQuotaCommand({ ServiceCode: 'ec2', QuotaCode: each.code });
    const reply = await callAws('GetServiceQuota', tools.clients.serviceQuotas.send(command)).catch(
      ignoringAwsCodes('NoSuchResourceException'),
    );
    const { QuotaName: name = each.code, Value: limit } = reply?.Quota ?? {};
    if (limit !== undefined) sized.push({ ...each, name, limit });
  }
  if (sized.length === 0) return [];

  const running = await runningInstances(tools);
  return sized.map(({ name, limit, takes, capacityTypes, capacityType, types: counted }) => {
    const own = running.filter((each) => each.capacityType === capacityType && counted.test(each.type));
    return { name, unit: 'vCPUs', capacityTypes, limit, used: sumOf(own, ({ vcpus }) => vcpus), takes };
  });
}
