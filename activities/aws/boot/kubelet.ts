/** The kubelet's settings, in the formats that all kinds of boot data share. */
import type { LaunchRequest } from '../../../model/clouds/provider.ts';
import { labelKey, labelValue } from '../../../model/config/values.ts';
import type { NodeSettings } from '../../../model/config/config.ts';
import { type KubeletTuning, tuningOf } from '../../../model/config/kubelet.ts';
import { type EksKubeletSizing, EVICTION_HARD } from '../../../model/clouds/aws/allocatable.ts';
import { UserError } from '../../../model/text/errors.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { Labels } from '../../../model/catalog/offering.ts';
import { MIB } from '../../../model/kubernetes/quantity.ts';
import type { Taint } from '../../../model/kubernetes/taint.ts';
import { distinctTaints } from '../../boot-scripts.ts';

export interface BootNode extends Pick<NodeSettings, 'sysctls' | 'sysfs'> {
  labels: Labels;
  taints: readonly Taint[];
  maxPods: number;
  kubeReserved: Record<string, string>;
  systemReserved?: Record<string, string>;
  /** As in a KubeletConfiguration, with only the keys that the profile sets. */
  tuning: Omit<KubeletTuning, 'evictionSoftGracePeriod'> & { evictionSoftGracePeriod?: Record<string, string> };
  /** Whether pods and images go on local NVMe disks. */
  instanceStore: boolean;
  /** The entries of `aws.userData`. */
  userData: readonly string[];
}

const SET_BY_KUBELET: string[] = [LABEL.os, LABEL.arch, LABEL.betaOs, LABEL.betaArch, LABEL.hostname];

/**
 * Leaving these labels out lets one launch template serve every zone. RKE2 needs them: its cloud controller does not
 * know them.
 */
const SET_BY_AWS: string[] = [LABEL.instanceType, LABEL.zone, LABEL.region];

/** The kubelet's flags have no quoting: a comma or a space would begin another item or another flag. */
function checkPair(what: string, key: string, value = ''): void {
  if (labelKey.safeParse(key).success && labelValue.safeParse(value).success) return;
  throw new UserError(`${JSON.stringify(`${key}=${value}`)} is not a valid node ${what}`);
}

const bytes = (amount: number) => (amount % MIB === 0 ? `${amount / MIB}Mi` : String(amount));

function kubeletTuning(kubelet: KubeletTuning): BootNode['tuning'] {
  const { evictionHard, evictionSoftGracePeriod: periods, ...rest } = tuningOf(kubelet);
  const inSeconds = Object.entries(periods ?? {}).map(([signal, period]) => [signal, `${period / 1000}s`] as const);
  return {
    ...rest,
    // A kubelet that is given one threshold drops its defaults for the others.
    ...(evictionHard && { evictionHard: { ...EVICTION_HARD, ...evictionHard } }),
    ...(periods && { evictionSoftGracePeriod: Object.fromEntries(inSeconds) }),
  };
}

export function bootNodeOf(
  request: Pick<LaunchRequest, 'labels' | 'taints' | 'settings'>,
  { maxPods, reserved, systemReserved: system }: EksKubeletSizing,
  { onEks, hasLocalNvme = false }: { onEks: boolean; hasLocalNvme?: boolean },
): BootNode {
  const labels = Object.entries(request.labels)
    .filter(([key]) => !SET_BY_KUBELET.includes(key) && !(onEks && SET_BY_AWS.includes(key)))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const taints = distinctTaints(request.taints).map(({ key, value, effect }) => ({ key, value, effect }));
  for (const [key, value] of labels) checkPair('label', key, value);
  for (const { key, value } of taints) checkPair('taint', key, value);
  const { kubelet, sysctls, sysfs, aws } = request.settings;
  const systemDisk = system?.['ephemeral-storage'];
  return {
    labels: Object.fromEntries(labels),
    taints,
    maxPods,
    kubeReserved: {
      cpu: `${reserved.milliCpu}m`,
      memory: bytes(reserved.memoryBytes),
      'ephemeral-storage': bytes(reserved.diskBytes),
    },
    systemReserved: system && {
      cpu: `${system.cpu ?? 0}m`,
      memory: bytes(system.memory ?? 0),
      ...(systemDisk && { 'ephemeral-storage': bytes(systemDisk) }),
    },
    tuning: kubeletTuning(kubelet),
    instanceStore: hasLocalNvme && aws.instanceStore === true,
    sysctls,
    sysfs,
    userData: aws.userData ?? [],
  };
}

export const pairsOf = (record: Readonly<Record<string, string>> = {}): string[] =>
  Object.entries(record).map(([key, value]) => `${key}=${value}`);

/** EKS gives its DNS Service the tenth address of the range. */
export const clusterDnsOf = (serviceCidr: string): string =>
  serviceCidr.includes(':')
    ? serviceCidr.replace(/\/\d+$/, 'a')
    : serviceCidr.replace(/(\d+)\/\d+$/, (_, last: string) => String(Number(last) + 10));
