/** The calls that change a node group. None takes it outside its minimum and maximum. */
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { NodeGroup, NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import type { PoolApi, PoolCall } from '../../model/clouds/pool-provider.ts';
import { messageOf } from '../../model/text/errors.ts';
import { CHANGED, refused, retry } from '../pools/outcomes.ts';
import type { GroupTools } from './catalog.ts';
import { type GroupPools, hasJoined, isInDoubt, joinedMachines } from './pools.ts';
import { recordingSizes } from './sizes.ts';

type Changes = Pick<PoolApi, 'create' | 'delete' | 'grow' | 'remove' | 'removesAtOnce' | 'takeBack'>;

const NOT_OURS = refused('configuration', 'Neap neither creates nor deletes a node group');

export function groupChanges(api: NodeGroupApi, pools: GroupPools, tools: GroupTools): Changes {
  const resizes = recordingSizes(api, tools);

  /**
   * Failed machines go first and alone, since the others may yet come. A machine is never given up by a lower target
   * while it is listed: the cloud would choose which one to end.
   */
  async function takeBack(group: NodeGroup): Promise<PoolCall> {
    const { target, min, busy } = group;
    if (busy !== undefined || target <= min) return retry(busy ?? 'the group is at its minimum size');
    const listed = group.machines.filter(({ state }) => state !== 'deleting');
    const giveUpUnlisted = () => resizes.lowerTarget(group, Math.max(min, listed.length));
    if (target > listed.length && !listed.some(({ failure }) => failure)) return giveUpUnlisted();

    const joined = await joinedMachines(tools.kube).catch(messageOf);
    if (typeof joined === 'string') return retry(joined);
    const nodeless = listed.filter((machine) => isInDoubt(machine) && !hasJoined(machine, joined));
    const failed = nodeless.filter(({ failure }) => failure);
    if (failed.length === 0 && target > listed.length) return giveUpUnlisted();
    const chosen = (failed.length > 0 ? failed : nodeless).slice(
      0,
      Math.min(target - min, api.removesAtOnce ?? Infinity),
    );
    return chosen.length > 0 ? resizes.remove(group, chosen) : CHANGED;
  }

  return {
    create: () => Promise.resolve(NOT_OURS),
    delete: () => Promise.resolve(NOT_OURS),
    takeBack: (pool) => takeBack(pools.sourceOf(pool)),
    removesAtOnce: api.removesAtOnce,

    async grow(pool, { to }) {
      const group = pools.sourceOf(pool);
      if (group.busy !== undefined) return retry(group.busy);
      if (to > group.max) return refused('stale', `node group ${pool.name} has a maximum size of ${group.max}`);
      return resizes.grow(group, to);
    },

    async remove(pool, machineIds) {
      const group = pools.sourceOf(pool);
      if (group.busy !== undefined) return retry(group.busy);
      const machines = group.machines.filter(
        ({ providerId, state }) => state !== 'deleting' && machineIds.includes(machineIdOf(providerId) ?? ''),
      );
      if (machines.length !== machineIds.length)
        return refused('stale', `node group ${pool.name} does not list each of the machines once`);
      if (group.target - machines.length < group.min)
        return refused('stale', `node group ${pool.name} has a minimum size of ${group.min}`);
      return resizes.remove(group, machines);
    },
  };
}
