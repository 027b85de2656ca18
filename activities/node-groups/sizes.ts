/** Keeps `groupSizes` in the state ConfigMap, by which the sweep knows a machine of Neap's that never got a Node. */
import type { NodeGroup, NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import { groupName } from '../../model/clouds/node-groups/name.ts';
import { type Pool, type PoolCall, runningIn } from '../../model/clouds/pool-provider.ts';
import { asListed, isFilledByNeap, withGroupSize } from '../../model/stored/group-sizes.ts';
import { messageOf } from '../../model/text/errors.ts';
import { updateState } from '../kubernetes/state.ts';
import { retry } from '../pools/outcomes.ts';
import type { GroupTools } from './catalog.ts';

type Resizes = Pick<NodeGroupApi, 'grow' | 'remove' | 'lowerTarget'>;

/** A higher size is recorded before the call and a lower one after it, so a crash leaves out no machine. */
export function recordingSizes(api: Resizes, { config, kube, log }: GroupTools): Resizes {
  const record = (group: NodeGroup, size: number) =>
    updateState(kube, config().namespace, 'groupSizes', (stored) =>
      withGroupSize(stored, { name: groupName(group), target: group.target }, size, Date.now()),
    ).then(
      () => undefined,
      (error: unknown) => `could not record the size of node group ${groupName(group)}: ${messageOf(error)}`,
    );

  /** If this fails, a later sweep lowers the record. */
  async function recordLower(group: NodeGroup, size: number): Promise<void> {
    const failure = await record(group, size);
    if (failure) log.warn(`Neap ${failure}`);
  }

  async function lowering(group: NodeGroup, size: number, sent: Promise<PoolCall>): Promise<PoolCall> {
    const call = await sent;
    if (call.kind === 'started') await recordLower(group, size);
    return call;
  }

  return {
    async grow(group, to) {
      const failure = await record(group, to);
      if (failure) return retry(failure);
      const call = await api.grow(group, to);
      if (call.kind === 'retry' || call.kind === 'refused') await recordLower(group, group.target);
      return call;
    },
    remove: (group, machines) => lowering(group, group.target - machines.length, api.remove(group, machines)),
    lowerTarget: (group, to) => lowering(group, to, api.lowerTarget(group, to)),
  };
}

/**
 * For the sweep: the names of the groups that may serve another cluster. They have machines that Neap did not ask for,
 * and none with a Node here.
 */
export async function groupsInDoubt(
  { config, kube }: Pick<GroupTools, 'config' | 'kube'>,
  pools: readonly Pool[],
  hasNode: (machineId: string) => boolean,
): Promise<string[]> {
  const groups = pools.filter(({ group }) => group);
  if (groups.length === 0) return [];
  const { namespace, launch } = config();
  const settledMs = Date.now() - Math.max(launch.registrationTimeout, launch.cloudLag);
  const { after } = await updateState(kube, namespace, 'groupSizes', (stored) => asListed(stored, groups, settledMs));
  return groups
    .filter(({ name, target, machines }) => {
      const running = runningIn({ machines }).length;
      const isOurs = isFilledByNeap(after, { name, target: Math.max(target, running) });
      return machines.length > 0 && !isOurs && !machines.some(({ id }) => hasNode(id));
    })
    .map(({ name }) => name);
}
