import type { ProfileOffering } from '../../../model/catalog/backoff.ts';
import { reservationOf } from '../../../model/catalog/offering.ts';
import type { OpenLaunch } from '../../../model/messages/fleet.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { PlannedPods, PodId } from '../../../model/snapshot.ts';

export interface Arrival {
  launch: TrackedLaunch;
  node: NodeRecord;
  /** The machine's own, which may be one of the launch's alternatives. */
  instanceType: string;
  plannedPods: PlannedPods;
}

/** What a leader knows of a launch that holds a reservation in the fleet. */
export class TrackedLaunch {
  /** As the fleet has it; `count` falls with each commit that releases some of it. */
  readonly reservation: OpenLaunch;
  /** In the order in which they became known. The nth machine is for the nth entry of `plannedPods`. */
  readonly machineIds: string[] = [];
  /** Machines that have been usable, or have been given up on. */
  readonly resolved = new Set<string>();
  /**
   * The names of the pods planned for each machine. They stay out of Temporal, so a later leader does not have them.
   */
  readonly pods: readonly PodId[][];
  readonly plannedPods: readonly PlannedPods[];
  readonly inherited: boolean;
  readonly settingsKey: string | undefined;
  readonly effectiveMicros: number | undefined;
  readonly byExpander: boolean | undefined;
  /** When the fleet admitted it. For an inherited launch, when this leader took it over. */
  readonly trackedSinceMs: number;
  /** Whether `machineIds` is complete. */
  finished = false;
  /** By machine id. It outlasts the machine's own record, which ends with the machine. */
  readonly #alternativeOf = new Map<string, string>();

  /** `own` is absent for a launch that an earlier term ordered. */
  constructor(
    reservation: OpenLaunch,
    plannedPods: readonly PlannedPods[],
    own?: { pods: readonly PodId[][]; settingsKey: string; effectiveMicros?: number; byExpander?: boolean },
    nowMs = Date.now(),
  ) {
    this.reservation = { ...reservation };
    this.plannedPods = plannedPods;
    this.trackedSinceMs = nowMs;
    this.inherited = own === undefined;
    this.pods = own?.pods ?? [];
    this.settingsKey = own?.settingsKey;
    this.effectiveMicros = own?.effectiveMicros;
    this.byExpander = own?.byExpander;
  }

  claim(machineId: string, instanceType: string): void {
    if (!this.machineIds.includes(machineId)) this.machineIds.push(machineId);
    if (this.reservation.alternatives?.includes(instanceType)) this.#alternativeOf.set(machineId, instanceType);
  }

  /** What the cloud has delivered for this machine. */
  offeringOf(machineId: string): ProfileOffering {
    const { profile, instanceType, zone, capacityType } = this.reservation;
    const place = { zone, capacityType, ...reservationOf(this.reservation) };
    return { profile, instanceType: this.#alternativeOf.get(machineId) ?? instanceType, ...place };
  }

  /** How many machines may still come. */
  get awaited(): number {
    return this.finished ? 0 : Math.max(this.reservation.count - this.machineIds.length, 0);
  }
}
