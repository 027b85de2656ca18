/** Judges a new pool as OKE and Compute would, and works out from it what each of its kubelets registers. */
import type { models } from 'oci-containerengine';
import { GPU_RESOURCE, LABEL } from '../../model/kubernetes/keys.ts';
import { okeNodeResources, podsByVnics } from '../../model/clouds/oci/allocatable.ts';
import {
  archOf,
  isFlexible,
  PREEMPTIBLE,
  okeTypeName,
  vcpusPerOcpu,
  zoneOf,
} from '../../model/clouds/oci/instance-type.ts';
import { parseQuantity } from '../../model/kubernetes/quantity.ts';
import { ApiError } from '../faults.ts';
import type { MachineOrder } from '../pools/machines.ts';
import { DOMAINS, imagesFor, priceMicros, REGION, SHAPES } from './catalog.ts';

type Details = models.CreateNodePoolDetails;

function demand(holds: unknown, message: string): asserts holds {
  if (!holds) throw new ApiError('InvalidParameter', message);
}

function hardwareOf({ nodeShape: shape, nodeShapeConfig }: Details) {
  const sold = SHAPES.find(({ described }) => described.shape === shape);
  demand(sold, `Invalid nodeShape: ${shape}`);
  demand(isFlexible(shape) === (nodeShapeConfig !== undefined), 'Invalid nodeShapeConfig: it is for flexible shapes');
  const { ocpuOptions, memoryOptions, maxVnicAttachments = 2, gpus = 0 } = sold.described;
  const { ocpus = 0, memoryInGBs: memoryGiB = 0 } = nodeShapeConfig ?? sold.described;
  demand(Number.isInteger(ocpus) && ocpus >= 1 && ocpus <= (ocpuOptions?.max ?? ocpus), 'Invalid number of OCPUs');
  const mostGiB = Math.min(64 * ocpus, memoryOptions?.maxInGBs ?? Infinity);
  demand(memoryGiB >= ocpus && memoryGiB <= mostGiB, 'Invalid ratio of memory in GB to OCPUs');
  const vnics = isFlexible(shape) ? Math.min(Math.max(ocpus, 2), 24) : maxVnicAttachments;
  return { sold, shape, ocpus, memoryGiB, vcpus: ocpus * vcpusPerOcpu(shape), vnics, gpus };
}

export function validate(details: Details, version: string): void {
  const { sold, shape, vnics, gpus } = hardwareOf(details);
  const { name, freeformTags = {}, nodeConfigDetails, nodeSourceDetails, kubernetesVersion } = details;
  demand(name.length <= 32, 'Invalid name: it is too long');
  demand(kubernetesVersion === version, 'Invalid kubernetesVersion');
  const keys = Object.keys(freeformTags);
  demand(keys.length <= 10 && !keys.some((key) => /[. ]/.test(key)), 'Invalid tags');

  const [place] = nodeConfigDetails?.placementConfigs ?? [];
  demand(place && DOMAINS.includes(place.availabilityDomain) && place.subnetId, 'Invalid placementConfigs');
  demand(sold.preemptible || !place.preemptibleNodeConfig, `Shape ${shape} cannot be preemptible`);
  const pods = nodeConfigDetails?.nodePoolPodNetworkOptionDetails;
  demand(pods?.cniType === 'OCI_VCN_IP_NATIVE' && 'podSubnetIds' in pods, "The pod network must be the cluster's");
  demand((pods.maxPodsPerNode ?? 31) <= podsByVnics(vnics), 'Invalid maxPodsPerNode: the shape has too few VNICs');

  // An image that is not OKE's is taken on trust.
  const image = imagesFor(version).find(({ imageId }) => imageId === nodeSourceDetails?.imageId)?.sourceName;
  if (image === undefined) return demand(nodeSourceDetails?.imageId, 'Invalid nodeSourceDetails');
  const suits = image.includes('aarch64') === (archOf(shape) === 'arm64') && image.includes('GPU') === gpus > 0;
  demand(suits && image.includes(`OKE-${version.slice(1)}`), 'Node shape and image are not compatible');
}

/** The script is read, never run. */
function bootOf({ nodeMetadata }: Details) {
  const script = Buffer.from(nodeMetadata?.user_data ?? '', 'base64').toString();
  const extra = /^bash \/var\/run\/oke-init\.sh --kubelet-extra-args '([^']*)'$/m.exec(script)?.[1] ?? '';
  const flag = (name: string) => new RegExp(`--${name}=(\\S+)`).exec(extra)?.[1];
  const amount = (name: string, resource: string) =>
    parseQuantity(resource, new RegExp(`${resource}=([^,]+)`).exec(flag(name) ?? '')?.[1] ?? 0) ?? 0;
  const reserved = (name: string) => ({ cpu: amount(name, 'cpu'), memory: amount(name, 'memory') });
  const taints = (flag('register-with-taints')?.split(',') ?? []).map((written) => {
    const [, key = '', value, effect = ''] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(written) ?? [];
    return { key, ...(value && { value }), effect };
  });
  const sizing = {
    maxPods: Number(flag('max-pods') ?? 110),
    kubeReserved: reserved('kube-reserved'),
    systemReserved: reserved('system-reserved'),
  };
  return { taints, sizing, growsDisk: script.includes('oci-growfs') };
}

export function orderFor(details: Details, ids: { pool: string; instance: string; address: string }): MachineOrder {
  const size = hardwareOf(details);
  const [place] = details.nodeConfigDetails?.placementConfigs ?? [];
  const [zone, spot] = [zoneOf(place?.availabilityDomain ?? ''), place?.preemptibleNodeConfig !== undefined];
  const { taints, sizing, growsDisk } = bootOf(details);
  const own = [...(spot ? [PREEMPTIBLE] : []), ...(size.gpus ? [GPU_RESOURCE] : [])];
  const lacking = own.filter((key) => !taints.some((taint) => taint.key === key));
  const given = (details.initialNodeLabels ?? []).map(({ key = '', value = '' }) => [key, value] as const);
  const labels = {
    ...Object.fromEntries([...given, ...own.map((key) => [key, 'true'] as const)]),
    [LABEL.os]: 'linux',
    [LABEL.betaOs]: 'linux',
    [LABEL.arch]: archOf(size.shape),
    [LABEL.betaArch]: archOf(size.shape),
    [LABEL.hostname]: ids.address,
    [LABEL.instanceType]: size.shape,
    [LABEL.zone]: zone,
    [LABEL.region]: REGION,
    'node.info.ds_proxymux_client': 'true',
    'oci.oraclecloud.com/fault-domain': 'FAULT-DOMAIN-1',
  };
  return {
    pool: ids.pool,
    instanceType: okeTypeName(size),
    zone,
    capacityType: spot ? 'spot' : 'on-demand',
    vcpus: size.vcpus,
    priceMicros: priceMicros(size.sold, size.ocpus, size.memoryGiB, spot),
    node: {
      providerId: ids.instance,
      nodeName: ids.address,
      labels,
      taints: [...taints, ...lacking.map((key) => ({ key, effect: 'NoSchedule' }))],
      ...okeNodeResources(size, sizing, growsDisk ? (details.nodeSourceDetails?.bootVolumeSizeInGBs ?? 50) : 50),
      gpus: size.gpus,
    },
  };
}
