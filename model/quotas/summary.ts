/** The quotas for people: in the status, and as findings of `neap doctor`. */
import * as z from 'zod';
import type { Finding } from '../clouds/provider.ts';
import { counted, someOf } from '../text/wording.ts';
import { describeQuota, type Quota, quotaName, type QuotaRoom, usedShareOf } from './quota.ts';

/** Azure has a quota for each of a hundred families. */
const MOST_SHOWN = 10;

export const quotaRowSchema = z.object({
  name: z.string(),
  zone: z.string().optional(),
  unit: z.string(),
  /** By everyone, with the machines that Neap has ordered. */
  used: z.number(),
  max: z.number(),
  /** It has no room for the smallest type that it counts, or keeps a pod from getting a node. */
  reached: z.boolean(),
});

export type QuotaRow = z.output<typeof quotaRowSchema>;

const isFull = ({ takes, limit, used }: Quota) => takes.values().every((amount) => amount > limit - used);

const fullestFirst = (a: Quota, b: Quota) => usedShareOf(b) - usedShareOf(a) || a.limit - b.limit;

/** Those that keep a pod waiting, and then the fullest. One of zero is listed only in the first case. */
export function quotaRows({ quotas, left }: QuotaRoom, keepsPodWaiting: (quota: string) => boolean): QuotaRow[] {
  const blocks = (quota: Quota) => keepsPodWaiting(describeQuota(quota));
  return quotas
    .map((quota, n) => ({ ...quota, used: quota.limit - left[n]! }))
    .filter((quota) => quota.limit > 0 || blocks(quota))
    .sort((a, b) => Number(blocks(b)) - Number(blocks(a)) || fullestFirst(a, b))
    .slice(0, MOST_SHOWN)
    .map((quota) => {
      const { name, zone, unit, used, limit: max } = quota;
      return { name, zone, unit, used, max, reached: blocks(quota) || isFull(quota) };
    });
}

export function quotaFindings(quotas: readonly Quota[]): Finding[] {
  const rows = quotaRows({ quotas, left: quotas.map(({ limit, used }) => limit - used) }, () => false);
  const zero = quotas.filter(({ limit }) => limit === 0).map(quotaName);
  const ofZero = `these are zero, so Neap buys none of their types: ${someOf(zero, MOST_SHOWN)}`;
  return [
    {
      what: `read ${counted(quotas.length, 'quota')}`,
      ...(zero[0] ? { outcome: 'warning', detail: ofZero } : { outcome: 'ok' }),
    },
    ...rows.map((row): Finding => ({
      what: `find room in the quota ${quotaName(row)}`,
      outcome: row.reached ? 'warning' : 'ok',
      detail: `${row.used} of ${row.max} ${row.unit} are used`,
    })),
  ];
}
