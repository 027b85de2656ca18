/**
 * `neap uninstall`: stops a running Neap, and removes its finalizer and taints from every Node, and its deletion costs
 * from every pod. It ends a migration, and uncordons the nodes that Neap has emptied. It removes no machine.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { destination, pino } from 'pino';
import type { KubeTools } from '../activities/dependencies.ts';
import { ignoring, type KubeClient } from '../activities/kubernetes/api/client.ts';
import { configMapsPath } from '../activities/kubernetes/api/config-maps.ts';
import { releaseNode, describeRelease } from '../activities/kubernetes/nodes/release.ts';
import { setDeletionCost } from '../activities/kubernetes/scale-in.ts';
import { readStatus, writeStatus } from '../activities/kubernetes/status.ts';
import type { Millis } from '../model/text/duration.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { ANNOTATION, STATE_NAME } from '../model/kubernetes/keys.ts';
import { claimedMachine } from '../model/clouds/claimed-machine.ts';
import { nodeRecord } from '../model/kubernetes/node.ts';
import type { Status } from '../model/stored/status.ts';
import { UNINSTALL_LOOK_MS, UNINSTALLED_KEY } from '../model/stored/uninstall.ts';
import { counted } from '../model/text/wording.ts';
import { type ClusterOptions, withCluster } from './cluster.ts';
import { findNamespace } from './namespace.ts';
import { printLines, warn } from './output.ts';

/** Time for a running Neap to notice the uninstall, and to finish the writes that it has begun. */
const STOPPING_MS = 4 * UNINSTALL_LOOK_MS;
const PASS_MS = 2000;
const WRITES_AT_ONCE = 16;
/** A machine that an older status shows as starting has joined by now, or never will. */
const MAX_STATUS_AGE_MS = 15 * 60_000;

export interface UninstallOptions extends ClusterOptions {
  neapNamespace?: string;
  /** For machines that are still starting. */
  wait: Millis;
}

interface Pass {
  /** The ids of the machines that have a Node. */
  joined: string[];
  released: number;
  failures: string[];
}

export function uninstallCommand(options: UninstallOptions): Promise<void> {
  return withCluster(options, async (kube) => {
    const tools = { kube, log: pino({ level: 'warn' }, destination(2)) };
    const namespace = options.neapNamespace ?? (await findNamespace(kube));
    const hasState = namespace !== undefined && (await markUninstalled(kube, namespace));
    if (!hasState && options.neapNamespace !== undefined)
      warn(`namespace ${namespace} has no ConfigMap ${STATE_NAME}, so no running Neap has been told to stop`);
    const [stoppedMs, deadlineMs] = [Date.now() + (hasState ? STOPPING_MS : 0), Date.now() + options.wait];

    const joined = new Set<string>();
    for (; ; await sleep(PASS_MS)) {
      const startMs = Date.now();
      const pass = await releaseAll(tools);
      for (const id of pass.joined) joined.add(id);
      const status = hasState ? await readStatus(kube, namespace) : undefined;
      const starting = stillStarting(status, joined, startMs);
      const settled = pass.released === 0 && starting === 0;
      if (startMs < stoppedMs || (!settled && startMs < deadlineMs)) continue;
      const podFailures = await removeDeletionCosts(kube);
      if (hasState && status) await writeStatus(kube, namespace, { ...status, stopped: 'Neap has been uninstalled' });
      return conclude(pass, starting, podFailures);
    }
  });
}

/** It also ends a migration. Returns false if the state ConfigMap does not exist. */
async function markUninstalled(kube: KubeClient, namespace: string): Promise<boolean> {
  const data = { [UNINSTALLED_KEY]: new Date().toISOString(), migration: null };
  return (await kube.patch(`${configMapsPath(namespace)}/${STATE_NAME}`, { data }).catch(ignoring(404))) !== undefined;
}

/** A failure to update one Node does not stop the others. */
async function releaseAll(tools: KubeTools): Promise<Pass> {
  const pass: Pass = { joined: [], released: 0, failures: [] };
  const release = async (node: V1Node) => {
    const record = nodeRecord(node);
    const [machine, toRemove] = [claimedMachine(record), describeRelease(node)];
    if (machine) pass.joined.push(machine.id);
    if (toRemove.length === 0) return;
    try {
      await releaseNode(tools, record.name);
    } catch (error) {
      return void pass.failures.push(`${record.name}: ${messageOf(error)}`);
    }
    pass.released++;
    printLines([`${record.name}: removed ${toRemove.join(', ')}`]);
    if (machine && record.deleting && record.phase !== 'terminating')
      warn(`${record.name} had been deleted, and machine ${machine.id} may still run; terminate it in the cloud`);
  };
  for await (const { items } of tools.kube.pages<V1Node>('/api/v1/nodes'))
    await pLimit(WRITES_AT_ONCE).map(items, release);
  return pass;
}

/** Once Neap has stopped, one pass is enough. Returns the failures. */
async function removeDeletionCosts(kube: KubeClient): Promise<string[]> {
  const marked: { namespace?: string; name?: string; uid?: string }[] = [];
  // All pages are read first, because a listing expires if it is continued too slowly.
  for await (const { items } of kube.pages<V1Pod>('/api/v1/pods'))
    for (const { metadata: { namespace, name, uid, annotations } = {} } of items)
      if (annotations?.[ANNOTATION.deletionCost] !== undefined) marked.push({ namespace, name, uid });
  const failures: string[] = [];
  await pLimit(WRITES_AT_ONCE).map(marked, (pod) =>
    setDeletionCost(kube, pod).catch((error: unknown) =>
      failures.push(`${pod.namespace}/${pod.name}: ${messageOf(error)}`),
    ),
  );
  if (marked.length > failures.length)
    printLines([`Removed Neap's deletion cost from ${counted(marked.length - failures.length, 'pod')}`]);
  return failures;
}

/** How many machines have yet to join. They will come with the hold taint, which is in their boot data. */
function stillStarting(status: Status | undefined, joined: ReadonlySet<string>, nowMs: number): number {
  if (!status || nowMs > Date.parse(status.updatedAt) + MAX_STATUS_AGE_MS) return 0;
  const notComing = status.nodes.filter(({ name, phase }) => name !== undefined || phase === 'terminating');
  return Math.max(status.machines - new Set([...joined, ...notComing.map(({ machine }) => machine)]).size, 0);
}

function conclude({ failures }: Pass, starting: number, podFailures: readonly string[]): void {
  if (starting > 0)
    warn(
      `${counted(starting, 'machine')} did not join in time; run "neap uninstall" again to remove Neap's taint from any that joins later`,
    );
  const listed = (kind: string, all: readonly string[]) =>
    all.length > 0 ? [`could not change ${counted(all.length, kind)}:`, ...all] : [];
  const lines = [...listed('Node', failures), ...listed('pod', podFailures)];
  if (lines.length > 0) throw new UserError(lines.join('\n'));
  printLines(["No Node has a finalizer or a taint that needs Neap. Neap's machines still run, and are still billed."]);
}
