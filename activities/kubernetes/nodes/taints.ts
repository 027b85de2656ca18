import type { V1Node, V1Taint } from '@kubernetes/client-node';
import { DRAIN_TAINT } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { Taint } from '../../../model/kubernetes/taint.ts';
import type { KubeClient } from '../api/client.ts';
import { belongsTo, editNode, type NamedNode } from './nodes.ts';

export const hasDrainTaint = ({ taints }: NodeRecord): boolean => taints.some(({ key }) => key === DRAIN_TAINT.key);

export const taintsWithout = ({ spec }: V1Node, key: string): V1Taint[] =>
  (spec?.taints ?? []).filter((taint) => taint.key !== key);

/** Puts the taint on or takes it off. Returns the Node if that changed it. */
export async function setTaint(
  kube: KubeClient,
  target: NamedNode,
  taint: Taint,
  on: boolean,
): Promise<V1Node | undefined> {
  const edited = await editNode(kube, target.nodeName, (node) => {
    const others = taintsWithout(node, taint.key);
    const isOn = others.length < (node.spec?.taints?.length ?? 0);
    if (!belongsTo(target.machineId, node) || isOn === on) return undefined;
    return { spec: { taints: on ? [...others, taint] : others } };
  });
  return edited?.after;
}
