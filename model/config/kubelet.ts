/** A profile's kubelet and kernel settings. Not every cloud can honour them all, and one that cannot refuses them. */
import * as z from 'zod';
import { parseQuantity } from '../kubernetes/quantity.ts';
import * as value from './values.ts';

const reservation = (whose: string) =>
  z
    .strictObject({
      cpu: value.quantity('cpu').optional(),
      memory: value.quantity('memory').optional(),
      'ephemeral-storage': value.quantity('ephemeral-storage').optional(),
    })
    .optional()
    .describe(`The \`cpu\`, \`memory\` and \`ephemeral-storage\` reserved for ${whose}. Default: the cloud's formula.`);

const oneLine = value.text.pipe(
  z.string().regex(/^[\x20-\x7e]{1,256}$/, 'must be one line of up to 256 ASCII characters'),
);

const SIGNALS = [
  'memory.available',
  'nodefs.available',
  'nodefs.inodesFree',
  'imagefs.available',
  'imagefs.inodesFree',
  'pid.available',
];

const signal = z.string().refine((name) => SIGNALS.includes(name), `must be one of ${SIGNALS.join(', ')}`);

const percentIn = (threshold: string) => Number(/^(\d+(?:\.\d+)?)%$/.exec(threshold)?.[1]);

const threshold = value.text.refine(
  (written) => percentIn(written) <= 100 || (/^[\w.]+$/.test(written) && (parseQuantity('', written) ?? 0) > 0),
  'must be a quantity over 0 or a percentage, such as 500Mi or 10%',
);

/** What a hard eviction threshold takes off a node's allocatable. To the kubelet, 100% switches the signal off. */
export function evictionMargin(threshold: string, capacity: number): number {
  if (!threshold.endsWith('%')) return parseQuantity('', threshold) ?? 0;
  return threshold === '100%' ? 0 : Math.ceil((capacity * percentIn(threshold)) / 100);
}

const thresholds = z.record(signal, threshold).optional();

/** These have the names and the shapes that they have in a KubeletConfiguration. */
const tuningSchema = z.strictObject({
  evictionHard: thresholds.describe(
    'Evict at once below these, by signal. Default: `memory.available: 100Mi`, `nodefs.available: 10%`, `nodefs.inodesFree: 5%`.',
  ),
  evictionSoft: thresholds.describe('Evict after a grace period below these, by signal.'),
  evictionSoftGracePeriod: z
    .record(signal, value.duration())
    .optional()
    .describe('That grace period, for each signal of `evictionSoft`.'),
  evictionMaxPodGracePeriod: value
    .between(0, 86_400)
    .optional()
    .describe('Seconds that a pod gets in a soft eviction.'),
  clusterDNS: z
    .array(z.union([z.ipv4(), z.ipv6()], { error: 'must be an IP address' }))
    .min(1)
    .optional()
    .describe("The DNS servers of pods. Default: the cluster's DNS Service."),
  imageGCHighThresholdPercent: value
    .between(1, 100)
    .optional()
    .describe('Delete unused images once the disk is this full. Default: 85.'),
  imageGCLowThresholdPercent: value
    .between(0, 99)
    .optional()
    .describe('Delete them until it is this full. Default: 80.'),
  cpuCFSQuota: z.boolean().optional().describe('Whether CPU limits are enforced. Default: true.'),
});

export type KubeletTuning = z.output<typeof tuningSchema>;

export const TUNING_KEYS = tuningSchema.keyof().options;

/** Only the keys that are set. */
export const tuningOf = (kubelet: KubeletTuning): KubeletTuning =>
  Object.fromEntries(TUNING_KEYS.flatMap((key) => (kubelet[key] === undefined ? [] : [[key, kubelet[key]]])));

/** A kubelet with such settings does not start. */
function checkTuning(kubelet: KubeletTuning, context: z.RefinementCtx): void {
  const { evictionSoft = {}, evictionSoftGracePeriod = {} } = kubelet;
  const { imageGCHighThresholdPercent: high = 85, imageGCLowThresholdPercent: low = 80 } = kubelet;
  const refuse = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
  for (const name of Object.keys(evictionSoft))
    if (!(name in evictionSoftGracePeriod))
      refuse(['evictionSoftGracePeriod', name], 'must be given, as in evictionSoft');
  if (low >= high) refuse(['imageGCLowThresholdPercent'], `must be under the high threshold of ${high}, and is ${low}`);
}

const kubeletSchema = z.strictObject({
  maxPods: value
    .atLeast(1)
    .optional()
    .describe("Maximum number of pods on a node. Default: the cloud's formula, of which Neap plans for at most 110."),
  podsPerCore: value.count.optional().describe('Lowers that maximum to this many for each vCPU. 0 sets no such limit.'),
  kubeReserved: reservation('the kubelet and the container runtime'),
  systemReserved: reservation('the operating system'),
  ...tuningSchema.shape,
});

/** The paths of the settings that are given, and that only a cloud with `tunesKubelet` honours. */
export const tunedPaths = (kubelet: z.output<typeof kubeletSchema>): string[][] => [
  ...Object.keys(tuningOf(kubelet)).map((key) => ['kubelet', key]),
  ...(kubelet.podsPerCore ? [['kubelet', 'podsPerCore']] : []),
  ...(['kubeReserved', 'systemReserved'] as const)
    .filter((key) => kubelet[key]?.['ephemeral-storage'] !== undefined)
    .map((key) => ['kubelet', key, 'ephemeral-storage']),
];

export const nodeSettingFields = {
  kubelet: kubeletSchema.superRefine(checkTuning).prefault({}),
  sysctls: z
    .record(
      z.string().regex(/^[a-z0-9_]+(\.[-\w]+)+$/, 'must be the name of a sysctl, such as net.core.somaxconn'),
      oneLine,
    )
    .optional()
    .describe('Kernel parameters, by name.'),
  sysfs: z
    .record(z.string().regex(/^\/sys(\/\w[-\w.:]*)+$/, 'must be a path under /sys'), oneLine)
    .optional()
    .describe('Values to write at boot, by path, such as `/sys/kernel/mm/transparent_hugepage/enabled`.'),
};

export type KubeletAndKernel = z.output<z.ZodObject<typeof nodeSettingFields>>;
