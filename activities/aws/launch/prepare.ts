import type { LaunchRequest, Preparation, Shortfall } from '../../../model/clouds/provider.ts';
import type { NodeSettings } from '../../../model/config/config.ts';
import { EFA_LABEL } from '../../../model/clouds/aws/attachments.ts';
import { flavourOf, imageSourceOf, needsOwnImage } from '../../../model/clouds/aws/images.ts';
import { messageOf, UserError } from '../../../model/text/errors.ts';
import { bootDataFor } from '../boot/boot-data.ts';
import type { AwsCluster } from '../cluster.ts';
import { disksOf } from './disks.ts';
import { AwsFault } from '../errors.ts';
import { type FleetCall, type FleetChoice, fleetInput, priceTag } from './fleet.ts';
import { imageIdAt } from '../images.ts';
import { interfacesOf } from './interfaces.ts';
import { instanceProfileOf } from './instance-profile.ts';
import { ensureTemplate, type TemplateContent, templateInput } from './launch-templates.ts';
import { addressesNeeded, securityGroupsOf, type Subnet, usableSubnets } from '../network.ts';
import { withPodNetwork } from '../pod-network.ts';
import { placementGroupOf } from './placement-group.ts';
import { reservationTargetOf } from './reservation-target.ts';
import type { SoldSpec } from '../catalog/specs.ts';
import type { Tools } from '../tools.ts';

/** If a launch would take more than this share of the IP addresses last seen free, the subnets are read again. */
const RECOUNT_SHARE = 0.25;

type Aws = NodeSettings['aws'];

interface TemplateInputs {
  cluster: AwsCluster;
  aws: Aws;
  spec: SoldSpec;
  subnet: Subnet;
  /** For checks only. A real launch reads the image's id without a cache. */
  fromMemory?: boolean;
}

async function imageFor({ discovery, config }: Tools, { cluster, aws, spec, fromMemory }: TemplateInputs) {
  const source = imageSourceOf(config().cloud, aws, spec);
  if (!source) throw new UserError(`there is no image for ${spec.name}; check aws.images and aws.accelerators`);
  const id = await imageIdAt(source, cluster, (key) =>
    fromMemory ? discovery.imageId(key)() : discovery.imageId(key).latest(),
  );
  if (!aws.images?.[flavourOf(spec)!]) return { id, rootDevice: '/dev/xvda' };
  const { arch, rootDevice, isAmazons } = await discovery.image(id)();
  if (arch !== spec.arch)
    throw new UserError(`image ${id} is for ${arch}, and ${spec.name} is not; check aws.images.${flavourOf(spec)}`);
  if (isAmazons && needsOwnImage(spec.name))
    throw new UserError(`the driver in AWS's image ${id} is too old for ${spec.name}; check aws.images.nvidia`);
  return { id, rootDevice };
}

export async function templateContentFor(tools: Tools, inputs: TemplateInputs): Promise<TemplateContent> {
  const { aws, spec, subnet } = inputs;
  const [image, securityGroups, instanceProfile, group] = await Promise.all([
    imageFor(tools, inputs),
    securityGroupsOf(tools, aws, subnet.vpc),
    instanceProfileOf(tools, aws),
    placementGroupOf(tools.discovery.placementGroup, aws),
  ]);
  return {
    imageId: image.id,
    instanceProfile,
    securityGroups,
    disks: disksOf(aws, image.rootDevice),
    interfaces: interfacesOf(aws, spec),
    placementGroupId: group?.id,
    metadata: { ipv6: aws.ipv6, ...aws.metadata },
    detailedMonitoring: aws.detailedMonitoring,
  };
}

async function subnetFor(tools: Tools, request: LaunchRequest, addressesEach: number) {
  const emptiest = async () =>
    (await usableSubnets(tools, request.settings.aws)).find(({ zone }) => zone === request.zone);
  const known = await emptiest();
  if (known && request.count * addressesEach <= known.freeAddresses * RECOUNT_SHARE) return known;
  await tools.discovery.subnets.latest();
  // The dispatcher may have seen nodes in a new zone first.
  if (!known) await tools.nodeDefaults.latest();
  const subnet = await emptiest();
  if (subnet) return subnet;
  throw new UserError(`profile ${request.profile} has no subnet in ${request.zone}; check aws.subnets`);
}

