/** An agent pool's properties on the wire: what AKS refuses, what it adds, and the Node that comes of them. */
import * as z from 'zod';
import { AKS_DOMAIN, aksNodeResources, SPOT_TAINT } from '../../model/clouds/azure/instance-type.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { describeTaint, type Taint } from '../../model/kubernetes/taint.ts';
import { ApiError } from '../faults.ts';
import type { BootedMachine } from '../machine-host.ts';
import { REGION, type Size, SIZES, ZONES } from './market.ts';

export const NODE_GROUP = `MC_lab_lab_${REGION}`;
export const POOL_LABEL = `${AKS_DOMAIN}/agentpool`;

const TAINT = /^([-\w./]+)=([-\w.]*):(NoSchedule|PreferNoSchedule|NoExecute)$/;
const RESERVED_LABEL =
  /^(kubernetes\.azure\.com|(beta\.|topology\.)?kubernetes\.io)\/|^node\.kubernetes\.io\/instance-type$/;
const FIXED = [
  'type',
  'vmSize',
  'maxPods',
  'availabilityZones',
  'scaleSetPriority',
  'osDiskType',
  'osDiskSizeGB',
  'capacityReservationGroupID',
];

const count = z.int().min(0).max(1000);
const schema = z.looseObject({
  type: z.enum(['VirtualMachineScaleSets', 'VirtualMachines']).default('VirtualMachineScaleSets'),
  count: count.optional(),
  vmSize: z.string().optional(),
  virtualMachinesProfile: z
    .object({ scale: z.object({ manual: z.tuple([z.object({ size: z.string(), count })]) }) })
    .optional(),
  mode: z.enum(['User', 'System']),
  availabilityZones: z.array(z.enum(ZONES)).optional(),
  scaleSetPriority: z.enum(['Regular', 'Spot']).optional(),
  capacityReservationGroupID: z.string().optional(),
  osSKU: z.string().default('Ubuntu'),
  osDiskType: z.enum(['Managed', 'Ephemeral']).optional(),
  osDiskSizeGB: z.int().min(30).max(2048).default(128),
  artifactStreamingProfile: z.object({ enabled: z.boolean() }).optional(),
  maxPods: z.int().min(10).max(250).default(250),
  nodeLabels: z.record(z.string(), z.string()).default({}),
  nodeTaints: z.array(z.string().regex(TAINT)).default([]),
  tags: z.record(z.string().regex(/^[^<>%&\\?/]+$/), z.string()).default({}),
  nodeInitializationTaints: z.never('is allowed only in operations on the managed cluster').optional(),
  nodeImageVersion: z.never('would roll the pool back, and no earlier version is known').optional(),
});

export type Settings = z.output<typeof schema>;

export const countOf = (settings: Settings): number =>
  settings.virtualMachinesProfile?.scale.manual[0].count ?? settings.count ?? 1;

export function setCount(settings: Settings, value: number): void {
  if (settings.virtualMachinesProfile) settings.virtualMachinesProfile.scale.manual[0].count = value;
  else settings.count = value;
}

export function sizeOf(settings: Settings): Size {
  const name = settings.virtualMachinesProfile?.scale.manual[0].size ?? settings.vmSize;
  const size = SIZES.find((each) => each.name === name);
  if (!size) throw new ApiError('VMSizeNotSupported', `Virtual Machine size '${name}' is not supported in ${REGION}.`);
  return size;
}

export const zoneOf = ({ availabilityZones: [zone] = [] }: Settings): string => (zone ? `${REGION}-${zone}` : '0');

function refuse(broken: unknown, code: string, message: string): void {
  if (broken) throw new ApiError(code, message);
}

/** The pool's properties once AKS has filled in its own. `old` are those of the pool that is being replaced. */
export function admit(properties: unknown, old?: Settings): Settings {
  const { data: settings, error } = schema.safeParse(properties);
  if (!settings) throw new ApiError('InvalidParameter', z.prettifyError(error));
  const plain = settings.type === 'VirtualMachines';
  const { count, vmSize, availabilityZones, virtualMachinesProfile } = settings;
  refuse(plain !== Boolean(virtualMachinesProfile), 'InvalidParameter', 'The scale profile does not suit the type.');
  refuse(plain && (count ?? vmSize ?? availabilityZones) !== undefined, 'InvalidParameter', 'Only for scale sets.');

  const fits = sizeOf(settings).localGiB >= settings.osDiskSizeGB;
  settings.osDiskType ??= fits ? 'Ephemeral' : 'Managed';
  refuse(settings.osDiskType === 'Ephemeral' && !fits, 'VMCannotFitEphemeralOSDisk', 'The OS disk does not fit.');
  const reserved = Object.keys(settings.nodeLabels).find((key) => RESERVED_LABEL.test(key) && !old?.nodeLabels[key]);
  refuse(reserved, 'InvalidNodeLabelKey', `The label ${reserved} is reserved.`);
  const changed = old && FIXED.find((key) => String(settings[key]) !== String(old[key]));
  refuse(changed, 'PropertyChangeNotAllowed', `Changing property '${changed}' is not allowed.`);

  if (settings.scaleSetPriority === 'Spot') {
    settings.nodeLabels[SPOT_TAINT.key] = 'spot';
    settings.nodeTaints = [...new Set([...settings.nodeTaints, describeTaint(SPOT_TAINT)])];
  }
  return { kubeletDiskType: 'OS', upgradeSettings: { maxSurge: '10%' }, enableFIPS: false, ...settings };
}

export const taintsOf = ({ nodeTaints }: Settings): Taint[] =>
  nodeTaints.map((written) => {
    const [, key = '', value, effect = ''] = TAINT.exec(written) ?? [];
    return { key, ...(value && { value }), effect };
  });

export function nodeOf(pool: string, settings: Settings): Omit<BootedMachine, 'providerId' | 'nodeName'> {
  const { name, arch, vcpus, memoryGiB, gpus } = sizeOf(settings);
  const added = {
    cluster: NODE_GROUP,
    mode: settings.mode.toLowerCase(),
    role: 'agent',
    priority: settings.scaleSetPriority?.toLowerCase() ?? 'regular',
    'os-sku': settings.osSKU,
    'sku-cpu': String(vcpus),
    // The simulated cluster has Azure CNI Overlay with Cilium.
    'azure-cni-overlay': 'true',
    'podnetwork-type': 'overlay',
    'ebpf-dataplane': 'cilium',
    ...(settings.artifactStreamingProfile?.enabled && { 'artifactstreaming-enabled': 'true' }),
    'nodepool-type': settings.type,
    ...(gpus > 0 && { accelerator: 'nvidia' }),
  };
  return {
    labels: {
      ...settings.nodeLabels,
      ...Object.fromEntries(Object.entries(added).map(([key, value]) => [`${AKS_DOMAIN}/${key}`, value])),
      agentpool: pool,
      [POOL_LABEL]: pool,
      [LABEL.os]: 'linux',
      [LABEL.betaOs]: 'linux',
      [LABEL.arch]: arch,
      [LABEL.betaArch]: arch,
      [LABEL.instanceType]: name,
      [LABEL.region]: REGION,
      [LABEL.zone]: zoneOf(settings),
      'topology.disk.csi.azure.com/zone': settings.availabilityZones ? zoneOf(settings) : '',
    },
    taints: taintsOf(settings),
    ...aksNodeResources(
      { vcpus, memoryMiB: memoryGiB * 1024 },
      { maxPods: settings.maxPods, diskGiB: settings.osDiskSizeGB },
    ),
    gpus,
  };
}
