import type { Labels } from '../model/catalog/offering.ts';
import type { Resources } from '../model/kubernetes/quantity.ts';
import type { Taint } from '../model/kubernetes/taint.ts';

export interface StaticPod {
  name: string;
  requests: Record<string, string>;
}

/** A machine as its kubelet would see it, worked out by a cloud simulator from the real boot data. */
export interface BootedMachine {
  providerId: string;
  nodeName: string;
  /** From the boot data, with those that the kubelet and the cloud controller add. */
  labels: Labels;
  taints: readonly Taint[];
  /** Both without GPUs, which only a device plugin advertises. */
  capacity: Resources;
  allocatable: Resources;
  gpus: number;
  /** The kubelet makes a mirror pod for each, in `kube-system`. Requests are Kubernetes quantities. */
  staticPods?: readonly StaticPod[];
  /** The kubelet's own configuration and flags, if the boot data spells them out. Only a real kubelet reads them. */
  kubelet?: { config: object; flags: readonly string[] };
}

/** Where a simulated cloud's machines run. */
export interface MachineHost {
  boot(machine: BootedMachine): void;
  /** The machine is switched off: its kubelet falls silent, and its Node and pods are left as they are. */
  halt(providerId: string): void;
  /** Sets a condition of the machine's Node, as the cloud's agent or the kubelet would. */
  report?(providerId: string, condition: { type: string; status: string; reason: string; message: string }): void;
}
