/**
 * `pause`, `resume`, `protect`, `unprotect` and `drain`: signal the workflow, wait until it has acted, and print the
 * result.
 */
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { machineIdOf } from '../model/clouds/machine-id.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { fleetStatusQuery } from '../model/messages/fleet.ts';
import { type DrainOverrides, type NodeStatus, nodeStatusQuery } from '../model/messages/node.ts';
import { FLEET_ID, nodeWorkflowId } from '../model/messages/names.ts';
import { describeRemoval } from '../model/clouds/node-owners.ts';
import { type NodeRecord, nodeRecord } from '../model/kubernetes/node.ts';
import { foreignNodeStartOptions } from '../model/messages/migration.ts';
import { foreignMachineOf, isForeign, reasonNotToEmpty } from '../model/migration/old-nodes.ts';
import type { ClusterOptions } from './cluster.ts';
import { printJson, printLines, warn } from './output.ts';
import { confirm, type Outcome, type TemporalOptions, withTemporal } from './temporal.ts';
import { describeMark, type Mark, type MarkRequest } from '../model/stored/mark.ts';
import { formatDuration, type Millis } from '../model/text/duration.ts';

/** Each is also the name of its signal. */
export type Action = 'pause' | 'resume' | 'protect' | 'unprotect' | 'drain';

export interface OperateOptions extends ClusterOptions, TemporalOptions {
  output: 'text' | 'json';
  force?: boolean;
  deleteEmptydirData?: boolean;
  evictions?: boolean;
  for?: Millis;
  reason?: string;
}

export async function operate(action: Action, node: string | undefined, options: OperateOptions): Promise<void> {
  if (options.evictions && node !== undefined)
    throw new UserError(`--evictions is for the whole fleet; for one node, run: neap ${action} ${node}`);
  if (node === undefined && (options.kubeconfig ?? options.context) !== undefined)
    warn('--kubeconfig and --context only find a node; the Temporal address and namespace choose the fleet');
  const { machineId, foreignNode }: Target = node === undefined ? {} : await targetOf(node, options);
  const signal = options.evictions ? `${action}Evictions` : action;
  const { workflowId, ...outcome } = await withTemporal(options, async (temporal) => {
    const id = node === undefined ? FLEET_ID : machineId && nodeWorkflowId(machineId);
    // A machine of Neap's has a workflow even if its Node has lost its labels.
    if (id && (await send(temporal, id, signal, payloadOf(options)))) {
      const ask = () =>
        node === undefined ? fleetOutcome(temporal, action, options) : nodeOutcome(temporal, id, action, options);
      return { workflowId: id, ...(await confirm(temporal, ask)) };
    }
    const foreign = await foreignNode?.();
    if (foreign) return operateForeign(temporal, foreign, action, options);
    const cause = node === undefined ? 'Neap has not been started' : "the machine is gone or is not one of Neap's";
    throw new UserError(
      `Temporal namespace "${temporal.options.namespace}" has no running workflow ${id}: ${cause}, or TEMPORAL_NAMESPACE names the wrong namespace`,
    );
  });
  if (options.output === 'json') printJson({ workflowId, ...outcome });
  else printLines([`${node ?? 'fleet'}: ${outcome.message}`]);
  process.exitCode = outcome.done ? 0 : 1;
}

interface Target {
  machineId?: string;
  /** The Node, if it is not labelled as one of Neap's. */
  foreignNode?: () => Promise<NodeRecord | undefined>;
}

