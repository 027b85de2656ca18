import type { V1Node, V1NodeSpec } from '@kubernetes/client-node';
import type { Millis } from '../../../model/text/duration.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { hasNodeGroups } from '../../../model/clouds/names.ts';
import type { Config } from '../../../model/config/config.ts';
import { nodeRecord, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { foreignIdOf, isForeignId } from '../../../model/migration/foreign-machine.ts';
import { ignoring, type KubeClient } from '../api/client.ts';
import { podsOn } from '../pods.ts';
import { retryOnConflict } from '../api/conflicts.ts';

export interface NodeTarget {
  machine: MachineRef;
  /** Only a hint: names are reused, and a Node is known by its provider id. */
  nodeName?: string;
}

export interface KnownNodeTarget extends NodeTarget {
  /** Of the last Node that the workflow knew. If it is empty, any Node is a new one. */
  knownUid?: string;
}

/** In a node group, it may be that of a new machine which has taken the provider id. */
export const isNewNode = ({ cloud }: Config, { knownUid }: KnownNodeTarget, node: V1Node): boolean =>
  hasNodeGroups(cloud) && knownUid !== undefined && knownUid !== node.metadata?.uid;

export interface NamedNode {
  machineId: string;
  nodeName: string;
}

export const nodePath = (name: string): string => `/api/v1/nodes/${encodeURIComponent(name)}`;

export const belongsTo = (machineId: string, node: V1Node | undefined): boolean =>
  machineId === (isForeignId(machineId) ? foreignIdOf(node?.metadata?.uid ?? '') : machineIdOf(node?.spec?.providerID));

/** Names are reused, so the Node counts only if it is the machine's. */
export async function nodeOf(kube: KubeClient, { machineId, nodeName }: NamedNode): Promise<V1Node | undefined> {
  const node = await kube.get<V1Node>(nodePath(nodeName));
  return belongsTo(machineId, node) ? node : undefined;
}

/** The machine's Node. Nodes cannot be selected by provider id, so `search` goes through them all if the name fails. */
export async function findNode(
  kube: KubeClient,
  { machine, nodeName }: NodeTarget,
  { search }: { search: boolean },
): Promise<V1Node | undefined> {
  const isIt = (node: V1Node | undefined) => belongsTo(machine.id, node);
  const named =
    nodeName && /^[a-z0-9][-.a-z0-9]*$/.test(nodeName) ? await kube.get<V1Node>(nodePath(nodeName)) : undefined;
  if (isIt(named)) return named;
  if (!search) return undefined;
  for await (const page of kube.pages<V1Node>('/api/v1/nodes')) {
    const found = page.items.find(isIt);
    if (found) return found;
  }
  return undefined;
}

export async function listNodes(kube: KubeClient): Promise<NodeRecord[]> {
  const nodes: NodeRecord[] = [];
  for await (const page of kube.pages<V1Node>('/api/v1/nodes')) nodes.push(...page.items.map(nodeRecord));
  return nodes;
}

interface NodePatch {
  metadata?: { annotations?: Record<string, string | null | undefined>; finalizers?: string[] };
  spec?: V1NodeSpec;
}

/**
 * Applies the patch that `edit` makes for the live Node, unless that has changed meanwhile, and then tries again.
 * Undefined if there is no such Node, or no patch.
 */
export function editNode(
  kube: KubeClient,
  name: string,
  edit: (node: V1Node) => NodePatch | undefined,
): Promise<{ before: V1Node; after: V1Node } | undefined> {
  return retryOnConflict(`node ${name}`, async () => {
    const before = await kube.get<V1Node>(nodePath(name));
    const patch = before && edit(before);
    if (!patch) return undefined;
    const metadata = { ...patch.metadata, resourceVersion: before.metadata?.resourceVersion };
    const after = await kube.patch<V1Node>(nodePath(name), { ...patch, metadata }).catch(ignoring(404, 409));
    return after ? { before, after } : 'conflict';
  });
}

/** The longest grace period among the pods that are bound to the name, in milliseconds. Null if there is no such pod. */
export async function longestGraceOn(kube: KubeClient, nodeName: string): Promise<Millis | null> {
  const seconds = (await podsOn(kube, nodeName)).map(({ metadata, spec }) =>
    Math.max(spec?.terminationGracePeriodSeconds ?? 0, metadata?.deletionGracePeriodSeconds ?? 0),
  );
  return seconds.length > 0 ? 1000 * Math.max(...seconds) : null;
}
