/**
 * The last paced eviction of each workload, in a ConfigMap. A pass reads it, then lists the pods, and reserves those
 * that it will evict on condition that the workload's record is still the one that it read. So any other pass's
 * eviction shows in the record, shows in the pods, or fails the condition. A crash leaves nothing to clean up, because
 * a reservation lapses.
 */
import type { V1ConfigMap } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import * as z from 'zod';
import { EVICTIONS_NAME } from '../../../model/kubernetes/keys.ts';
import type { KubeClient } from '../api/client.ts';
import { configMapsPath, writeKeysIfUnchanged } from '../api/config-maps.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { storedMs } from '../../../model/stored/time.ts';
import { readList } from '../../../model/stored/state.ts';

/** A reserved pod counts as gone for this long, as one does that a PodDisruptionBudget has let go. */
const RESERVED_MS = 120_000;
/** An eviction starts this soon or not at all. The rest is a margin for the request, and for clocks that differ. */
export const USABLE_RESERVATION_MS = 30_000;
/** For so long, a successor that does not start is put down to the eviction. */
const REMEMBERED_MS = 86_400_000;
/** Keeps the ConfigMap far below its size limit. The oldest are forgotten first. */
const MAX_REMEMBERED = 1000;

const recordsSchema = z.array(
  z.object({
    /** The uid of the controller. */
    workload: z.string(),
    atMs: storedMs,
    shortfall: z.number(),
    newestMs: storedMs,
    broken: z.boolean(),
    /** The uids of the reserved pods. */
    pods: z.array(z.string()),
  }),
);

export type Reservation = z.output<typeof recordsSchema>[number];
/** By `workload`, the oldest first. */
export type Reservations = Map<string, Reservation>;

/** The passes of one worker would otherwise fail each other's conditional writes. */
const oneAtATime = pLimit(1);

const pathIn = (namespace: string) => `${configMapsPath(namespace)}/${EVICTIONS_NAME}`;

function parse(configMap: V1ConfigMap | undefined): Reservations {
  const nowMs = Date.now();
  return new Map(
    readList(recordsSchema, configMap?.data?.workloads)
      .filter(({ atMs }) => nowMs < atMs + REMEMBERED_MS)
      .map((record) => [record.workload, nowMs < record.atMs + RESERVED_MS ? record : { ...record, pods: [] }]),
  );
}

export const readReservations = async (kube: KubeClient, namespace: string): Promise<Reservations> =>
  parse(await kube.get<V1ConfigMap>(pathIn(namespace)));

/** Writes, in one request, each of `wanted` whose workload's record is still as in `seen`. Returns those. */
export function reserve(
  kube: KubeClient,
  namespace: string,
  seen: Reservations,
  wanted: readonly Reservation[],
): Promise<Reservation[]> {
  if (wanted.length === 0) return Promise.resolve([]);
  return oneAtATime(() =>
    retryOnConflict<Reservation[]>(EVICTIONS_NAME, async () => {
      const found = await kube.get<V1ConfigMap>(pathIn(namespace));
      const records = parse(found);
      const won = wanted.filter(({ workload }) => records.get(workload)?.atMs === seen.get(workload)?.atMs);
      if (won.length === 0) return won;
      for (const { workload } of won) records.delete(workload);
      const data = { workloads: JSON.stringify([...records.values(), ...won].slice(-MAX_REMEMBERED)) };
      return (await writeKeysIfUnchanged(kube, { namespace, name: EVICTIONS_NAME }, found, data)) ? won : 'conflict';
    }),
  );
}

/** Gives back the pods, by uid, whose evictions were refused, so that another drain can use the allowance. */
export async function release(
  kube: KubeClient,
  namespace: string,
  held: readonly Reservation[],
  refused: ReadonlySet<string>,
): Promise<void> {
  const reduced = held
    .filter(({ pods }) => pods.some((uid) => refused.has(uid)))
    .map((record) => ({ ...record, pods: record.pods.filter((uid) => !refused.has(uid)) }));
  await reserve(kube, namespace, new Map(held.map((record) => [record.workload, record])), reduced);
}
