import type { MachineLookup } from '../model/clouds/provider.ts';
import type { MachineRef } from '../model/clouds/machine-ref.ts';
import type { NodeRecord } from '../model/kubernetes/node.ts';

/**
 * About as long as EC2 goes on listing a terminated instance. One of Neap's that it no longer lists ended at least this
 * long ago.
 */
const SILENT_FOR_MS = 3_600_000;

/**
 * Whether the machine of a Node may run although the cloud does not know it, as one in another account or region does.
 * Deleting its Node would then delete pods that still run.
 */
export function mayStillRun(node: NodeRecord, machine: MachineRef, nowMs: number): boolean {
  if (node.ready) return true;
  // A pool forgets a machine as soon as it has removed it, and a Node that is on its way out must not be held up.
  if (machine.pool !== undefined || node.deleting || node.phase === 'terminating') return false;
  // Only a live kubelet writes `False`. The node controller writes `Unknown` when a kubelet stops reporting.
  const { status = 'Unknown', sinceMs = node.createdMs } = node.conditions.find(({ type }) => type === 'Ready') ?? {};
  return status !== 'Unknown' || nowMs < sinceMs + SILENT_FOR_MS;
}

/** Whether a Node that has Neap's labels and no workflow must be left alone. */
export const mustBeLeftAlone = (
  node: NodeRecord,
  machine: MachineRef,
  { state }: MachineLookup,
  nowMs: number,
): boolean => state === 'foreign' || (state === 'missing' && mayStillRun(node, machine, nowMs));
