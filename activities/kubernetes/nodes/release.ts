/**
 * For `neap uninstall`: removes from a Node Neap's finalizer, its taints and their annotations, its cordon, and its
 * exclusion from load balancers.
 */
import type { V1Node } from '@kubernetes/client-node';
import { otherFinalizers } from '../../../model/kubernetes/finalizer.ts';
import {
  ANNOTATION,
  DELETION_CANDIDATE_TAINT,
  DRAIN_TAINT,
  HOLD_TAINT,
  HOT_TAINT,
  JOB_TAINT_KEY,
  LABEL,
  MIGRATION_TAINT,
  NODE_FINALIZER,
  USED_TAINT,
  ZONE_TAINT,
} from '../../../model/kubernetes/keys.ts';
import { nodeRecord, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { isForeign } from '../../../model/migration/old-nodes.ts';
import type { KubeTools } from '../../dependencies.ts';
import { ignoring } from '../api/client.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { WAIT_ANNOTATIONS } from './foreign-nodes.ts';
import { moveHold } from './hold.ts';
import { nodePath } from './nodes.ts';
import { reattachOn } from '../drain/reattachment.ts';
import { hasDrainTaint } from './taints.ts';
import { OUR_EXCLUSION } from './patch.ts';

/** A dedicated node's taint is not removed: it is only `PreferNoSchedule`, and nothing would put it back. */
const TAINTS: readonly string[] = [
  DELETION_CANDIDATE_TAINT.key,
  DRAIN_TAINT.key,
  HOLD_TAINT.key,
  HOT_TAINT.key,
  JOB_TAINT_KEY,
  MIGRATION_TAINT.key,
  USED_TAINT.key,
  ZONE_TAINT.key,
];

/** These say what Neap is about to do with the node. A later install must decide that anew. */
const ANNOTATIONS = [ANNOTATION.awaitingJobs, ANNOTATION.deletionCandidate];

/** A node that Neap did not buy is left with no trace of a migration or a drain. */
const OF_FOREIGN_NODES = [ANNOTATION.phase, ANNOTATION.leaving, ANNOTATION.emptied, ...WAIT_ANNOTATIONS];

const annotationsOn = (node: V1Node) =>
  [...ANNOTATIONS, ...(isForeign(nodeRecord(node)) ? OF_FOREIGN_NODES : [])].filter(
    (key) => node.metadata?.annotations?.[key] !== undefined,
  );

const hasCordonOfEmptied = ({ cordoned, emptied }: NodeRecord) => cordoned && emptied === 'cordoned';

const isExcluded = ({ metadata }: V1Node) => metadata?.labels?.[LABEL.excludeFromLoadBalancers] === OUR_EXCLUSION;

/** What `releaseNode` would take off, in words. */
export function describeRelease(node: V1Node): string[] {
  const record = nodeRecord(node);
  const { hasFinalizer, hold } = record;
  return [
    ...(hasFinalizer ? [`finalizer ${NODE_FINALIZER}`] : []),
    ...(node.spec?.taints ?? []).filter(({ key }) => TAINTS.includes(key)).map(({ key }) => `taint ${key}`),
    ...annotationsOn(node).map((key) => `annotation ${key}`),
    ...(hold === 'cordoned' || hasCordonOfEmptied(record) ? ['cordon'] : []),
    ...(isExcluded(node) ? ['exclusion from load balancers'] : []),
  ];
}

export async function releaseNode(tools: KubeTools, name: string): Promise<void> {
  const { kube } = tools;
  await retryOnConflict(`node ${name}`, async () => {
    let node = await kube.get<V1Node>(nodePath(name));
    if (!node) return 'done';
    if (hasDrainTaint(nodeRecord(node))) await reattachOn(tools, name);
    if (nodeRecord(node).hold) node = await moveHold(kube, node, undefined);
    if (!node) return 'conflict';
    const patch = {
      metadata: {
        resourceVersion: node.metadata?.resourceVersion,
        finalizers: otherFinalizers(node.metadata?.finalizers),
        annotations: Object.fromEntries(annotationsOn(node).map((key) => [key, null])),
        labels: { [LABEL.excludeFromLoadBalancers]: isExcluded(node) ? null : undefined },
      },
      spec: {
        taints: (node.spec?.taints ?? []).filter(({ key }) => !TAINTS.includes(key)),
        unschedulable: hasCordonOfEmptied(nodeRecord(node)) ? null : undefined,
      },
    };
    return (await kube.patch(nodePath(name), patch).catch(ignoring(404, 409))) ? 'done' : 'conflict';
  });
}
