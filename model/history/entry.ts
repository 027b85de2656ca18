/** One thing that Neap did, refused or was told. Entries are stored in Temporal, so fields may be added, never changed. */
import type { PriceMicros } from '../catalog/money.ts';
import { truncated } from '../text/message-length.ts';

export type EntryKind =
  | 'purchase'
  | 'adoption'
  | 'removal'
  | 'eviction'
  | 'refusal'
  /** Also a resumption. */
  | 'pause'
  /** Also its end. */
  | 'protection'
  | 'configuration'
  | 'leader';

export interface HistoryEntry {
  atMs: number;
  kind: EntryKind;
  /** What happened, as in "Bought m5.large on-demand in us-east-1a". */
  what: string;
  /** Why, as in "the node was empty for 5m". */
  reason?: string;
  /** The reason as a value: a removal's cause, or the class of a refusal. */
  cause?: string;
  machine?: string;
  node?: string;
  /** As `NAMESPACE/NAME`. */
  pods?: string[];
  /** As `NAMESPACE/KIND/NAME`. */
  workloads?: string[];
  /** What it added to the hourly cost, at list prices. Negative for a removal. */
  priceMicros?: PriceMicros;
  workflowId?: string;
  /** Entries of one kind with the same key are one. Without a key, only identical entries are. */
  key?: string;
}

/** How many pods, and how many workloads, an entry names. */
const MAX_NAMED = 20;

/** The entry, cut to a size that always fits a batch. */
export const bounded = (entry: HistoryEntry): HistoryEntry => ({
  ...entry,
  what: truncated(entry.what),
  reason: entry.reason && truncated(entry.reason),
  pods: entry.pods?.slice(0, MAX_NAMED),
  workloads: entry.workloads?.slice(0, MAX_NAMED),
});

/** Anyone who may write to the Temporal namespace can send one. */
export function isEntry(value: unknown): value is HistoryEntry {
  const { atMs, kind, what, pods = [], workloads = [], priceMicros = 0, ...more } = Object(value) as HistoryEntry;
  const isText = (text: unknown) => typeof text === 'string';
  return (
    typeof atMs === 'number' &&
    !Number.isNaN(new Date(atMs).getTime()) &&
    Number.isFinite(priceMicros) &&
    [kind, what].every(isText) &&
    [more.reason, more.cause, more.machine, more.node, more.workflowId].every((text) => isText(text ?? '')) &&
    [pods, workloads].every((names) => Array.isArray(names) && names.every(isText))
  );
}
