import type { V1Node } from '@kubernetes/client-node';
import type { Config } from '../../../model/config/config.ts';
import { type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { configuredHooks } from '../../../model/stored/hooks.ts';
import type { KubeTools } from '../../dependencies.ts';
import { moveHold } from '../nodes/hold.ts';
import { nextChange, updateHooks } from './annotations.ts';

/**
 * One step for a new node that has `before-use` hooks left. It is cordoned, which lets DaemonSets in and keeps other
 * pods out, and its hooks are asked once it is usable in every other way. Undefined on a conflict.
 */
export async function holdForHooks(
  tools: KubeTools,
  config: Config,
  found: V1Node,
  mayAsk: (node: NodeRecord) => boolean,
): Promise<V1Node | undefined> {
  const { hold, cordoned } = nodeRecord(found);
  const held = hold === 'cordoned' || (cordoned && !hold) ? found : await moveHold(tools.kube, found, 'cordoned');
  if (!held) return undefined;
  const changeOf = (node: NodeRecord) =>
    nextChange(node, 'before-use', mayAsk(node) ? configuredHooks(config, node, 'before-use') : []);
  return (await updateHooks(tools, nodeRecord(held), changeOf)) ?? held;
}
