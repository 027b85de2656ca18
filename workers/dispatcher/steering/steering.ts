/**
 * kube-scheduler does not follow a tightly packed plan by itself. So each new node keeps the taint neap.sh/hold, and
 * only the pods that it was bought for get a toleration. If anything goes wrong, the taint is removed, the pods run
 * somewhere, and the next plan covers the rest.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import type { Hold, NodeRecord } from '../../../model/kubernetes/node.ts';
import type { DaemonSetRecord, PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { ZONE_TAINT } from '../../../model/kubernetes/keys.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';
import { admittedDaemonSets, hasRoomFor, missingDaemonSets } from './node-room.ts';
import type { NodeLabeler } from '../nodes/node-labels.ts';
import { WaitingPods } from './waiting-pods.ts';
import { SchedulerProgress } from './scheduler-progress.ts';
import type { TermContext } from '../context.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import type { PlanSummary } from '../state/plan-summary.ts';
import { awaitsUseHooks } from '../../../model/kubernetes/readiness.ts';
import { needsHoldOnArrival } from './arrival.ts';
import { type HeldNode, HoldWriter } from './hold-writer.ts';

/** The held nodes are looked at when the cluster changes, and at least this often. */
const TICK_MS = 250;
/** After a look, the next waits for this multiple of the time that it took, so that a burst leaves the watches time. */
const REST_FACTOR = 5;
const LEAST_REST_MS = 10;
/**
 * How long a usable node waits for its DaemonSet pods, which would otherwise compete with the planned pods for its
 * capacity.
 */
const DAEMON_SETS_MS = 5000;
/** Usually they are bound by then. If not, the planned pods go first where that takes nothing from them. */
const DAEMON_SETS_FIRST_MS = 400;
/**
 * Another new node is awaited for this many timeouts where giving up would be costly: a replica's volumes are made in
 * the zone where it first runs, and pods that spread over hostnames would need a node each.
 */
const TIMEOUTS_FOR_OTHER_NODES = 10;

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'now' | 'signal'>;

interface Held extends HeldNode {
  usableSinceMs?: number;
  /** Its planned pods were let in before all its DaemonSet pods. */
  owesDaemonSets?: boolean;
  /** When it was cordoned again, to let those in. */
  cordonedAgainMs?: number;
  /** When the scheduler last made progress with pods that are ahead of this node's in its queue. */
  advancedMs?: number;
  /** By shape: how many of the pods planned for the node are neither bound to it nor tolerate its taint yet. */
  vacant?: Map<string, number>;
}

/** What one look at the held nodes has worked out for all of them. */
interface Look {
  /** The pending pods that no held node is expecting, by shape. */
  free: Map<string, PodRecord[]>;
  waiting: WaitingPods;
  daemonSets: () => DaemonSetRecord[];
}

interface Parts {
  tracker: Pick<LaunchTracker, 'awaitsGang' | 'podsBoughtFor' | 'launches' | 'replacedBy'>;
  lastPlan: () => PlanSummary;
  labeler?: Pick<NodeLabeler, 'isDue'>;
}

function takeSlot(vacant: Map<string, number>, shape: string): boolean {
  const slots = vacant.get(shape) ?? 0;
  if (slots > 0) vacant.set(shape, slots - 1);
  return slots > 0;
}

const isOpenInCordonedZone = ({ ready, taints }: NodeRecord) =>
  ready && taints.some(({ key, effect }) => key === ZONE_TAINT.key && effect !== ZONE_TAINT.effect);

/** Its affinity may be to a DaemonSet's pod, and a CSI driver's pod tells the scheduler about the node's volumes. */
const mayNeedDaemonSet = ({ shape }: PodRecord) => Boolean(shape.podAffinity ?? shape.claims ?? shape.ephemeralClaims);

export class Steering {
  readonly #context: Context;
  readonly #tracker: Parts['tracker'];
  readonly #lastPlan: Parts['lastPlan'];
  readonly #labeler: Parts['labeler'];
  readonly #writer: HoldWriter;
  /** By machine id. */
  readonly #held = new Map<string, Held>();
  readonly #schedulerProgress = new SchedulerProgress();
  /** Aborted to cut the wait for the next look short. */
  #wakeUp = new AbortController();

  constructor(context: Context, { tracker, lastPlan, labeler }: Parts) {
    this.#labeler = labeler;
    this.#lastPlan = lastPlan;
    this.#context = context;
    this.#tracker = tracker;
    this.#writer = new HoldWriter(context, { isHeld: (id) => this.#held.has(id), onConflict: () => this.#wake() });
  }

