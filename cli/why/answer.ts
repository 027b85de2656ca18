/** What `neap why` answers. As JSON it is public, so fields are only added. */
import { formatDuration } from '../../model/duration.ts';
import { formatPrice, toMicros } from '../../model/money.ts';
import type { WrittenStanding } from '../../model/standing.ts';
import { printable } from '../../model/wording.ts';

export type Blocker = WrittenStanding['blockers'][number];

export interface Answer {
  subject: string;
  summary: string;
  /** Dollars. For a pod, its share of its node. */
  hourlyCost?: number;
  blockers: Blocker[];
  /** How many blockers there are beyond those listed. */
  more?: number;
}

export const isoTime = (time: Date | string | number | undefined): string => new Date(time ?? Date.now()).toISOString();

export function formatAnswer({ subject, summary, hourlyCost, blockers, more }: Answer, nowMs: number): string {
  const lines = [`${subject} ${summary}.`];
  if (hourlyCost !== undefined) lines.push(`It costs ${formatPrice(toMicros(hourlyCost))}.`);
  for (const { kind, detail, since, remedy } of blockers) {
    const ageMs = Math.max(nowMs - Date.parse(since), 1000);
    const paid = hourlyCost ? `, $${((hourlyCost * ageMs) / 3_600_000).toFixed(2)} so far` : '';
    lines.push(
      '',
      `  ${kind}: ${detail}`,
      `    Since:  ${since.replace(/\.\d+Z$/, 'Z')} (${formatDuration(ageMs)}${paid})`,
      `    Remedy: ${remedy}`,
    );
  }
  if (more) lines.push('', `  and ${more} more`);
  return lines.map(printable).join('\n');
}
