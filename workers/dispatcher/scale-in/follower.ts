/**
 * Makes the pods' deletion costs and the Nodes' soft taints follow what the last search has planned. The objects are the
 * only record of them. Nothing waits for these writes, so a refusal hinders no scaling.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { recordNodeEvent } from '../../../activities/kubernetes/events.ts';
import { setDeletionCandidate, setDeletionCost } from '../../../activities/kubernetes/scale-in.ts';
import { policyOf } from '../../../model/config/config.ts';
import {
  candidateReasonOf,
  isCandidateAs,
  isDeletionCandidate,
  type ScaleInPlan,
} from '../../../model/disruption/scale-in.ts';
import { DELETION_CANDIDATE_TAINT, LABEL } from '../../../model/kubernetes/keys.ts';
import { hasStarted, type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { ownCostOf } from '../../../model/kubernetes/pods/deletion-cost.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { describeTaint } from '../../../model/kubernetes/taint.ts';
import type { TermContext } from '../context.ts';
import { costChanges } from './cost-changes.ts';
import { PacedWrites, PASS_MS, type Write } from './paced-writes.ts';

/** Every write goes out to all that watch such objects. With its read, that is kube-controller-manager's 20 a second. */
const PODS_PER_PASS = 10;
const NODES_PER_PASS = 5;
/** A reason may hold figures that change with every search. */
const REASON_REST_MS = 300_000;
/** If the searches keep failing, nothing will remove the nodes that have run empty. */
const TRUSTED_FOR_MS = 300_000;

/** Between two plans, a pod gets a cost only from someone else. All pods are looked at this often for those. */
const SCAN_MS = 30_000;

const TAINT = describeTaint(DELETION_CANDIDATE_TAINT);

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'metrics' | 'now' | 'signal'>;

const eventFor = (reason: string | undefined) =>
  reason === undefined
    ? { reason: 'NotDeletionCandidate', message: `Removed the taint ${TAINT}: the node takes new pods as others do.` }
    : {
        reason: 'DeletionCandidate',
        message: `The node is a deletion candidate: ${reason}. It has the taint ${TAINT}, so new pods go to other nodes first.`,
      };

/** Such a node keeps its marks whatever the plan says: until its pods are evicted, a scale-in should take those first. */
const isBeingRemoved = (node: NodeRecord) => hasStarted(node) && node.phase !== 'ready';

export class ScaleInFollower {
  readonly #context: Context;
  readonly #pods: PacedWrites;
  readonly #nodes: PacedWrites;
  /** Until a new leader's first search has ended, the objects keep what they have. */
  #plan: ScaleInPlan | undefined;
  #trustedUntilMs: number;
  /** The cache's keys of the pods that have a cost or are to get one, and when all pods are next looked at. */
  #costed = { keys: [] as string[], staleAtMs: 0 };

  constructor(context: Context) {
    this.#context = context;
    this.#pods = new PacedWrites(context, 'pod', PODS_PER_PASS);
    this.#nodes = new PacedWrites(context, 'node', NODES_PER_PASS);
    this.#trustedUntilMs = context.now() + TRUSTED_FOR_MS;
  }

  note(plan: ScaleInPlan): void {
    this.#plan = plan;
    this.#costed.staleAtMs = 0;
    this.#trustedUntilMs = this.#context.now() + TRUSTED_FOR_MS;
  }

  /** Two loops, so that a slow admission webhook for pods does not hold up the Nodes. */
  async run(): Promise<void> {
    const { cache, signal } = this.#context;
    const repeat = async (pass: () => Promise<void>) => {
      while (await sleep(PASS_MS, true, { signal })) if (cache.current) await pass();
    };
    await Promise.all([repeat(() => this.passOverPods()), repeat(() => this.passOverNodes())]);
  }

  /** For while scaling is stopped: no node is removed then, so none should be avoided. */
  keepAllOff(): Promise<void> {
    this.#trustedUntilMs = -Infinity;
    return this.run();
  }

