/** What a cloud has announced about a machine. It is kept on the Node, so that it outlives the message that brought it. */
import * as z from 'zod';
import { readJson } from '../config/validation.ts';
import { storedMs } from '../stored/time.ts';

/**
 * The most severe first.
 * - `stopped`: the machine is switched off.
 * - `reclaim`: the cloud is taking a spot machine back.
 * - `block-over`: the cloud is about to terminate the machines of its Capacity Block.
 * - `stopped-in-use`: the machine is switched off, and may not be terminated at once.
 * - `rebalance`: the cloud is likely to take a spot machine back soon.
 * - `block-ending`: its Capacity Block ends soon, and there is still time to replace the node first.
 * - `scheduled`: the machine's status lists maintenance.
 * - `announced`: a message has told of maintenance, which the status may never list.
 * - `checks`: the cloud's checks fail.
 */
const CAUSES = [
  'stopped',
  'reclaim',
  'block-over',
  'stopped-in-use',
  'rebalance',
  'block-ending',
  'scheduled',
  'announced',
  'checks',
] as const;
type NoticeCause = (typeof CAUSES)[number];

/**
 * `interruption`: the cloud takes the machine within minutes. `maintenance`: it will or may, later.
 * `impaired`: the machine fails the cloud's own checks.
 */
export const NOTICE_KINDS = ['interruption', 'maintenance', 'impaired'] as const;

const noticeSchema = z.object({
  kind: z.enum(NOTICE_KINDS),
  /** As in "Removing the node: …". */
  detail: z.string(),
  sinceMs: storedMs,
  /** Decides what can withdraw the notice. Nothing withdraws one that has no cause. */
  cause: z.enum(CAUSES).optional().catch(undefined),
  /** The cloud's id for the maintenance that was `announced`. */
  eventId: z.string().optional(),
});

export type Notice = z.output<typeof noticeSchema>;

const KIND: Record<NoticeCause, Notice['kind']> = {
  stopped: 'interruption',
  reclaim: 'interruption',
  'block-over': 'interruption',
  'block-ending': 'maintenance',
  'stopped-in-use': 'impaired',
  rebalance: 'maintenance',
  scheduled: 'maintenance',
  announced: 'maintenance',
  checks: 'impaired',
};

export const noticeOf = (cause: NoticeCause, detail: string, sinceMs: number): Notice => ({
  kind: KIND[cause],
  detail,
  sinceMs,
  cause,
});

const rank = ({ kind, cause }: Notice) => CAUSES.findIndex((each) => KIND[each] === kind && each === (cause ?? each));

/** Returns `current` itself, unless `news` is more severe. If both are of one kind, the earlier `sinceMs` is kept. */
export function moreSevere(current: Notice | undefined, news: Notice | undefined): Notice | undefined {
  if (!current || !news) return current ?? news;
  if (rank(news) >= rank(current)) return current;
  return news.kind === current.kind ? { ...news, sinceMs: current.sinceMs } : news;
}

export const readNotice = (annotation: string | undefined): Notice | undefined => readJson(noticeSchema, annotation);
