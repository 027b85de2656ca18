/** The settings of a machine's kubelet and containerd, and the files that make it look like its instance type. */
import { readFileSync } from 'node:fs';
import { stringify } from 'smol-toml';
import type { BootedMachine, StaticPod } from '../machine-host.ts';
import { BUSYBOX } from './image.ts';

export interface Placement {
  address: string;
  podCidr: string;
  /** The machine's own folder. */
  directory: string;
  kubeconfig: string;
  cniFolder: string;
}

/** The kubelet writes these unless it finds them so. It is shown files in their place. */
export const KERNEL_SETTINGS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

/** Keeps the kubelet to its own machine. */
const confinement = ({ address, directory }: Placement) => ({
  address,
  staticPodPath: `${directory}/static-pods`,
  healthzPort: 0,
  readOnlyPort: 0,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  cgroupDriver: 'cgroupfs',
  failSwapOn: false,
  protectKernelDefaults: true,
  makeIPTablesUtilChains: false,
  oomScoreAdj: 0,
  maxOpenFiles: 4096,
  resolvConf: '',
  volumePluginDir: '/var/lib/kubelet/volume-plugins',
});

/** For a cloud that writes the kubelet's settings by itself, from those of a node pool. */
function equivalentSettings({ labels, taints, capacity, allocatable }: BootedMachine) {
  const reserved = (name: string) => (capacity[name] ?? 0) - (allocatable[name] ?? 0);
  const own = Object.entries(labels).filter(([key]) => !/(^|\.)(kubernetes|k8s)\.io\//.test(key));
  const config = {
    registerWithTaints: taints,
    maxPods: allocatable.pods,
    kubeReserved: {
      cpu: `${reserved('cpu')}m`,
      memory: String(reserved('memory')),
      'ephemeral-storage': String(reserved('ephemeral-storage')),
    },
    evictionHard: { 'memory.available': '0%' },
  };
  return { config, flags: own.map(([key, value]) => `--node-labels=${key}=${value}`) };
}

export function kubeletSettings(machine: BootedMachine, placement: Placement): { config: object; flags: string[] } {
  const { config, flags } = machine.kubelet ?? equivalentSettings(machine);
  return {
    config: {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      ...config,
      ...confinement(placement),
    },
    flags: [
      ...flags,
      `--config=${placement.directory}/kubelet.json`,
      `--kubeconfig=${placement.kubeconfig}`,
      // Images lie on the host's disk, however full that is, and could not be pulled again.
      '--image-gc-high-threshold=100',
      '--cloud-provider=external',
      `--hostname-override=${machine.nodeName}`,
      `--provider-id=${machine.providerId}`,
      `--node-ip=${placement.address}`,
    ],
  };
}

const containerdConfig = ({ directory, cniFolder }: Placement) => ({
  version: 2,
  // These would write to /opt, load kernel modules or look for the host's volumes.
  disabled_plugins: [
    'io.containerd.internal.v1.opt',
    'io.containerd.nri.v1.nri',
    ...['aufs', 'btrfs', 'devmapper', 'zfs'].map((name) => `io.containerd.snapshotter.v1.${name}`),
  ],
  plugins: {
    'io.containerd.grpc.v1.cri': {
      sandbox_image: BUSYBOX,
      restrict_oom_score_adj: true,
      disable_apparmor: true,
      disable_hugetlb_controller: true,
      cni: { bin_dir: cniFolder, conf_dir: `${directory}/cni` },
    },
  },
});

const cniConfig = ({ podCidr }: Placement) => ({
  cniVersion: '0.4.0',
  name: 'pods',
  plugins: [{ type: 'ptp', ipam: { type: 'host-local', subnet: podCidr, routes: [{ dst: '0.0.0.0/0' }] } }],
});

const staticPodFile = ({ name, requests }: StaticPod): [string, string] => {
  const containers = [{ name, image: BUSYBOX, imagePullPolicy: 'Never', resources: { requests } }];
  const spec = { hostNetwork: true, priorityClassName: 'system-cluster-critical', containers };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: 'kube-system' }, spec };
  return [`static-pods/${name}.json`, JSON.stringify(pod)];
};

function allowedCpus(): number[] {
  const [, list = '0'] = /^Cpus_allowed_list:\s*(\S+)$/m.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  return list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/**
 * What the kubelet reads of /proc/meminfo and /sys/devices/system to learn its capacity. It counts the folders of CPUs,
 * and puts their numbers into a cpuset, which takes only real ones. So a CPU may come again as `cpu01`, `cpu001`, ….
 */
function hardware({ capacity: { cpu = 0, memory = 0 } }: BootedMachine): [string, string][] {
  const real = allowedCpus();
  const total = `MemTotal: ${Math.floor(memory / 1024)} kB`;
  const topology = Array.from({ length: Math.ceil(cpu / 1000) }, (_, index): [string, string][] => {
    const number = real[index % real.length];
    const folder = `system/cpu/cpu${'0'.repeat(index / real.length)}${number}/topology`;
    return [
      [`${folder}/core_id`, `${index}\n`],
      [`${folder}/physical_package_id`, '0\n'],
    ];
  });
  return [
    ['meminfo', readFileSync('/proc/meminfo', 'utf8').replace(/^MemTotal:.*/, total)],
    ['system/cpu/online', `${real.join(',')}\n`],
    ...topology.flat(),
  ];
}

/** By their paths in the machine's folder. */
export const machineFiles = (machine: BootedMachine, placement: Placement): [string, string][] => [
  ['kubelet.json', JSON.stringify(kubeletSettings(machine, placement).config)],
  ['containerd.toml', stringify(containerdConfig(placement))],
  ['cni/pods.conflist', JSON.stringify(cniConfig(placement))],
  ...Object.entries(KERNEL_SETTINGS).map(([name, value]): [string, string] => [`sysctl/${name}`, `${value}\n`]),
  ...(machine.staticPods ?? []).map(staticPodFile),
  ...hardware(machine),
];
