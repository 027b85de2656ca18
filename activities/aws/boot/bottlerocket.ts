/** Bottlerocket's user data: its settings, in TOML. */
import { stringify } from 'smol-toml';
import { readToml } from '../../../model/clouds/aws/user-data.ts';
import type { EksCluster } from '../cluster.ts';
import { type BootNode, clusterDnsOf } from './kubelet.ts';
import { isMapping } from '../../../model/collections/mapping.ts';

type Table = Record<string, unknown>;

const isTable = (value: unknown): value is Table => isMapping(value) && !(value instanceof Date);

function merged(below: Table, above: Table): Table {
  const entries = Object.entries(above).map(([key, value]): [string, unknown] => {
    const other = below[key];
    return [key, isTable(other) && isTable(value) ? merged(other, value) : value];
  });
  return { ...below, ...Object.fromEntries(entries) };
}

/** Each key has a list of `value:Effect`. */
export const taintTable = ({ taints }: BootNode): Record<string, string[]> =>
  Object.fromEntries(
    [...Map.groupBy(taints, ({ key }) => key)].map(([key, alike]) => [
      key,
      alike.map(({ value = '', effect }) => `${value}:${effect}`),
    ]),
  );

/** Without `--dirs`, releases before 1.46 bind nothing. */
const INSTANCE_STORE = {
  commands: [
    ['apiclient', 'ephemeral-storage', 'init'],
    ['apiclient', 'ephemeral-storage', 'bind', '--dirs', '/var/lib/containerd', '/var/lib/kubelet', '/var/log/pods'],
  ],
  mode: 'always',
  essential: true,
};

/** Only those that the profile sets, so that `aws.userData` can set the others. */
function tuningSettings({ tuning }: BootNode): Table {
  const { clusterDNS, evictionMaxPodGracePeriod: seconds } = tuning;
  const settings = {
    'eviction-hard': tuning.evictionHard,
    'eviction-soft': tuning.evictionSoft,
    'eviction-soft-grace-period': tuning.evictionSoftGracePeriod,
    'eviction-max-pod-grace-period': seconds === undefined ? undefined : BigInt(seconds),
    'cluster-dns-ip': clusterDNS?.length === 1 ? clusterDNS[0] : clusterDNS,
    'image-gc-high-threshold-percent': tuning.imageGCHighThresholdPercent?.toString(),
    'image-gc-low-threshold-percent': tuning.imageGCLowThresholdPercent?.toString(),
    'cpu-cfs-quota-enforced': tuning.cpuCFSQuota,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

export function bottlerocketBootData(cluster: EksCluster, node: BootNode): string {
  const defaults: Table = { settings: { kubernetes: { 'cluster-dns-ip': clusterDnsOf(cluster.serviceCidr) } } };
  const kubernetes = {
    'cluster-name': cluster.name,
    'api-server': cluster.endpoint,
    'cluster-certificate': cluster.certificateAuthority,
    'max-pods': BigInt(node.maxPods),
    'kube-reserved': node.kubeReserved,
    'system-reserved': node.systemReserved,
    'node-labels': node.labels,
    'node-taints': taintTable(node),
    ...tuningSettings(node),
  };
  const ours = {
    settings: {
      kubernetes,
      ...(node.sysctls && { kernel: { sysctl: node.sysctls } }),
      ...(node.instanceStore && { 'bootstrap-commands': { '000-neap-instance-store': INSTANCE_STORE } }),
    },
  };
  return stringify([...node.userData.map(readToml), ours].reduce(merged, defaults), { numbersAsFloat: true });
}
