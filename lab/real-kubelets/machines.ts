import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { V1Node } from '@kubernetes/client-node';
import type { KubeClient } from '../../activities/kubernetes/api/client.ts';
import { addBetaLabels } from '../../model/catalog/offering.ts';
import { GIB } from '../../model/kubernetes/quantity.ts';
import { API_SERVICE_ADDRESS } from '../credentials.ts';
import type { BootedMachine, MachineHost } from '../machine-host.ts';
import { LOOPBACK } from '../processes/ports.ts';
import type { LabProcess, Processes } from '../processes/processes.ts';
import { startupFailure, untilUp } from '../processes/startup.ts';
import { bootCommand } from './boot-command.ts';
import { DELEGATE, findHierarchies, type Hierarchy, isUnified, makeCgroup } from './cgroups.ts';
import { packBusybox } from './image.ts';
import { kubeletSettings, machineFiles } from './machine-files.ts';
import { Network } from './network.ts';
import { findPrograms, requireRoot } from './requirements.ts';

const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const DEFAULT_DISK_BYTES = 20 * GIB;

interface Shared {
  processes: Processes;
  network: Network;
  cgroups: Hierarchy[];
  cniFolder: string;
  busybox: string;
}

interface Cluster {
  kube: KubeClient;
  kubeconfig: string;
}

/** Prepares what the API server's start depends on. `join` completes it. */
export async function prepareRealMachines(processes: Processes) {
  requireRoot();
  const { busybox, cniFolder } = findPrograms();
  const hierarchies = findHierarchies();
  const name = basename(processes.directory);
  processes.ownCgroups(hierarchies.map(({ parent }) => join(parent, name)));
  const cgroups = makeCgroup(hierarchies, name);
  for (const { parent } of cgroups.filter(isUnified)) execFileSync('sh', ['-c', DELEGATE], { cwd: parent });
  const image = await packBusybox(join(processes.directory, 'busybox'), busybox);
  const network = await Network.start(processes);
  return {
    network,
    // A privileged container could reach the host's devices and kernel settings.
    apiServer: { ...(await network.apiServerFlags()), 'allow-privileged': false },
    async join(cluster: Cluster): Promise<RealMachines> {
      const port = Number(new URL(cluster.kube.server).port);
      await network.expose(port, LOOPBACK);
      await network.expose(port, API_SERVICE_ADDRESS, 443);
      return new RealMachines({ processes, network, cgroups, cniFolder, busybox: image }, cluster);
    },
  };
}

/** Runs each machine as a real kubelet and containerd, in namespaces and cgroups of its own. */
export class RealMachines implements MachineHost {
  readonly network: Network;
  readonly #shared: Shared;
  readonly #cluster: Cluster;
  /** By provider id. A machine is here from its start until it is switched off. */
  readonly #on = new Map<string, LabProcess | undefined>();
  readonly #failed = new AbortController();
  #count = 0;

  constructor(shared: Shared, cluster: Cluster) {
    this.network = shared.network;
    this.#shared = shared;
    this.#cluster = cluster;
  }

  /** Aborted, with the end of its log, when a machine fails that nobody switched off. */
  get failure(): AbortSignal {
    return this.#failed.signal;
  }

  /** `images` are the paths of archives to import, besides busybox. */
  boot(machine: BootedMachine, images: readonly string[] = []): void {
    this.#on.set(machine.providerId, undefined);
    this.#run(machine, images).catch((error: unknown) => {
      if (this.#on.has(machine.providerId)) this.#failed.abort(error);
    });
  }

  halt(providerId: string): void {
    this.#on.get(providerId)?.kill('SIGKILL');
    this.#on.delete(providerId);
  }

  stop(): void {
    for (const providerId of this.#on.keys()) this.halt(providerId);
  }

  async #run(machine: BootedMachine, images: readonly string[]): Promise<void> {
    const { processes, network, cgroups, cniFolder, busybox } = this.#shared;
    const number = ++this.#count;
    const name = `machine-${number}`;
    const directory = join(processes.directory, name);
    const [high, low] = [number >> 8, number & 255];
    const addresses = { address: `10.1.${high}.${low}`, podCidr: `10.${128 + high}.${low}.0/24` };
    const placement = { ...addresses, directory, cniFolder, kubeconfig: this.#cluster.kubeconfig };
    await network.addAddress(placement.address);
    if (!this.#on.has(machine.providerId)) return;

    for (const [path, content] of machineFiles(machine, placement)) {
      mkdirSync(dirname(join(directory, path)), { recursive: true });
      writeFileSync(join(directory, path), content);
    }
    const command = bootCommand({
      directory,
      cgroups: makeCgroup(cgroups, name),
      diskBytes: machine.capacity['ephemeral-storage'] ?? DEFAULT_DISK_BYTES,
      images: [busybox, ...images],
      kubeletFlags: kubeletSettings(machine, placement).flags,
    });
    const running = processes.spawn(name, 'nsenter', [...network.entrance, ...command]);
    this.#on.set(machine.providerId, running);
    await untilUp([running], `the Node ${machine.nodeName}`, () => this.#initialize(machine), 600_000);
    throw startupFailure(running, `it ended with status ${(await running.exited).code}`);
  }

  /** What a cloud controller does for a new Node: adds the labels that the kubelet lacks, and lifts its taint. */
  async #initialize({ nodeName, labels }: BootedMachine): Promise<unknown> {
    const path = `/api/v1/nodes/${nodeName}`;
    const node = await this.#cluster.kube.get<V1Node>(path);
    return (
      node &&
      this.#cluster.kube.patch(path, {
        metadata: {
          resourceVersion: node.metadata?.resourceVersion,
          labels: { ...addBetaLabels({ ...labels }), ...node.metadata?.labels },
        },
        spec: { taints: node.spec?.taints?.filter(({ key }) => key !== UNINITIALIZED) },
      })
    );
  }
}
