/** What a Node's notice becomes, given what the cloud has said. Each rule returns `current` itself for no change. */
import type { Announcement, Machine, MachineHealth } from '../../../model/clouds/provider.ts';
import { moreSevere, type Notice, noticeOf } from '../../../model/clouds/notice.ts';
import type { OfferingKey } from '../../../model/catalog/offering.ts';
import { BEFORE_RECLAIM } from '../../../model/reservations/end.ts';
import { formatTime } from '../../../model/text/wording.ts';

/** A spot machine ends two minutes after its warning. If it still runs this long after, the warning was false. */
const WARNING_LIFE_MS = 10 * 60_000;

/** Why the announcement cannot be true of this machine. Whoever can write to the queue could otherwise evict pods. */
export function doubtAbout({ kind, atMs }: Announcement, machine: OfferingKey, nowMs: number): string | undefined {
  if ((kind === 'reclaim' || kind === 'rebalance') && machine.capacityType !== 'spot')
    return 'it is not a spot machine';
  return kind === 'reclaim' && atMs + WARNING_LIFE_MS < nowMs ? 'its time is long past' : undefined;
}

export function afterAnnouncement(current: Notice | undefined, news: Announcement): Notice | undefined {
  switch (news.kind) {
    case 'reclaim':
    case 'rebalance':
      return moreSevere(current, noticeOf(news.kind, news.detail, news.atMs));
    case 'maintenance':
      return moreSevere(current, { ...noticeOf('announced', news.detail, news.atMs), eventId: news.eventId });
    case 'maintenance-over':
      return current?.cause === 'announced' && current.eventId === news.eventId ? undefined : current;
    case 'stopping':
    case 'ending':
      return current;
  }
}

/** For a machine that ends with its reservation, as a Capacity Block's do. If that is extended before the last step, the notice is withdrawn. */
export function beforeReclaim(
  current: Notice | undefined,
  { reservationId, reclaimsAtMs }: Pick<Machine, 'reservationId' | 'reclaimsAtMs'>,
  nowMs: number,
): Notice | undefined {
  if (reclaimsAtMs === undefined) return current;
  if (nowMs < reclaimsAtMs - BEFORE_RECLAIM.replacement) return current?.cause === 'block-ending' ? undefined : current;
  const cause = nowMs < reclaimsAtMs - BEFORE_RECLAIM.drain ? 'block-ending' : 'block-over';
  const time = formatTime(reclaimsAtMs);
  const detail = `its capacity reservation, ${reservationId}, is ending, and the cloud begins to terminate its machines at ${time}`;
  return moreSevere(current, noticeOf(cause, detail, nowMs));
}

function isWithdrawn({ cause }: Notice, { power, checks, maintenance }: MachineHealth): boolean {
  if (cause === 'stopped-in-use') return power === 'on';
  if (cause === 'checks') return checks.kind === 'passing';
  if (cause === 'scheduled') return maintenance.kind !== 'scheduled';
  return cause === 'announced' && maintenance.kind === 'over';
}

function noticeIn(
  { power, checks, maintenance }: MachineHealth,
  nowMs: number,
  disposable: boolean,
): Notice | undefined {
  if (power === 'stopped')
    return noticeOf(disposable ? 'stopped' : 'stopped-in-use', 'its machine has been stopped', nowMs);
  if (maintenance.kind === 'scheduled') return noticeOf('scheduled', maintenance.detail, nowMs);
  if (checks.kind !== 'failing') return undefined;
  return noticeOf('checks', checks.detail, Math.min(checks.sinceMs ?? nowMs, nowMs));
}

/** `disposable` says whether the machine, if it is stopped, may be terminated at once. */
export function afterHealth(
  current: Notice | undefined,
  health: MachineHealth,
  nowMs: number,
  disposable = true,
): Notice | undefined {
  if (health.power === 'ending') return current;
  return moreSevere(current && isWithdrawn(current, health) ? undefined : current, noticeIn(health, nowMs, disposable));
}
