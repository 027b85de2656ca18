import { upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { MachineRef } from '../../model/clouds/machine-ref.ts';
import type { NodePhase } from '../../model/kubernetes/node.ts';
import { SEARCH_ATTRIBUTE } from '../../model/messages/names.ts';

/** Keeps the search attributes up to date, by which Temporal's list finds the node's workflow. */
export function indexNode(
  { profile, instanceType, zone, capacityType }: MachineRef,
  { nodeName = '', phase, isProtected }: { nodeName?: string; phase: NodePhase; isProtected: boolean },
): void {
  const known = workflowInfo().typedSearchAttributes;
  const changed = [
    { key: SEARCH_ATTRIBUTE.node, value: nodeName },
    { key: SEARCH_ATTRIBUTE.phase, value: phase },
    { key: SEARCH_ATTRIBUTE.profile, value: profile },
    { key: SEARCH_ATTRIBUTE.instanceType, value: instanceType },
    { key: SEARCH_ATTRIBUTE.zone, value: zone },
    { key: SEARCH_ATTRIBUTE.capacityType, value: capacityType },
  ].filter(({ key, value }) => value !== '' && known.get(key) !== value);
  const protection = { key: SEARCH_ATTRIBUTE.protected, value: isProtected };
  if (changed.length > 0 || known.get(protection.key) !== protection.value)
    upsertSearchAttributes([...changed, protection]);
}
