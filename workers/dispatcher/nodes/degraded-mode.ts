import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { moveHold } from '../../../activities/kubernetes/nodes/hold.ts';
import { findNode } from '../../../activities/kubernetes/nodes/nodes.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { hasStarted, type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { keepJobTaintsOff } from '../disruption/job-waits.ts';
import { keepRebalanceTaintsOff } from '../disruption/rebalance-taints.ts';
import { OldNodeMarks } from '../migration/old-node-marks.ts';
import { CloudNotices } from '../notices/cloud-notices.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';
import { MachineInventory } from '../state/machines.ts';
import type { Metrics } from '../reporting/metrics.ts';
import { ScaleInFollower } from '../scale-in/follower.ts';
import { admitToCordonedZones } from '../zones/last-resort.ts';
import { holdForHooks } from '../../../activities/kubernetes/hooks/before-use.ts';
import { hookWaitOf } from '../../../model/stored/hooks.ts';
import { awaitsUseHooks } from '../../../model/kubernetes/readiness.ts';

/**
 * The wait before it starts. A lost term is often followed at once by the next, which can still steer pods as they were
 * planned.
 */
const GRACE_MS = 5000;
const TICK_MS = 1000;
const LISTING_MS = 30_000;
const WRITES_AT_ONCE = 16;

type Parts = Dependencies & { cache: ClusterCache; metrics: Metrics };

/**
 * What the Lease's holder does while it cannot lead, as when Temporal is down: it removes the hold from new nodes,
 * writes the cloud's notices on Nodes, and lets pending pods into a failed zone. It buys and terminates nothing.
 */
export class DegradedMode {
  readonly #parts: Parts;
  #running: AbortController | undefined;
  #active = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get active(): boolean {
    return this.#active;
  }

  /** After each failed try to lead. */
  start(): void {
    if (this.#running) return;
    const { signal } = (this.#running = new AbortController());
    // It ends only by being stopped.
    this.#run(signal).catch(() => undefined);
  }

  stop(): void {
    this.#running?.abort();
    this.#running = undefined;
    this.#active = false;
  }

  async #run(signal: AbortSignal): Promise<void> {
    await sleep(GRACE_MS, undefined, { signal });
    this.#active = true;
    await Promise.all([
      this.#removeHolds(signal),
      keepJobTaintsOff(this.#parts, signal),
      keepRebalanceTaintsOff(this.#parts, signal),
      new ScaleInFollower({ ...this.#parts, now: Date.now, signal }).keepAllOff(),
      new OldNodeMarks({ ...this.#parts, now: Date.now, signal }).keepAllOff(),
      this.#passOnNotices(signal),
      admitToCordonedZones(this.#parts, () => true, signal),
    ]);
  }

  async #removeHolds(signal: AbortSignal): Promise<void> {
    const { cache, log } = this.#parts;
    for (; ; await sleep(TICK_MS, undefined, { signal })) {
      const held = cache.nodes.items.values().filter((node) => this.#needsWrite(node));
      await pLimit(WRITES_AT_ONCE).map([...held], (node) =>
        this.#removeHold(node, signal).catch((error: unknown) =>
          log.warn(
            { node: node.name },
            `Could not remove the hold (the taint neap.sh/hold or its cordon): ${messageOf(error)}`,
          ),
        ),
      );
    }
  }

  /** A node with hooks left keeps its hold until they have been asked, and have answered or timed out. */
  #needsWrite(node: NodeRecord): boolean {
    if (!awaitsUseHooks(node, this.#parts.config(), Date.now())) return node.hold !== undefined;
    const wait = hookWaitOf(node, 'before-use');
    return node.hold !== 'cordoned' || (wait ? wait.untilMs <= Date.now() : this.#mayAskHooks(node));
  }

  #mayAskHooks(node: NodeRecord): boolean {
    return !hasStarted(node) && this.#parts.cache.awaitedOf(node) === undefined;
  }

  async #removeHold(node: NodeRecord, signal: AbortSignal): Promise<void> {
    const { kube, config } = this.#parts;
    const machine = claimedMachine(node);
    if (!machine || signal.aborted) return;
    const live = await findNode(kube, { machine, nodeName: node.name }, { search: false });
    if (live && awaitsUseHooks(nodeRecord(live), config(), Date.now()))
      return void (await holdForHooks(this.#parts, config(), live, (each) => this.#mayAskHooks(each)));
    if (!live || !nodeRecord(live).hold || !(await moveHold(kube, live, undefined))) return;
    const message =
      'Removed the hold (the taint neap.sh/hold or its cordon): no pod can be steered to the node while scaling is stopped.';
    await announceOnNode(this.#parts, node, { type: 'Normal', reason: 'HoldLifted', message });
  }

  /** On the other clouds a notice is a condition of the Node already. */
  async #passOnNotices(signal: AbortSignal): Promise<void> {
    const { cloud, config, log } = this.#parts;
    if (cloud.sells !== 'instances') return;
    const inventory = new MachineInventory(cloud);
    const list = () =>
      inventory
        .refresh(config().launch.cloudLag)
        .catch((error: unknown) => log.warn(`Could not list the machines: ${messageOf(error)}`));
    const keepListing = async () => {
      while (await sleep(LISTING_MS, true, { signal })) await list();
    };
    await list();
    const notices = new CloudNotices(
      { ...this.#parts, now: Date.now, signal },
      {
        machines: inventory.machines,
        // Which launches are open is not known, so a message about an unknown machine stays in the queue for a while.
        awaitsAnswer: true,
        // The next term reads the notices from the Nodes, and the sweep finds the machines that have ended.
        noteSpotNotice: () => Promise.resolve(),
      },
      () => Promise.resolve(),
    );
    await Promise.all([notices.run(), keepListing()]);
  }
}
