/** A zone that is out of use for a stated time. Stored in the state ConfigMap and in snapshots, so fields are only added. */
import * as z from 'zod';
import { formatTime } from '../text/wording.ts';
import { storedMs } from './time.ts';

export const zoneCordonsSchema = z.array(
  z.object({
    zone: z.string(),
    /** `neap`: its nodes failed together. A zone may have one cordon of each kind. */
    by: z.enum(['operator', 'neap']),
    reason: z.string().optional(),
    untilMs: storedMs,
    /** An operator ended it at `untilMs`. The failures before then do not cordon the zone again. */
    uncordoned: z.boolean().optional(),
  }),
);

export type ZoneCordon = z.output<typeof zoneCordonsSchema>[number];

/** One for each zone that is out of use. An operator's cordon is the stricter, so it stands for a zone that has both. */
export function cordonsInForce(stored: readonly ZoneCordon[], nowMs: number): ZoneCordon[] {
  const current = stored.filter(({ untilMs, uncordoned }) => untilMs > nowMs && !uncordoned);
  return [...Map.groupBy(current, ({ zone }) => zone).values()].map(
    (ofZone) => ofZone.find(({ by }) => by === 'operator') ?? ofZone[0]!,
  );
}

export function describeCordon({ zone, by, reason, untilMs }: ZoneCordon): string {
  const [who, until] = [by === 'neap' ? 'Neap' : 'an operator', formatTime(untilMs)];
  return `zone ${zone} is cordoned by ${who} until ${until}${reason ? ` (${reason})` : ''}`;
}

/** A second cordon of the same kind replaces the first, so it may be shorter. */
export const withCordon = (stored: readonly ZoneCordon[], cordon: ZoneCordon): ZoneCordon[] => [
  cordon,
  ...stored.filter(({ zone, by }) => zone !== cordon.zone || by !== cordon.by),
];

/** Ends both kinds. Neap's own stays on record, or the nodes that are still down would bring it back at once. */
export const withoutCordon = (stored: readonly ZoneCordon[], zone: string, nowMs: number): ZoneCordon[] =>
  stored.flatMap((cordon) => {
    if (cordon.zone !== zone || cordon.uncordoned) return cordon;
    return cordon.by === 'neap' ? { ...cordon, untilMs: nowMs, uncordoned: true } : [];
  });
