import type { NewEntry } from '../../../activities/history/recorder.ts';
import { describeOffering } from '../../../model/catalog/offering.ts';
import { purchaseOf } from '../../../model/history/node-entries.ts';
import type { LaunchResult } from '../../../model/messages/fleet.ts';
import { launchWorkflowId } from '../../../model/messages/names.ts';
import type { ClusterView } from '../state/cluster-view.ts';
import type { TrackedLaunch } from '../state/tracked-launch.ts';
import { namedPods } from './named-pods.ts';

/**
 * What came of a launch. A new leader records those of the launches that it inherits again, since the last may have
 * died first. Their keys make the two one.
 */
export function launchEntries(
  { reservation, machineIds, pods }: TrackedLaunch,
  { machines, shortfall, refusals = [], reason, finishedAtMs }: LaunchResult,
  cache: Pick<ClusterView, 'pods'>,
): NewEntry[] {
  const { id, alternatives, each } = reservation;
  const workflowId = launchWorkflowId(id);
  const refusal = { kind: 'refusal', atMs: finishedAtMs, workflowId } as const;
  const entries: NewEntry[] = [
    ...machines.map((machine) => ({
      ...purchaseOf(machine, reason, (alternatives ? machine : each).priceMicros),
      ...namedPods(cache, pods[machineIds.indexOf(machine.id)] ?? []),
      atMs: machine.launchedAtMs || finishedAtMs,
      workflowId,
    })),
    ...refusals.map(({ instanceType, cause, message }) => ({
      ...refusal,
      what: `The cloud refused ${describeOffering({ ...reservation, instanceType })}`,
      reason: message,
      cause,
      key: `${id} ${instanceType}`,
    })),
  ];
  if (shortfall)
    entries.push({
      ...refusal,
      ...namedPods(cache, pods.slice(machines.length).flat()),
      what: `${machines.length > 0 ? `Got only ${machines.length} ×` : 'Could not buy'} ${describeOffering(reservation)}`,
      reason: shortfall.message,
      cause: shortfall.cause,
      key: id,
    });
  return entries;
}
