/** What `neap why` answers. As JSON it is public, so fields are only added. */
import type { KubeClient } from '../../activities/kubernetes/api/client.ts';
import type { NodeStatus } from '../../model/messages/node.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { formatHour } from '../../model/catalog/money.ts';
import type { WhyAnnotation } from '../../model/stored/why-annotation.ts';
import { printable, toTheSecond } from '../../model/text/wording.ts';

export type WhyBlocker = WhyAnnotation['blockers'][number];

export interface WhyAnswer {
  subject: string;
  summary: string;
  /** Why the answer may be out of date, if it may. */
  stale?: string;
  /** Dollars. For a pod, its share of its node. */
  hourlyCost?: number;
  /** Set if some prices are estimates. */
  priceNote?: string;
  /** Why the node is meant to run empty, if it is. */
  deletionCandidate?: string;
  blockers: WhyBlocker[];
  /** How many blockers there are beyond those listed. */
  more?: number;
}

export interface WhySources {
  kube: KubeClient;
  /** Where Neap keeps its state. */
  neapNamespace: () => Promise<string | undefined>;
  statusOf: (machineId: string) => Promise<NodeStatus>;
}

export const isoTime = (time: Date | string | number = Date.now()): string => new Date(time).toISOString();

export function formatAnswer(answer: WhyAnswer, nowMs: number): string {
  const { subject, summary, hourlyCost, deletionCandidate, blockers, more } = answer;
  const lines = [`${subject} ${summary}.`];
  if (answer.stale !== undefined)
    lines.unshift(`This may be out of date, since ${answer.stale.replace(/\.$/, '')}.`, '');
  if (hourlyCost !== undefined) lines.push(`It costs ${formatHour(hourlyCost)}.`);
  if (answer.priceNote !== undefined) lines.push(answer.priceNote);
  if (deletionCandidate !== undefined)
    lines.push(`It is a deletion candidate: ${deletionCandidate}.`, 'New pods go to other nodes first.');
  for (const { kind, detail, since, remedy } of blockers) {
    const ageMs = Math.max(nowMs - Date.parse(since), 1000);
    const paid = hourlyCost ? `, $${((hourlyCost * ageMs) / 3_600_000).toFixed(2)} so far` : '';
    lines.push(
      '',
      `  ${kind}: ${detail}`,
      `    Since:  ${toTheSecond(since)} (${formatDuration(ageMs)}${paid})`,
      `    Remedy: ${remedy}`,
    );
  }
  if (more) lines.push('', `  and ${more} more`);
  return lines.map(printable).join('\n');
}
