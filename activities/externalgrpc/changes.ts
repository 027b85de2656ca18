/** The calls that change a node group. Each is a delta with no token, so one that may have arrived is never `retry`. */
import { status } from '@grpc/grpc-js';
import type { V1Node } from '@kubernetes/client-node';
import { RPC, type WireNode } from '../../model/clouds/externalgrpc/protocol.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { GroupMachine, NodeGroup, NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import type { PoolCall } from '../../model/clouds/pool-provider.ts';
import type { Method, Sparse } from '../../model/grpc/message.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { GrpcError, isAnswer } from '../grpc/channel.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { CHANGED, DONE, refused, retry } from '../pools/outcomes.ts';
import type { GroupReader } from './groups.ts';
import type { ProviderServer } from './server.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

/** Some servers answer only once the machines exist, and stop half way when the deadline passes. */
const LEAST_TIMEOUT = 2 * MINUTE_MS;

/** With these the server, or a proxy before it, has turned the call away. */
const TURNED_AWAY = [status.UNIMPLEMENTED, status.UNAUTHENTICATED, status.PERMISSION_DENIED];

/** Cluster Autoscaler puts it on the Node that it makes up for a machine which has none. */
const FAKE_NODE_REASON = 'k8s.io/cluster-autoscaler/fake-node-reason';

function outcomeOf(error: unknown): PoolCall {
  const message = messageOf(error);
  // The certificates could not be read, so nothing was sent.
  if (error instanceof UserError) return retry(message);
  if (error instanceof GrpcError && TURNED_AWAY.includes(error.code)) return refused('configuration', message);
  if (!isAnswer(error)) return { kind: 'unknown', message };
  // A provider that creates machines one by one reports a stock-out like this, even after it has made some.
  return { kind: 'unknown', message, shortfall: { cause: 'capacity', message } };
}

/** Providers find a machine by its Node's name, labels or annotations as well as by its provider id. */
async function nodesOf(kube: KubeClient, machines: readonly GroupMachine[]): Promise<Sparse<WireNode>[]> {
  const wanted = new Set(machines.flatMap(({ providerId }) => machineIdOf(providerId) ?? []));
  const found = new Map<string | undefined, V1Node>();
  for await (const { items } of kube.pages<V1Node>('/api/v1/nodes')) {
    for (const node of items) {
      const id = machineIdOf(node.spec?.providerID);
      if (id !== undefined && wanted.has(id)) found.set(id, node);
    }
    if (found.size === wanted.size) break;
  }
  return machines.map(({ providerId, failure }) => {
    const { name, labels, annotations } = found.get(machineIdOf(providerId))?.metadata ?? {
      name: providerId,
      annotations: { [FAKE_NODE_REASON]: failure ? 'create-error' : 'unregistered' },
    };
    return { providerID: providerId, name, labels, annotations };
  });
}

export function serverChanges(
  server: ProviderServer,
  groups: GroupReader,
  kube: KubeClient,
): Pick<NodeGroupApi, 'grow' | 'remove' | 'lowerTarget'> {
  /**
   * The server adds a delta to the target that it has cached, so that must be fresh and still what the caller saw. The
   * read also shows that the server can be reached, without which even a call that never left would be in doubt.
   */
  async function ifUnchanged(seen: NodeGroup, change: (group: NodeGroup) => Promise<PoolCall>): Promise<PoolCall> {
    const group = await groups.afterRefresh(seen.id).catch(messageOf);
    if (typeof group === 'string') return retry(group);
    return group?.target === seen.target ? change(group) : CHANGED;
  }

  const send = <Request>(method: Method<Request, object>, request: Sparse<Request>): Promise<PoolCall> =>
    server
      .call(method, request, LEAST_TIMEOUT)
      .then(() => DONE, outcomeOf)
      .finally(() => groups.noteChange());

  return {
    grow: (seen, to) => ifUnchanged(seen, ({ id, target }) => send(RPC.increaseSize, { id, delta: to - target })),

    lowerTarget: (seen, to) =>
      ifUnchanged(seen, async ({ id, target, machines }) => {
        // Some providers count a machine that is being deleted in the target, and let their cloud choose what to end.
        const delta = Math.max(to, machines.length) - target;
        return delta < 0
          ? send(RPC.decreaseTargetSize, { id, delta })
          : retry('the group lists as many machines as it wants');
      }),

    async remove(seen, machines) {
      if (machines.some(({ providerId }) => providerId === undefined))
        return refused('configuration', 'the server lists a machine that has no id, so it cannot be removed by name');
      const nodes = await nodesOf(kube, machines).catch(messageOf);
      if (typeof nodes === 'string') return retry(nodes);
      return ifUnchanged(seen, async ({ id, target, machines: listed }) => {
        // The list then still holds machines that were deleted. To delete one again would lower the target again, and
        // the cloud would end a machine of its own choice.
        if (listed.filter(({ state }) => state !== 'deleting').length > target)
          return retry('the group lists more machines than its target size');
        const states = new Map(listed.map(({ name, state }) => [name, state]));
        const isAsSeen = machines.every(({ name, state }) => state !== 'deleting' && states.get(name) === state);
        return isAsSeen ? send(RPC.deleteNodes, { id, nodes }) : CHANGED;
      });
    },
  };
}
