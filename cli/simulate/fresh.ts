/** What a trace would cost if the cluster were planned anew at each half hour: no boot, no spread and free moves. */
import { noUsage } from '../../model/catalog/limits.ts';
import type { PriceMicros } from '../../model/catalog/money.ts';
import { sumOf, totalPrice } from '../../model/collections/sums.ts';
import { ANNOTATION } from '../../model/kubernetes/keys.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { plan } from '../../planner/plan.ts';
import { snapshotOf } from '../input/snapshot.ts';
import { podsOf } from '../input/workload-pods.ts';
import { podSpecOf } from './pod-spec.ts';
import type { SimulationInput, TraceRow } from './simulation.ts';

const HALF_HOUR_MS = 1_800_000;
/** A run of under six hours is sampled more often, or a few moments would stand for all of it. */
const MIN_PLANS = 12;

/** The plan for the pods that are alive in the middle of a stretch, paid for from its start to its end. */
export interface FreshPlan {
  startMs: number;
  endMs: number;
  priceMicros: PriceMicros;
  /** What its nodes cost beyond the commitments. */
  addedMicros: PriceMicros;
  nodes: number;
}

/** Without a spread, only its size tells one pod from another. */
function podOfSize(row: TraceRow, name: string, { objects = {} }: Snapshot): PodRecord {
  const template = { metadata: { annotations: { [ANNOTATION.spread]: 'false' } }, spec: podSpecOf(row) };
  const identity = { kind: 'Deployment', origin: 'the trace', namespace: 'default', name, replicas: 1 } as const;
  return podsOf({ ...identity, object: { metadata: {}, spec: { template } } }, [name], objects)[0]!;
}

export async function freshPlans({
  rows,
  input,
  settings,
  durationMs,
  onProgress,
}: SimulationInput): Promise<FreshPlan[]> {
  const empty: Snapshot = {
    ...(await snapshotOf(input, settings)),
    bound: [],
    nodes: [],
    backoffs: [],
    used: noUsage(),
    // A plan that left pods out for a limit would be no measure of what they cost.
    limits: { cluster: {}, profiles: {} },
  };
  const sizes = new Map<string, PodRecord>();
  const podOf = (row: TraceRow, index: number): PodRecord => {
    const size = `${row.cpu} ${row.memory} ${row.gpus}`;
    if (!sizes.has(size)) sizes.set(size, podOfSize(row, `size-${sizes.size}`, empty));
    return { ...sizes.get(size)!, name: `pod-${index}` };
  };

  const stepMs = Math.min(HALF_HOUR_MS, Math.ceil(durationMs / MIN_PLANS));
  const plans: FreshPlan[] = [];
  let before: TraceRow[] | undefined;
  for (let startMs = 0; startMs < durationMs; startMs += stepMs) {
    onProgress?.(startMs);
    const endMs = Math.min(startMs + stepMs, durationMs);
    const atMs = (startMs + endMs) / 2;
    const alive = rows.filter((row) => row.startMs <= atMs && atMs < (row.endMs ?? Infinity));
    if (alive.length === before?.length && alive.every((row, index) => row === before![index])) {
      plans.push({ ...plans.at(-1)!, startMs, endMs });
      continue;
    }
    const { nodes } = plan({ ...empty, pending: alive.map(podOf) });
    const addedMicros = sumOf(nodes, (node) => node.effectiveMicros ?? node.priceMicros);
    plans.push({ startMs, endMs, priceMicros: totalPrice(nodes), addedMicros, nodes: nodes.length });
    before = alive;
  }
  return plans;
}
