import type { V1Node } from '@kubernetes/client-node';
import { RESOURCE_API } from '../../model/kubernetes/devices.ts';
import type { BootedMachine } from '../machine-host.ts';
import { advertised, type Announcement, slicesOf } from './devices.ts';
import { Link, type Network } from './link.ts';
import { mirrorPod, newLease, newNode, readyCondition, renewal } from './node-objects.ts';
import type { BoundPod } from './pod-life.ts';
import { PodWorker } from './pod-worker.ts';

// Half a real kubelet's rate, for the sake of large labs, and well inside the node controller's 50 s of patience.
const RENEW_MS = 20_000;
const AS_KUBELET = { fieldManager: 'kubelet' };

/** The kubelet of one machine. */
export class Kubelet {
  readonly machine: BootedMachine;
  readonly #link: Link;
  readonly #nodePath: string;
  readonly #gpuDelayMs: number;
  readonly #workers = new Map<string, PodWorker>();
  #state: 'booting' | 'running' | 'halted' = 'booting';
  readonly #announced = new Set<string>();
  #nodeUid = '';

  constructor(machine: BootedMachine, network: Network, gpuDelayMs: number) {
    this.machine = machine;
    this.#link = new Link(network);
    this.#nodePath = `/api/v1/nodes/${machine.nodeName}`;
    this.#gpuDelayMs = gpuDelayMs;
  }

  /** `boundPods` gives the pods that were bound to the node before it was Ready. */
  boot(bootMs: number, boundPods: () => Iterable<BoundPod>): void {
    this.#link.detach(this.#run(bootMs, boundPods));
  }

  halt(): void {
    this.#state = 'halted';
    this.#link.cut();
    for (const worker of this.#workers.values()) worker.cancel();
  }

  syncPod(pod: BoundPod): void {
    if (this.#state !== 'running') return;
    const worker = this.#workers.get(pod.uid) ?? new PodWorker(this.#link);
    this.#workers.set(pod.uid, worker);
    worker.sync(pod);
    if (pod.phase !== 'Running' || pod.announces.length === 0 || this.#announced.has(pod.uid)) return;
    this.#announced.add(pod.uid);
    for (const announcement of pod.announces) this.#link.detach(this.#announce(announcement));
  }

  forgetPod({ uid }: BoundPod): void {
    this.#workers.get(uid)?.cancel();
    this.#workers.delete(uid);
  }

  /** For when the node controller has taken the node for lost. A renewed Lease does not undo that. */
  reassert(): void {
    if (this.#state === 'running') this.#link.detach(this.#reportReady());
  }

  report(condition: object): void {
    const conditions = [{ ...condition, lastTransitionTime: new Date().toISOString() }];
    this.#link.detach(this.#link.patchStatus(this.#nodePath, { conditions }));
  }

  async #run(bootMs: number, boundPods: () => Iterable<BoundPod>): Promise<void> {
    const link = this.#link;
    await link.pause(bootMs);
    // The Node exists already if the reply to an earlier try was lost.
    const node =
      (await link.send<V1Node>('POST', '/api/v1/nodes', { body: newNode(this.machine), query: AS_KUBELET })) ??
      (await link.send<V1Node>('GET', this.#nodePath));
    if (!node) return;
    this.#nodeUid = node.metadata?.uid ?? '';
    for (const pod of this.machine.staticPods ?? [])
      await link.send('POST', '/api/v1/namespaces/kube-system/pods', { body: mirrorPod(pod, node) });

    const lease = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${this.machine.nodeName}`;
    const query = { ...AS_KUBELET, force: 'true' };
    await link.send('PATCH', lease, { body: newLease(node), query, contentType: 'application/apply-patch+yaml' });
    await this.#reportReady();
    if (this.#state === 'halted') return;
    this.#state = 'running';
    for (const pod of boundPods()) this.syncPod(pod);

    // The Lease is collected with its Node, and that ends the renewals.
    do await link.pause(RENEW_MS * (1 - Math.random() / 5));
    while (await link.send('PATCH', lease, { body: { spec: renewal() }, contentType: 'application/merge-patch+json' }));
  }

  #reportReady(): Promise<void> {
    return this.#link.patchStatus(this.#nodePath, { conditions: [readyCondition(true)] });
  }

  async #announce(announcement: Announcement): Promise<void> {
    await this.#link.pause(this.#gpuDelayMs);
    if ('driver' in announcement) {
      for (const body of slicesOf(announcement, this.machine, this.#nodeUid))
        await this.#link.send('POST', `${RESOURCE_API}/resourceslices`, { body });
      return;
    }
    const amounts = advertised(announcement, this.machine);
    if (Object.keys(amounts).length > 0)
      await this.#link.patchStatus(this.#nodePath, { capacity: amounts, allocatable: amounts });
  }
}