  passOverPods(): Promise<void> {
    const { kube } = this.#context;
    const steered = this.#steeredNodes();
    const wantedFor = (pod: PodRecord) => {
      const node = steered.get(pod.nodeName);
      if (!node) return undefined;
      return (
        this.#plan?.deletionCosts.get(pod.uid) ?? (this.#plan && !isBeingRemoved(node) ? undefined : ownCostOf(pod))
      );
    };
    const writes = costChanges(this.#podsWithCosts(), wantedFor).map(({ pod, cost }): Write => ({
      uid: pod.uid,
      what: `the deletion cost of pod ${podId(pod)}`,
      scope: pod.workload?.id ?? pod.uid,
      isRemoval: cost === undefined,
      send: () => setDeletionCost(kube, pod, cost),
    }));
    return this.#pods.pass(writes);
  }

  /** Taints are removed first, then added in the plan's order, and then the reasons are brought up to date. */
  passOverNodes(): Promise<void> {
    const { cache } = this.#context;
    const steered = this.#steeredNodes();
    const isKept = (node: NodeRecord) =>
      steered.has(node.name) && (!this.#plan || isBeingRemoved(node) || this.#plan.deletionCandidates.has(node.name));
    const removals = cache.nodes.items
      .values()
      .filter((node) => !isCandidateAs(node, undefined) && !isKept(node))
      .map((node) => this.#nodeWrite(node, undefined));
    const marks = [...(this.#plan?.deletionCandidates ?? [])].flatMap(([name, reason]) => {
      const node = steered.get(name);
      return node?.phase === 'ready' && !isCandidateAs(node, reason) ? this.#nodeWrite(node, reason) : [];
    });
    return this.#nodes.pass([...removals, ...marks.sort((a, b) => (a.restMs ?? 0) - (b.restMs ?? 0))]);
  }

  #podsWithCosts(): PodRecord[] {
    const { cache, now } = this.#context;
    if (now() >= this.#costed.staleAtMs) {
      this.#costed = { keys: [], staleAtMs: now() + SCAN_MS };
      for (const [key, { uid, deletionCost, hasStaleCostCopy }] of cache.pods.items)
        if (deletionCost || hasStaleCostCopy || this.#plan?.deletionCosts.has(uid)) this.#costed.keys.push(key);
    }
    return this.#costed.keys.flatMap((key) => cache.pods.items.get(key) ?? []);
  }

  /** By name: the nodes that may have the taint, and whose pods may have costs. It does not wait for a search. */
  #steeredNodes(): ReadonlyMap<string | undefined, NodeRecord> {
    const { cache, now } = this.#context;
    if (cache.paused || now() >= this.#trustedUntilMs) return new Map();
    const config = this.#context.config();
    const nodes = [...cache.nodes.items.values()].filter((node) => !node.paused && node.protectedBy === undefined);
    return new Map(
      [...Map.groupBy(nodes, ({ labels }) => labels[LABEL.profile] ?? '')]
        .flatMap(([profile, own]) => (policyOf(config, profile).steerScaleIn ? own : []))
        .map((node) => [node.name, node]),
    );
  }

  #nodeWrite(node: NodeRecord, reason: string | undefined): Write {
    const { kube, log } = this.#context;
    const send = async () => {
      const before = await setDeletionCandidate(kube, node, reason);
      if (!before) return false;
      if (isDeletionCandidate(nodeRecord(before)) === (reason !== undefined)) return true;
      const event = eventFor(reason);
      log.info({ event: event.reason, node: node.name }, event.message);
      await recordNodeEvent(this.#context, node, { type: 'Normal', ...event });
      return true;
    };
    return {
      uid: node.uid,
      what: `the taint ${TAINT} of node ${node.name}`,
      scope: node.uid,
      isRemoval: reason === undefined,
      restMs: candidateReasonOf(node) === undefined ? undefined : REASON_REST_MS,
      send,
    };
  }
}
