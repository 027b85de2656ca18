import { type RecordedSettings, settingsAsRecorded } from '../model/clouds/boot-data.ts';
import type { Creation, InstanceCloud, LaunchRequest, PreparedLaunch } from '../model/clouds/provider.ts';
import type { MachineRef } from '../model/clouds/machine-ref.ts';
import { definitionOf } from '../model/clouds/names.ts';
import { isUnstoppable } from '../model/disruption/reasons.ts';
import { poolStartOptions, REMOVE_SIGNAL } from '../model/messages/pool.ts';
import { deleteNodeFirst } from './kubernetes/drain/node-deletion.ts';
import { maskingBootData, withRestoredSettings } from './boot-data.ts';
import type { Dependencies } from './dependencies.ts';
import type { Waiting } from './kubernetes/drain/eviction.ts';
import { checkTermination, type RemovalBlocker, type RemovalTarget } from './kubernetes/drain/removal-check.ts';
import { groupAtMinimum } from './node-groups/minimum.ts';
import { poolActivities } from './pools/pool-activities.ts';
import { listForSweep } from './sweep-listing.ts';

type RecordedRequest = LaunchRequest<RecordedSettings>;

export function cloudActivities(dependencies: Dependencies) {
  const { cloud, kube, temporal, config } = dependencies;
  const instances = (): InstanceCloud => {
    if (cloud.sells !== 'instances') throw new Error('the configured cloud sells machines only through node pools');
    return cloud;
  };

  /**
   * Asks the pool's workflow to remove the machine. It reads the cloud once for all its nodes, and repeats the other
   * checks.
   */
  async function removeThroughPool(pool: string, target: RemovalTarget): Promise<Waiting | RemovalBlocker> {
    const blocker = await checkTermination(kube, config(), target);
    if (blocker) return blocker;
    const { reason } = (await groupAtMinimum(cloud, target)) ?? {};
    if (reason !== undefined)
      return isUnstoppable(target.cause)
        ? { kind: 'waiting', waitingFor: `a machine in its place, since ${reason}`, stalled: false, podsLeft: 0 }
        : { kind: 'blocked', reason };
    await temporal.workflow.signalWithStart('pool', {
      ...poolStartOptions(pool),
      signal: REMOVE_SIGNAL,
      signalArgs: [target],
    });
    return { kind: 'waiting', waitingFor: `pool ${pool} to remove the machine`, stalled: false, podsLeft: 0 };
  }

  /** The call names a launch template that has the boot data, so a repeat is the same whatever has been configured since. */
  async function createMachines(request: RecordedRequest, call: PreparedLaunch, notAfterMs: number): Promise<Creation> {
    if (Date.now() <= notAfterMs)
      return instances().create({ ...request, settings: settingsAsRecorded(request.settings) }, call);
    return { kind: 'refused', shortfall: { cause: 'expired', message: 'the launch waited too long for a worker' } };
  }

  return {
    ...poolActivities(dependencies),

    prepareLaunch: maskingBootData(config, (request: RecordedRequest) =>
      withRestoredSettings(config, request, (settings) => instances().prepare({ ...request, settings })),
    ),

    createMachines: maskingBootData(config, createMachines),

    machinesOfLaunch: (launchId: string) => cloud.list(launchId),

    lookAtMachine: async (machine: MachineRef) => ({
      ...(await cloud.look(machine)),
      cloudLag: config().launch.cloudLag,
    }),

    /** Ownership, protection, pause and pods are all read live first. */
    async terminateMachine(target: RemovalTarget): Promise<{ kind: 'terminating' } | Waiting | RemovalBlocker> {
      const { id, pool } = target.machine;
      if (pool !== undefined) return removeThroughPool(pool, target);
      const { state } = await cloud.look(target.machine);
      if (state === 'terminating' || state === 'gone') return { kind: 'terminating' };
      if (state !== 'running') throw new Error(`the cloud does not show ${id} as a machine of this cluster`);

      const blocker = await checkTermination(kube, config(), target);
      if (blocker) return blocker;
      const waiting = definitionOf(config().cloud).deletesNodeFirst ? await deleteNodeFirst(kube, target) : undefined;
      if (waiting) return waiting;
      await instances().terminate(id);
      return { kind: 'terminating' };
    },

    survey: () => listForSweep(dependencies),

    removeLeftovers: () => cloud.removeLeftovers(config().sweep.templateAge),
  };
}

export type CloudActivities = ReturnType<typeof cloudActivities>;
