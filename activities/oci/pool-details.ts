/** The request that makes a pool. */
import type { models } from 'oci-containerengine';
import { UserError } from '../../model/text/errors.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { OKE_DEFAULT_DISK_GIB } from '../../model/clouds/oci/allocatable.ts';
import { cloudTaints, isFlexible, PREEMPTIBLE, PROXYMUX_LABEL, zoneOf } from '../../model/clouds/oci/instance-type.ts';
import type { PoolSpec } from '../../model/clouds/pool-provider.ts';
import { bootScript } from './boot-script.ts';
import { type OkeCatalog, okeSizingOf } from './catalog.ts';
import { type OkeCluster, VCN_NATIVE } from './cluster.ts';
import { imageKindOf } from './images.ts';
import { tagsFor } from './tags.ts';

const SET_BY_OTHERS: string[] = [
  LABEL.os,
  LABEL.arch,
  LABEL.betaOs,
  LABEL.betaArch,
  LABEL.hostname,
  LABEL.instanceType,
  LABEL.zone,
  LABEL.region,
  PREEMPTIBLE,
  PROXYMUX_LABEL,
];

/** Throws a `UserError` if no such pool can be made. `owner` is the cluster's name in our tags. */
export async function poolDetails(
  spec: PoolSpec,
  {
    owner,
    clusterId,
    cluster,
    catalog,
  }: { owner: string; clusterId: string; cluster: OkeCluster; catalog: OkeCatalog },
): Promise<models.CreateNodePoolDetails> {
  const { oci, kubelet } = spec.settings;
  const place = (await catalog.placements(oci)).find((each) => zoneOf(each.availabilityDomain) === spec.zone);
  const size = place && (await catalog.sizesIn(place.availabilityDomain)).get(spec.instanceType);
  if (!place || !size) throw new UserError(`${spec.instanceType} is not offered in ${spec.zone}`);
  const { version, images } = await catalog.options.latest();
  const kind = imageKindOf(size);
  const imageId = oci.images?.[kind] ?? images[kind];
  if (!imageId) throw new UserError(`OKE lists no ${kind} image for ${version}; set oci.images.${kind}`);

  const sizing = okeSizingOf(size, cluster, kubelet);
  // The kubelet heeds only the last list of taints that it is given, so ours has to hold OKE's own.
  const taints = [...cloudTaints(size, spec.capacityType), ...spec.taints];
  const tags = { freeformTags: tagsFor(owner, spec), definedTags: oci.definedTags };
  const preemptible = { preemptionAction: { type: 'TERMINATE', isPreserveBootVolume: false } };
  return {
    compartmentId: cluster.compartmentId,
    clusterId,
    name: spec.name,
    kubernetesVersion: version,
    nodeShape: size.shape,
    nodeShapeConfig: isFlexible(size.shape) ? { ocpus: size.ocpus, memoryInGBs: size.memoryGiB } : undefined,
    nodeSourceDetails: { sourceType: 'IMAGE', imageId, bootVolumeSizeInGBs: oci.diskGiB ?? OKE_DEFAULT_DISK_GIB },
    nodeMetadata: { user_data: bootScript(taints, sizing, spec.settings) },
    initialNodeLabels: Object.entries(spec.labels)
      .filter(([key]) => !SET_BY_OTHERS.includes(key))
      .map(([key, value]) => ({ key, value })),
    sshPublicKey: oci.sshPublicKey,
    // For whenever OKE removes a node of its own choice: it drains first, and gives up rather than force.
    nodeEvictionNodePoolSettings: { evictionGraceDuration: 'PT60M', isForceDeleteAfterGraceDuration: false },
    ...tags,
    nodeConfigDetails: {
      size: 0,
      nsgIds: place.securityGroups,
      kmsKeyId: oci.kmsKey,
      isPvEncryptionInTransitEnabled: oci.encryptInTransit,
      ...tags,
      placementConfigs: [
        {
          availabilityDomain: place.availabilityDomain,
          subnetId: place.subnet,
          preemptibleNodeConfig: spec.capacityType === 'spot' ? preemptible : undefined,
        },
      ],
      nodePoolPodNetworkOptionDetails: cluster.vcnNative
        ? {
            cniType: VCN_NATIVE,
            maxPodsPerNode: sizing.maxPods,
            podSubnetIds: place.podSubnets,
            podNsgIds: place.podSecurityGroups,
          }
        : { cniType: 'FLANNEL_OVERLAY' },
    },
  };
}
