import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import type { Machine } from '../model/clouds/provider.ts';
import { isAtTarget } from '../model/clouds/pool-provider.ts';
import type { Config } from '../model/config/config.ts';
import { isLeftToOthers, needsFinalizer } from '../model/kubernetes/finalizer.ts';
import { TAG } from '../model/kubernetes/keys.ts';
import { machineIdOf } from '../model/clouds/machine-id.ts';
import { machineRef, type MachineRef } from '../model/clouds/machine-ref.ts';
import { claimedMachine } from '../model/clouds/claimed-machine.ts';
import type { NodeRecord } from '../model/kubernetes/node.ts';
import { counted, someOf } from '../model/text/wording.ts';
import { launchWorkflowId, nodeWorkflowId, poolWorkflowId } from '../model/messages/names.ts';
import type { Dependencies } from './dependencies.ts';
import { recordStateEvent } from './kubernetes/events.ts';
import { hasDrainTaint } from './kubernetes/nodes/taints.ts';
import { groupsInDoubt } from './node-groups/sizes.ts';
import { mustBeLeftAlone } from './unknown-machine.ts';
import { hasEndedMark } from '../model/stored/node-marks.ts';
import { listNodes } from './kubernetes/nodes/nodes.ts';

/** Keeps one pass within Temporal's limits on children and signals. The next pass takes the rest. */
const MAX_PER_PASS = 500;

export interface SweepListing {
  /** Machines and Nodes of ours that have no workflow. */
  strays: MachineRef[];
  /** Machines that have a workflow, and that the cloud does not list as running. */
  doubted: string[];
  /**
   * Machines whose Node is missing, not ready, tainted by Neap, deleted, without its finalizer or past the end of a
   * pause or protection. Their workflows may not have noticed.
   */
  unsettled: { machineId: string; nodeName?: string }[];
  /** Pools that have no workflow, are empty, or do not have the machines that they should. */
  pools: string[];
  launching: boolean;
  warning?: string;
}

const isUnsettled = (node: NodeRecord | undefined, cloud: Config['cloud']) =>
  node?.phase !== 'ready' ||
  node.hold !== undefined ||
  hasDrainTaint(node) ||
  node.deleting ||
  hasEndedMark(node, Date.now()) ||
  needsFinalizer(node, cloud);

const wasLaunchedHere = async (temporal: Client, { launchId }: Machine): Promise<boolean> =>
  launchId !== '' &&
  temporal.workflow
    .getHandle(launchWorkflowId(launchId))
    .describe()
    .then(Boolean, (error: unknown) => {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    });

/**
 * Compares the cloud's machines, the Nodes and the running workflows. Any listing may lag, which is harmless: the
 * result only makes workflows check again.
 */
export async function listForSweep({ cloud, kube, temporal, config, log }: Dependencies): Promise<SweepListing> {
  const open = new Set<string>();
  const query = "ExecutionStatus = 'Running' AND WorkflowType IN ('node', 'launch', 'pool')";
  for await (const { workflowId } of temporal.workflow.list({ query })) open.add(workflowId);
  const pools = cloud.sells === 'pools' ? await cloud.api.pools() : undefined;
  const running = (pools?.flatMap(({ machines }) => machines) ?? (await cloud.list())).filter(
    ({ state }) => state === 'running',
  );
  const nodes = await listNodes(kube);

  const runningIds = new Set(running.map(({ id }) => id));
  const nodeOf = new Map(nodes.map((node) => [machineIdOf(node.providerId), node]));
  const idsAfter = (prefix: string) =>
    [...open].filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
  const launching = idsAfter(launchWorkflowId('')).length > 0;
  // A pool's machine does not name its launch.
  const awaited = ({ pool, launchId, launchedAtMs }: Machine) =>
    pool ? launching && Date.now() < launchedAtMs + config().launch.cloudLag : open.has(launchWorkflowId(launchId));
  const unmanaged = running.filter((machine) => !open.has(nodeWorkflowId(machine.id)) && !awaited(machine));

  const inDoubt = new Set<string | undefined>(
    await groupsInDoubt({ config, kube }, pools ?? [], (id) => nodeOf.has(id)),
  );
  // A machine that carries only the cluster's name may be serving another cluster of that name.
  const isProven = async (machine: Machine) =>
    ((machine.clusterUid ?? machine.pool) !== undefined && !inDoubt.has(machine.pool)) ||
    nodeOf.has(machine.id) ||
    wasLaunchedHere(temporal, machine);
  const proven = await pLimit(8).map(unmanaged, isProven);
  const strays = unmanaged.filter((_machine, index) => proven[index]).map(machineRef);
  const unproven = unmanaged.filter((_machine, index) => !proven[index]).map(({ id }) => id);
  const doubt =
    inDoubt.size > 0
      ? 'in an enabled node group that Neap did not fill, and none of whose machines has a Node here'
      : `tagged with this cluster's name, but with no ${TAG.clusterUid} tag, no Node here and no launch in this fleet`;
  const warning =
    unproven.length > 0
      ? `Leaving ${counted(unproven.length, 'machine')} alone (${someOf(unproven)}): ${doubt}. If no other cluster uses such a machine, terminate it by hand.`
      : undefined;
  if (warning) {
    log.error({ event: 'UnclaimedMachines' }, warning);
    await recordStateEvent({ kube, log }, config().namespace, {
      type: 'Warning',
      reason: 'UnclaimedMachines',
      message: warning,
    });
  }

  for (const node of nodes) {
    const machine = isLeftToOthers(node) ? undefined : claimedMachine(node);
    if (!machine || runningIds.has(machine.id) || open.has(nodeWorkflowId(machine.id))) continue;
    if (strays.length < MAX_PER_PASS && !mustBeLeftAlone(node, machine, await cloud.look(machine), Date.now()))
      strays.push(machine);
  }

  return {
    strays: strays.slice(0, MAX_PER_PASS),
    doubted: idsAfter(nodeWorkflowId(''))
      .filter((id) => !runningIds.has(id))
      .slice(0, MAX_PER_PASS),
    unsettled: running
      .filter(({ id }) => open.has(nodeWorkflowId(id)) && isUnsettled(nodeOf.get(id), config().cloud))
      .map(({ id }) => ({ machineId: id, nodeName: nodeOf.get(id)?.name }))
      .slice(0, MAX_PER_PASS),
    pools: (pools ?? [])
      .filter((pool) => {
        const { name, target, group, failure } = pool;
        return group
          ? !inDoubt.has(name) && (!isAtTarget(pool) || failure !== undefined)
          : !open.has(poolWorkflowId(name)) || target === 0 || !isAtTarget(pool);
      })
      .map(({ name }) => name),
    launching,
    warning,
  };
}