  async run(): Promise<void> {
    const { cache, signal } = this.#context;
    this.watchNodes();
    cache.listenUntil(signal, { change: () => this.#wake() });
    try {
      for (;;) {
        this.#wakeUp = new AbortController();
        const startMs = performance.now();
        if (this.#held.size > 0 && cache.current) this.tick();
        const restMs = Math.min(TICK_MS, LEAST_REST_MS + REST_FACTOR * (performance.now() - startMs));
        await sleep(restMs, undefined, { signal });
        await sleep(TICK_MS - restMs, undefined, { signal: this.#wakeUp.signal }).catch(() => undefined);
      }
    } finally {
      this.#writer.clearQueues();
    }
  }

  #wake(): void {
    if (this.#held.size > 0 && !this.#wakeUp.signal.aborted) this.#wakeUp.abort();
  }

  watchNodes(): void {
    const { cache, signal } = this.#context;
    for (const node of cache.nodes.items.values()) this.#onNode(node, undefined);
    cache.listenUntil(signal, { node: (after, before) => this.#onNode(after, before) });
  }

  #onNode(after: NodeRecord | undefined, before: NodeRecord | undefined): void {
    const node = after ?? before;
    const machine = node && claimedMachine(node);
    if (!machine) return;
    if (after && needsHoldOnArrival(this.#context, { after, before }, () => this.#tracker.podsBoughtFor(machine.id)))
      this.#writer.holdOnArrival(machine, after);
    const held = this.#held.get(machine.id);
    if (!after?.hold) this.#held.delete(machine.id);
    else
      this.#held.set(
        machine.id,
        Object.assign(
          held ?? { machine, busyUntilMs: 0 },
          { node: after },
          after.hold !== before?.hold && { busyUntilMs: 0 },
        ),
      );
    if (held && !after?.hold) this.#writer.forgetUnheld();
  }

  /** Takes each held node one step further, if it is ready for that. */
  tick(): void {
    const { cache, now } = this.#context;
    this.#schedulerProgress.look(cache.pending.values(), now());
    const { coming, free } = this.#sortPending();
    const waiting = new WaitingPods(this.#context, {
      plannedPods: this.#lastPlan().plannedPods.values(),
      launches: this.#tracker.launches,
      isUsable: (machineId) => this.#held.get(machineId)?.usableSinceMs !== undefined,
    });
    let admitted: DaemonSetRecord[] | undefined;
    const look = { free, waiting, daemonSets: () => (admitted ??= admittedDaemonSets(cache)) };
    for (const held of this.#held.values()) {
      const pods = coming.get(held) ?? [];
      if (this.#schedulerProgress.advancedFor(pods, held.usableSinceMs ?? 0)) held.advancedMs = now();
      if (now() < held.busyUntilMs || this.#labeler?.isDue(held.node)) continue;
      // A gang's nodes stay cordoned until all are usable, whether or not steering is enabled.
      const waits = this.#tracker.awaitsGang(held.machine.id);
      const next = waits ? 'cordoned' : this.#nextHold(held, pods, look);
      if (next !== held.node.hold && next !== 'new') this.#writer.moveHold(held, next);
    }
  }

  /** The last plan takes precedence over the launch order. */
  #plannedFor({ machine, node }: Held): PlannedPods {
    return this.#lastPlan().plannedPods.get(node.name) ?? this.#tracker.podsBoughtFor(machine.id) ?? {};
  }

  /** How many more pods of each shape are planned for the node. */
  #vacancies(held: Held): Map<string, number> {
    const vacant = new Map(Object.entries(this.#plannedFor(held)));
    for (const { shape } of this.#context.cache.podsOn(held.node.name)) takeSlot(vacant, shape.key);
    return vacant;
  }

  /**
   * `coming`: the pending pods that tolerate a held node and are planned for it, by node. `free`: the other pending
   * pods, by shape.
   */
  #sortPending() {
    for (const held of this.#held.values()) held.vacant = this.#vacancies(held);
    const coming = Map.groupBy(this.#context.cache.pending.values(), (pod) => {
      const held = this.#held.get(this.#writer.steeredTo(pod) ?? '');
      return held?.vacant && takeSlot(held.vacant, pod.shape.key) ? held : undefined;
    });
    return { coming, free: Map.groupBy(coming.get(undefined) ?? [], ({ shape }) => shape.key) };
  }

  #nextHold(held: Held, coming: PodRecord[], look: Look): Hold | undefined {
    const { cache, config, now } = this.#context;
    const { machine, node } = held;
    const boughtFor = this.#tracker.podsBoughtFor(machine.id);
    // Until the launch has answered, the machine is not known to be ours.
    if (!boughtFor) return node.hold;
    if (awaitsUseHooks(node, config(), this.#context.now())) return 'cordoned';
    if (!config().steering.enabled || Object.keys(boughtFor).length === 0) return undefined;
    if (node.hold === 'steering') return held.refused ? undefined : this.#whileSteering(held, coming, look);

    if (cache.awaitedOf(node)) return 'cordoned';
    const usableSinceMs = (held.usableSinceMs ??= now());
    // The tolerations are written meanwhile, so that the one write to the Node opens it.
    const pods = held.refused ? [] : [...coming, ...this.#addTolerations(held, look)];
    const missing = this.#awaitedDaemonSets(held, look);
    if (missing.length === 0) return 'steering';
    held.owesDaemonSets = now() - usableSinceMs >= DAEMON_SETS_FIRST_MS && this.#mayGoFirst(held, pods, missing);
    return held.owesDaemonSets ? 'steering' : 'cordoned';
  }

  #whileSteering(held: Held, coming: PodRecord[], look: Look): Hold | undefined {
    const { cache, config, now } = this.#context;
    const { machine, node } = held;
    const usableSinceMs = (held.usableSinceMs ??= now());
    if (this.#tracker.replacedBy(machine.id).some((id) => this.#lastPlan().leavingMachines.has(id))) {
      // An evicted pod binds at once wherever it can, and under the hold that could only be in the cordoned zone.
      if (cache.nodes.items.values().some(isOpenInCordonedZone)) return undefined;
      held.usableSinceMs = now();
      this.#addTolerations(held, look);
      return 'steering';
    }
    const awaitsNodes = look.waiting.awaitingOtherNodes(this.#plannedFor(held)).length > 0;
    // Time spent waiting for other nodes is not the scheduler's.
    if (awaitsNodes && now() - usableSinceMs <= config().steering.timeout * TIMEOUTS_FOR_OTHER_NODES)
      held.advancedMs = now();
    const timeouts = (now() - Math.max(usableSinceMs, held.advancedMs ?? 0)) / config().steering.timeout;
    if (timeouts > 1) {
      const awaitsVolumes = look.waiting.wouldStackOn(node).some(({ shape }) => shape.claims);
      if (!awaitsVolumes || timeouts > TIMEOUTS_FOR_OTHER_NODES) return undefined;
    }
    if (coming.length + this.#addTolerations(held, look).length > 0) return 'steering';
    if (held.owesDaemonSets) {
      held.cordonedAgainMs ??= now();
      if (this.#awaitedDaemonSets(held, look).length > 0) return 'cordoned';
    }
    const hasVacancy = held.vacant?.values().some((count) => count > 0);
    return (awaitsNodes && hasVacancy) || look.waiting.wouldStackOn(node).length > 0 ? 'steering' : undefined;
  }

  /** The DaemonSets whose pods the node lacks, for as long as it waits for them. */
  #awaitedDaemonSets({ node, usableSinceMs = 0, cordonedAgainMs }: Held, look: Look): DaemonSetRecord[] {
    const { cache, now } = this.#context;
    const isOver = now() - (cordonedAgainMs ?? usableSinceMs) >= DAEMON_SETS_MS;
    return isOver ? [] : missingDaemonSets(cache, node, look.daemonSets());
  }

  /** A replacement node stays tainted for a whole drain, which would keep the DaemonSets off it for too long. */
  #mayGoFirst({ machine, node }: Held, pods: readonly PodRecord[], missing: readonly DaemonSetRecord[]): boolean {
    if (pods.length === 0 || pods.some(mayNeedDaemonSet) || this.#tracker.replacedBy(machine.id).length > 0)
      return false;
    return hasRoomFor(this.#context.cache, node, [...missing, ...pods]);
  }

  /**
   * Adds the toleration to as many pending pods as the node still lacks, and returns them. Pods of the same shape are
   * interchangeable. Those that spread over both hostnames and zones wait until all their nodes are usable: if the
   * first took their shares, the two spreads could each rule out every node that the other allows.
   */
  #addTolerations(held: Held, { free, waiting }: Look): PodRecord[] {
    const together = waiting.awaitingOtherNodes(this.#plannedFor(held)).filter(({ shape }) => shape.spread?.[1]);
    const chosen = [...(held.vacant ?? [])]
      .filter(([key]) => !together.some(({ shape }) => shape.key === key))
      .flatMap(([key, count]) => free.get(key)?.splice(0, count) ?? []);
    for (const pod of chosen) this.#writer.addToleration(held, pod);
    return chosen;
  }
}