async function targetOf(written: string, options: OperateOptions): Promise<Target> {
  const name = written.replace(/^nodes?\//, '');
  const read = async () => {
    const { nodeNamed, withCluster } = await import('./cluster.ts');
    return nodeRecord(await withCluster(options, (kube) => nodeNamed(kube, name)));
  };
  const ifForeign = (node: NodeRecord) => (isForeign(node) ? node : undefined);
  // An EC2 instance id, an Azure scale set instance, or the end of an OCID. Other machines have their Node's name, and
  // some foreign Nodes have their machine's id as their name.
  if (/^(i-[0-9a-f]+|[-a-z0-9]+_\d+|[a-z0-9]{60})$/.test(name))
    return { machineId: name, foreignNode: () => read().then(ifForeign, () => undefined) };
  if (!/^[a-z0-9][-.a-z0-9]*$/.test(name))
    throw new UserError(`"${written}" is neither a Node's name nor a machine's id`);

  const node = await read();
  const machineId = machineIdOf(node.providerId);
  if (machineId === undefined && !isForeign(node)) throw new UserError(`${name} is not one of Neap's nodes`);
  return { machineId, foreignNode: () => Promise.resolve(ifForeign(node)) };
}

/** A node that Neap did not buy has a workflow only while there is something to do. */
async function operateForeign(temporal: Client, node: NodeRecord, action: Action, options: OperateOptions) {
  const refusal = reasonNotToEmpty(node);
  if (refusal) throw new UserError(`Neap does not empty ${node.name}: ${refusal}`);
  const start = foreignNodeStartOptions(foreignMachineOf(node, []), node.name);
  const { workflowId } = start;
  await temporal.workflow
    .signalWithStart('foreignNode', { ...start, signal: action, signalArgs: payloadOf(options) })
    .catch((error: unknown) => {
      throw new UserError(`cannot signal ${workflowId}: ${messageOf(error)}`);
    });
  const outcome = await confirm(temporal, () => nodeOutcome(temporal, workflowId, action, options));
  if (action !== 'drain' || !outcome.done) return { workflowId, ...outcome };
  const message = `${outcome.message}. The node is left cordoned and empty. ${describeRemoval(node)}`;
  return { workflowId, ...outcome, message };
}

type Payload = (DrainOverrides | MarkRequest)[];

function payloadOf({ force, deleteEmptydirData, for: duration, reason }: OperateOptions): Payload {
  if (force ?? deleteEmptydirData) return [{ force, deleteEmptyDirData: deleteEmptydirData }];
  if (duration === undefined) return reason ? [{ reason }] : [];
  return [{ for: formatDuration(duration), reason }];
}

/** Returns whether the workflow was running. */
async function send(temporal: Client, workflowId: string, signal: string, payload: Payload): Promise<boolean> {
  try {
    await temporal.workflow.getHandle(workflowId).signal(signal, ...payload);
    return true;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw new UserError(`cannot signal ${workflowId}: ${messageOf(error)}`);
  }
}

async function fleetOutcome(temporal: Client, action: Action, options: OperateOptions): Promise<Outcome | undefined> {
  const { paused, mirrored, mark, evictions } = await temporal.workflow.getHandle(FLEET_ID).query(fleetStatusQuery);
  const asked = options.evictions ? evictions : { paused, mirrored, mark };
  if (!asked?.mirrored) return undefined;
  const message = [
    paused ? `paused${describeMark(mark)}` : 'running',
    ...(evictions?.paused ? [`evictions are paused${describeMark(evictions.mark)}`] : []),
    ...(action === 'resume' && evictions?.paused ? ['to resume them, run: neap resume --evictions'] : []),
  ].join('; ');
  return {
    done: asked.paused === (action === 'pause'),
    message: message + (asked.paused ? noteOnEnd(asked.mark, options) : ''),
    status: { paused, pause: mark, evictionsPaused: evictions?.paused ?? false, evictionPause: evictions?.mark },
  };
}

const noteOnEnd = (mark: Mark | undefined, options: OperateOptions) =>
  options.for !== undefined && mark?.untilMs === undefined
    ? '; --for has no effect, since one with no end is in force'
    : '';

async function nodeOutcome(
  temporal: Client,
  workflowId: string,
  action: Action,
  options: OperateOptions,
): Promise<Outcome | undefined> {
  const status = await temporal.workflow.getHandle(workflowId).query(nodeStatusQuery);
  if (status.phase === 'terminating' || status.phase === 'gone') {
    const done = action !== 'protect' && action !== 'pause';
    return { done, message: `${done ? '' : 'too late: '}the machine is ${status.phase}`, status };
  }
  return status.caughtUp ? { ...outcomeOf(action, status, options), status } : undefined;
}

function outcomeOf(
  action: Action,
  { phase, paused, pause, protectedBy, protection, lastRefusal, emptied, waitingFor }: NodeStatus,
  options: OperateOptions,
): Outcome {
  const details = (mark: Mark | undefined) => describeMark(mark) + noteOnEnd(mark, options);
  switch (action) {
    case 'pause':
    case 'resume':
      return { done: paused === (action === 'pause'), message: paused ? `paused${details(pause)}` : 'not paused' };
    case 'protect':
    case 'unprotect':
      return {
        done: (protectedBy !== undefined) === (action === 'protect'),
        message: protectedBy ? `protected by ${protectedBy}${details(protection)}` : 'not protected',
      };
    case 'drain':
      return lastRefusal
        ? { done: false, message: lastRefusal }
        : { done: true, message: emptied ? 'emptied' : `${phase}, waiting for ${waitingFor}` };
  }
}
