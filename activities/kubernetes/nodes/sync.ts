import type { V1Node } from '@kubernetes/client-node';
import { hasNodeGroups } from '../../../model/clouds/names.ts';
import { predatesNeap } from '../../../model/clouds/node-groups/adoption.ts';
import type { Config } from '../../../model/config/config.ts';
import type { Millis } from '../../../model/text/duration.ts';
import { needsFinalizer } from '../../../model/kubernetes/finalizer.ts';
import { LABEL, NODE_FINALIZER } from '../../../model/kubernetes/keys.ts';
import { hasStarted, interruptionOf, type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { isForeignId } from '../../../model/migration/foreign-machine.ts';
import { foreignMachineOf, isEmptied } from '../../../model/migration/old-nodes.ts';
import type { KubeTools } from '../../dependencies.ts';
import { ignoring } from '../api/client.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { type EventText, recordNodeEvent } from '../events.ts';
import { moveHold } from './hold.ts';
import { findNode, isNewNode, type KnownNodeTarget, nodePath, type NodeTarget } from './nodes.ts';
import { readAwaited } from './readiness.ts';
import { reattachOn } from '../drain/reattachment.ts';
import { hasDrainTaint } from './taints.ts';
import { type NodeMarks, nodeMarksOf } from '../../../model/stored/node-marks.ts';
import { readState } from '../state.ts';
import { hasHooksLeft, hookWaitOf } from '../../../model/stored/hooks.ts';
import { answering, updateHooks } from '../hooks/annotations.ts';
import { holdForHooks } from '../hooks/before-use.ts';
import { patchFor, type WantedMarks } from './patch.ts';

/** How a workflow wants its Node to be. */
export interface NodeSync extends KnownNodeTarget, WantedMarks {
  search: boolean;
  /** If the workflow does not know, the Node's own record of its phase is believed. */
  started?: boolean;
  /** Remove the hold taint, which the dispatcher should have done by now. */
  release: boolean;
  /** The names of the hooks that signals have answered. */
  answers?: string[];
  events: EventText[];
}

export interface NodeView extends NodeMarks {
  name: string;
  uid: string;
  ready: boolean;
  started: boolean;
  held: boolean;
  awaited?: string;
  /** Present while it has `before-use` hooks left. `untilMs` is the first deadline, once they have been asked. */
  useHooks?: { untilMs?: number };
  protectedBy?: string;
  paused: boolean;
  noDrainBeforeMs: number;
  /** The text of the cloud's interruption notice, if it is about to take the machine. */
  interruption?: string;
  /** It has been deleted, and a finalizer keeps it. */
  deleting?: boolean;
  /** In a node group: it is not the Node that the workflow knew, and was not treated as leaving. */
  isNew?: true;
  /** For a foreign node, or one of a node group: the profile whose policy applies to it. */
  profile?: string;
}

/** The settings that a node workflow goes by. They come with every read, so that a change reaches old nodes. */
export interface NodePolicy {
  registrationTimeout: Millis;
  steeringTimeout: Millis;
  drainTimeout: Millis;
  drainRetryAfter: Millis;
}

export async function syncNode(
  tools: KubeTools,
  config: Config,
  asked: NodeSync,
): Promise<{ node?: NodeView; policy: NodePolicy }> {
  const policy = {
    registrationTimeout: config.launch.registrationTimeout,
    steeringTimeout: config.steering.timeout,
    drainTimeout: config.drain.timeout,
    drainRetryAfter: config.drain.retryAfter,
  };

  // A drain that the pause of evictions has rolled back did not fail, so it may start again as soon as that ends.
  const isExcused = asked.gaveUp && (await readState(tools.kube, config.namespace)).evictionPause;
  const wanted = isExcused ? { ...asked, gaveUp: undefined } : asked;
  if (wanted.answers) await writeAnswers(tools, wanted, wanted.answers);
  const what = `the Node of ${wanted.machine.id}`;
  const sync = () =>
    isForeignId(wanted.machine.id) ? syncForeignOnce(tools, config, wanted) : syncOnce(tools, config, wanted);
  return { policy, node: await retryOnConflict<NodeView | undefined>(what, sync) };
}

async function writeAnswers(tools: KubeTools, target: NodeTarget, names: readonly string[]): Promise<void> {
  const found = await findNode(tools.kube, target, { search: false });
  if (found) await updateHooks(tools, nodeRecord(found), (node) => answering(node, names));
}

/**
 * A foreign Node gets no finalizer, and has a phase only while it is drained. Its deletion and the cloud's notices are
 * for its owner to act on, so one that is being deleted counts as gone.
 */
async function syncForeignOnce(
  tools: KubeTools,
  config: Config,
  wanted: NodeSync,
): Promise<NodeView | undefined | 'conflict'> {
  const found = await findNode(tools.kube, wanted, { search: false });
  if (!found) return undefined;
  const leaving = found.metadata?.deletionTimestamp ? undefined : wanted.leaving;
  if (!leaving && hasDrainTaint(nodeRecord(found))) await reattachOn(tools, nodeRecord(found).name);
  const state = { ...wanted, leaving, cause: leaving && wanted.cause };
  const emptied = isEmptied({ ...nodeRecord(found), phase: undefined });
  const patch = patchFor(found, state, leaving ?? null, { tainted: leaving !== undefined, emptied });
  const view = await write(tools, found, patch, wanted.events);
  if (view === 'conflict') return view;
  const { profile } = foreignMachineOf(nodeRecord(found), config.profiles);
  return view.deleting ? undefined : { ...view, started: true, interruption: undefined, profile };
}

async function syncOnce(tools: KubeTools, config: Config, asked: NodeSync): Promise<NodeView | undefined | 'conflict'> {
  const read = await findNode(tools.kube, asked, { search: asked.search });
  if (!read) return undefined;
  const isNew = isNewNode(config, asked, read);
  const wanted = isNew ? { ...asked, leaving: undefined, cause: undefined, gaveUp: undefined, started: false } : asked;
  const { found, ...start } = await advanceStart(tools, config, wanted, read);
  if (!found) return 'conflict';
  const before = nodeRecord(found);

  // The dispatcher may have begun to drain an interrupted node before its workflow heard of the notice.
  const tainted = wanted.leaving !== undefined || (hasDrainTaint(before) && interruptionOf(before) !== undefined);
  if (!tainted && hasDrainTaint(before)) await reattachOn(tools, before.name);

  const phase = wanted.leaving ?? (start.started ? 'ready' : 'initializing');
  const patch = patchFor(found, wanted, phase, {
    draining: tainted,
    tainted: tainted || isTaintedForDeletion(before, wanted),
    finalizers: needsFinalizer({ ...before, phase }, config.cloud) ? withFinalizer(found) : undefined,
    lostProfile: lostProfileOf(before, wanted, config),
  });
  const view = await write(tools, found, patch, wanted.events);
  // A node group can move to another profile while its machines run.
  const profile = hasNodeGroups(config.cloud) ? before.labels[LABEL.profile] : undefined;
  return view === 'conflict' ? view : { ...view, ...start, profile, ...(isNew && { isNew }) };
}

/** Says whether the node has become usable, after moving its hold and its hooks on. `found` is absent on a conflict. */
async function advanceStart(
  tools: KubeTools,
  config: Config,
  wanted: NodeSync,
  read: V1Node,
): Promise<{ found: V1Node | undefined } & Pick<NodeView, 'started' | 'awaited' | 'useHooks'>> {
  const node = nodeRecord(read);
  const isNew = !(wanted.started ?? (hasStarted(node) || predatesNeap(node, config, Date.now())));
  const awaited = isNew ? await readAwaited(tools.kube, config, node) : undefined;
  if (!isNew || !hasHooksLeft(config, node, 'before-use')) {
    const found = wanted.release && node.hold ? await moveHold(tools.kube, read, undefined) : read;
    return { found, started: awaited === undefined, awaited };
  }
  if (wanted.leaving) return { found: read, started: false, awaited };
  const found = await holdForHooks(tools, config, read, () => awaited === undefined);
  const wait = found && hookWaitOf(nodeRecord(found), 'before-use');
  const waitingFor = awaited ?? wait?.waitingFor;
  if (waitingFor === undefined) return { found, started: true };
  return { found, started: false, awaited: waitingFor, useHooks: { untilMs: wait?.untilMs } };
}

async function write(
  tools: KubeTools,
  found: V1Node,
  patch: object | undefined,
  events: readonly EventText[],
): Promise<Omit<NodeView, 'started'> | 'conflict'> {
  const path = nodePath(found.metadata?.name ?? '');
  const written = patch ? await tools.kube.patch<V1Node>(path, patch).catch(ignoring(404, 409)) : found;
  if (!written) return 'conflict';

  const after = nodeRecord(written);
  for (const event of events) await recordNodeEvent(tools, after, event);
  const { name, uid, ready, protectedBy, paused, noDrainBeforeMs, deleting } = after;
  const [held, interruption] = [after.hold !== undefined, interruptionOf(after)];
  return {
    name,
    uid,
    ready,
    held,
    protectedBy,
    paused,
    noDrainBeforeMs,
    interruption,
    deleting,
    ...nodeMarksOf(written.metadata),
  };
}

/** A deleted Node that has to wait for one of its pods takes no new ones, or it might wait for ever. */
const isTaintedForDeletion = ({ deleting, protectedBy, paused }: NodeRecord, { wishes }: NodeSync): boolean =>
  deleting && !(wishes.protect ?? protectedBy !== undefined) && !(wishes.pause ?? paused);

/** The dispatcher knows a Node as Neap's by this label, so without it a spot notice would wake no workflow. */
const lostProfileOf = ({ labels }: NodeRecord, { machine, started }: NodeSync, { cloud }: Config) =>
  started && !(LABEL.profile in labels) && !hasNodeGroups(cloud) ? machine.profile : undefined;

const withFinalizer = ({ metadata }: V1Node) => [...(metadata?.finalizers ?? []), NODE_FINALIZER];
