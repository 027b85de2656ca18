import type { V1Node } from '@kubernetes/client-node';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { Pool } from '../../model/clouds/pool-provider.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';

/** The name of a Ready Node of the pool whose machine the cloud does not list. It shows that the list is incomplete. */
export async function unlistedNode(kube: KubeClient, { name, machines }: Pool): Promise<string | undefined> {
  const listed = new Set(machines.map(({ id }) => id));
  for await (const { items } of kube.pages<V1Node>('/api/v1/nodes', { labelSelector: `${LABEL.pool}=${name}` })) {
    const unlisted = items.filter(({ spec }) => !listed.has(machineIdOf(spec?.providerID) ?? ''));
    const found = unlisted.map(nodeRecord).find(({ ready }) => ready);
    if (found) return found.name;
  }
  return undefined;
}
