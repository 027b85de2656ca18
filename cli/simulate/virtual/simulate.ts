/** Plays a trace in virtual time. Neap's own code decides; the cluster, the cloud and the workflows are models. */
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import { formatDuration } from '../../../model/text/duration.ts';
import { UserError } from '../../../model/text/errors.ts';
import { snapshotOf } from '../../input/snapshot.ts';
import type { Simulation, SimulationInput } from '../simulation.ts';
import { VirtualClock } from './clock.ts';
import { VirtualCluster, type VirtualPod } from './cluster.ts';
import { VirtualDispatcher } from './dispatcher.ts';
import { Disruptions } from './disruptions.ts';
import { Machines } from './machines.ts';
import { Scheduler } from './scheduler.ts';
import { Steering } from './steering.ts';
import { Workloads } from './workloads.ts';

/** Keeps the time that each pod of the trace has waited and run. `close` ends those of the pods that are left. */
function recordPods(cluster: VirtualCluster, clock: VirtualClock) {
  const pods: Pick<Simulation, 'runs' | 'waits'> = { runs: [], waits: [] };
  const end = ({ row, createdMs = 0, boundMs, nodeName }: VirtualPod, evicted: boolean) => {
    if (row === undefined) return;
    pods.waits.push({ row, startMs: createdMs, endMs: boundMs ?? clock.now() });
    if (nodeName) pods.runs.push({ row, machine: nodeName, startMs: boundMs!, endMs: clock.now(), evicted });
  };
  cluster.on('deleted', end);
  return {
    close() {
      for (const pod of cluster.pods.items.values()) end(pod, false);
      return pods;
    },
  };
}

export async function simulate(given: SimulationInput): Promise<Simulation> {
  const { rows, settings, durationMs, bootMs, readyMs, onProgress } = given;
  const { config } = settings;
  if (bootMs >= config.launch.registrationTimeout) {
    const timeout = formatDuration(config.launch.registrationTimeout);
    throw new UserError(`no machine would join: the boot time is not below launch.registrationTimeout (${timeout})`);
  }
  const base = await snapshotOf(given.input, settings);
  const clock = new VirtualClock();
  const cluster = new VirtualCluster(clock, base.daemonSets, readyMs);
  const recorded = recordPods(cluster, clock);
  const workloads = new Workloads(clock, cluster, rows);
  const holds = config.steering.enabled;
  const machines = new Machines(clock, cluster, { catalogs: base.catalogs, bootMs, durationMs, holds });
  const parts = { clock, cluster, machines, workloads, config, base };
  const disruptions = new Disruptions(parts);
  const dispatcher = new VirtualDispatcher({ ...parts, disruptions });
  const scheduler = new Scheduler(cluster, workloads, () => dispatcher.podArrived());
  const steering = new Steering({ ...parts, plannedPods: () => dispatcher.plannedPods });

  const settle = () => {
    scheduler.schedule();
    steering.steer();
    scheduler.schedule();
  };
  for (let nextMs = 0; nextMs < durationMs; nextMs = Math.min(clock.nextMs, dispatcher.dueAtMs)) {
    clock.advance(nextMs);
    settle();
    dispatcher.round();
    settle();
    onProgress?.(clock.now());
  }
  clock.stop(durationMs);

  const workloadOf = new Map([...cluster.pending].map((pod) => [podId(pod), rows[pod.row ?? -1]?.workload]));
  const refusals = dispatcher.unschedulable.flatMap(({ pod, reason }) => {
    const workload = workloadOf.get(pod);
    return workload === undefined ? [] : [[workload, reason] as const];
  });
  const { rollbacks } = disruptions;
  return { ...recorded.close(), machines: machines.bills, rollbacks, unschedulable: new Map(refusals) };
}