/** One of the types of a launch. */
interface Candidate extends Pick<LaunchRequest, 'instanceType' | 'priceMicros' | 'labels'> {
  spec: SoldSpec;
}

/** A type's labels and kubelet settings are in its boot data, so each type has a launch template of its own. */
async function choiceOf(
  tools: Tools,
  { cluster, request, content }: { cluster: AwsCluster; request: LaunchRequest; content: TemplateContent },
  { instanceType, labels, spec }: Candidate,
): Promise<FleetChoice> {
  const bootData = await bootDataFor(tools, cluster, { ...request, labels }, spec);
  const template = templateInput(cluster.name, content, bootData, request.settings.aws.tags);
  await ensureTemplate(tools.clients.ec2, template).catch((error: unknown) => {
    if (!(error instanceof AwsFault) || bootData.fingerprint === undefined || !/user ?data/i.test(error.message))
      throw error;
    // It may quote the user data, and with it the token.
    throw new AwsFault(error.kind, error.code, `CreateLaunchTemplate: ${error.code}: the user data was not accepted`);
  });
  return { instanceType, template: template.LaunchTemplateName };
}

/** The request with the settings that follow from the cluster, and from the pods that it is for. */
async function completed(tools: Tools, request: LaunchRequest): Promise<LaunchRequest> {
  const settings = await withPodNetwork(tools, request.settings);
  return { ...request, settings: { ...settings, aws: { efa: EFA_LABEL in request.labels, ...settings.aws } } };
}

async function resolve(tools: Tools, asked: LaunchRequest): Promise<Preparation> {
  const { discovery, log } = tools;
  // With the image, which is read afresh too, its version decides whether the node is outdated from the start.
  const [cluster, specs, { target, refusal }] = await Promise.all([
    discovery.cluster.latest(),
    discovery.specs(),
    reservationTargetOf(tools, asked),
  ]);
  if (refusal) return { kind: 'refused', shortfall: refusal };
  const request = await completed(tools, asked);
  const { aws } = request.settings;
  const spec = specs.get(request.instanceType);
  if (!spec) throw new UserError(`${request.instanceType} is not an instance type that Neap can launch in this region`);

  const addressesEach = addressesNeeded(cluster, aws, spec);
  const subnet = await subnetFor(tools, request, addressesEach);
  const count = Math.min(request.count, Math.floor(subnet.freeAddresses / addressesEach));
  const shortfall: Shortfall = {
    cause: 'addresses',
    message: `${subnet.id} has ${subnet.freeAddresses} free addresses, and each ${spec.name} needs ${addressesEach}`,
  };
  if (count === 0) return { kind: 'refused', shortfall };

  const alternatives = (request.alternatives ?? []).flatMap((other): Candidate | [] => {
    const found = specs.get(other.instanceType);
    const boots = found && flavourOf(found) === flavourOf(spec);
    return boots && count * addressesNeeded(cluster, aws, found) <= subnet.freeAddresses
      ? { ...other, spec: found }
      : [];
  });
  const shared = { ...(await templateContentFor(tools, { cluster, aws, spec, subnet })), reservation: target };
  const choose = (candidate: Candidate) => {
    const instanceTags = alternatives.length > 0 ? priceTag(candidate.priceMicros) : undefined;
    const content = { ...shared, interfaces: interfacesOf(aws, candidate.spec), instanceTags };
    return choiceOf(tools, { cluster, request, content }, candidate);
  };
  // The launch can do without an alternative, so throttling or a full quota of templates does not hold it up.
  const leaveOut = (error: unknown) => void log.warn(`Left a type out of launch ${request.id}: ${messageOf(error)}`);
  const planned = await choose({ ...request, spec });
  const others = await Promise.all(alternatives.map((other) => choose(other).catch(leaveOut)));
  const call: FleetCall = {
    input: fleetInput(
      cluster.name,
      { ...request, count, target },
      [planned, ...others.flatMap((each) => each ?? [])],
      subnet.id,
    ),
    preparedAtMs: Date.now(),
    ...(count < request.count && { shortfall }),
  };
  return { kind: 'prepared', call };
}

export async function prepareLaunch(tools: Tools, request: LaunchRequest): Promise<Preparation> {
  try {
    return await resolve(tools, request);
  } catch (error) {
    if (!(error instanceof UserError || (error instanceof AwsFault && error.kind === 'rejected'))) throw error;
    return { kind: 'refused', shortfall: { cause: 'configuration', message: error.message } };
  }
}
