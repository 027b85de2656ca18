import { hash } from 'node:crypto';
import {
  CreateLaunchTemplateCommand,
  type CreateLaunchTemplateRequest,
  DeleteLaunchTemplateCommand,
  type EC2Client,
  type LaunchTemplate,
  type LaunchTemplateBlockDeviceMappingRequest,
  type LaunchTemplateInstanceNetworkInterfaceSpecificationRequest,
  paginateDescribeLaunchTemplates,
  type RequestLaunchTemplateData,
} from '@aws-sdk/client-ec2';
import type { Logger } from 'pino';
import type { AwsNode } from '../../../model/clouds/aws/config.ts';
import type { Millis } from '../../../model/text/duration.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { TAG } from '../../../model/kubernetes/keys.ts';
import { callAws, callAwsPaged, hasCode, ignoringAwsCodes } from '../errors.ts';
import { describeInstances } from '../inventory.ts';
import type { ReservationTarget } from './reservation-target.ts';
import { ownedBy, tagList, ec2TagOf } from '../tags.ts';

/** EC2 puts it on every instance that is made from a template. */
const TEMPLATE_TAG = 'aws:ec2launchtemplate:id';

export interface TemplateContent extends Pick<AwsNode, 'metadata' | 'detailedMonitoring'> {
  imageId: string;
  instanceProfile?: string;
  securityGroups: readonly string[];
  disks: LaunchTemplateBlockDeviceMappingRequest[];
  interfaces?: LaunchTemplateInstanceNetworkInterfaceSpecificationRequest[];
  placementGroupId?: string;
  /** EC2 adds these to the tags that the CreateFleet request gives. */
  instanceTags?: Record<string, string>;
  reservation?: ReservationTarget;
}

export interface BootData {
  /** In base64. */
  userData: string;
  /** If `userData` holds a secret: text without it, which changes whenever `userData` does. */
  fingerprint?: string;
}

const namePrefix = (cluster: string) => `neap-${cluster}-`;

/** A hop limit of 1 keeps pods that are not on the host's network from getting the node's IAM role. */
function metadataOptions({ hopLimit = 1, tokens = 'required', ipv6 }: AwsNode['metadata'] = {}) {
  return {
    HttpEndpoint: 'enabled',
    HttpTokens: tokens,
    HttpPutResponseHopLimit: hopLimit,
    ...(ipv6 && { HttpProtocolIpv6: 'enabled' as const }),
    // An account may turn this on by default, and EC2 then refuses every tag key that holds a slash.
    InstanceMetadataTags: 'disabled',
  } as const;
}

export function templateData(content: TemplateContent, userData?: string): RequestLaunchTemplateData {
  const { imageId, instanceProfile: profile, interfaces, disks, placementGroupId, instanceTags, reservation } = content;
  const Groups = content.securityGroups.toSorted();
  return {
    ImageId: imageId,
    IamInstanceProfile: profile ? { [profile.startsWith('arn:') ? 'Arn' : 'Name']: profile } : undefined,
    ...(interfaces
      ? { NetworkInterfaces: interfaces.map((each) => ({ ...each, Groups })) }
      : { SecurityGroupIds: Groups }),
    UserData: userData,
    MetadataOptions: metadataOptions(content.metadata),
    BlockDeviceMappings: disks,
    ...(placementGroupId && { Placement: { GroupId: placementGroupId } }),
    ...(content.detailedMonitoring && { Monitoring: { Enabled: true } }),
    ...(instanceTags && { TagSpecifications: [{ ResourceType: 'instance', Tags: tagList(instanceTags) }] }),
    ...(reservation && {
      // Where the reservation has no room, the launch fails, and does not buy at the on-demand price.
      CapacityReservationSpecification: {
        CapacityReservationPreference: 'capacity-reservations-only',
        CapacityReservationTarget: { CapacityReservationId: reservation.id },
      },
    }),
    ...(reservation?.isBlock && { InstanceMarketOptions: { MarketType: 'capacity-block' } }),
  };
}

export function templateInput(
  cluster: string,
  content: TemplateContent,
  { userData, fingerprint = userData }: Partial<BootData>,
  tags: Record<string, string> = {},
): CreateLaunchTemplateRequest & { LaunchTemplateName: string } {
  // The name goes into workflow history, where the hash of a weak token could be guessed at.
  const digest = hash('sha256', JSON.stringify(templateData(content, fingerprint)));
  return {
    LaunchTemplateName: namePrefix(cluster) + digest.slice(0, 20),
    LaunchTemplateData: templateData(content, userData),
    TagSpecifications: [{ ResourceType: 'launch-template', Tags: tagList({ ...tags, [TAG.cluster]: cluster }) }],
  };
}

/** Asks EC2 every time, because another process may have deleted the template as unused. */
export async function ensureTemplate(ec2: EC2Client, input: CreateLaunchTemplateRequest): Promise<void> {
  await callAws('CreateLaunchTemplate', ec2.send(new CreateLaunchTemplateCommand(input))).catch(
    ignoringAwsCodes('InvalidLaunchTemplateName.AlreadyExistsException'),
  );
}

export async function listLaunchTemplates(ec2: EC2Client, cluster: string): Promise<LaunchTemplate[]> {
  const pages = paginateDescribeLaunchTemplates(
    { client: ec2, pageSize: 200 },
    { Filters: [{ Name: `tag:${TAG.cluster}`, Values: [cluster] }] },
  );
  const tagged = await callAwsPaged('DescribeLaunchTemplates', pages, (page) => page.LaunchTemplates);
  return tagged.filter(({ LaunchTemplateName }) => LaunchTemplateName?.startsWith(namePrefix(cluster)));
}

export async function removeUnusedTemplates(
  ec2: EC2Client,
  cluster: string,
  minAge: Millis,
  log: Logger,
): Promise<string[]> {
  const old = (await listLaunchTemplates(ec2, cluster)).filter(
    ({ CreateTime }) => Date.now() - Number(CreateTime) >= minAge,
  );
  if (old.length === 0) return [];

  const live = (await describeInstances(ec2, ownedBy(cluster))).filter(({ State }) => State?.Name !== 'terminated');
  const used = new Set(live.map((instance) => ec2TagOf(instance, TEMPLATE_TAG)));
  const removed: string[] = [];
  for (const { LaunchTemplateId, LaunchTemplateName: name = '' } of old) {
    if (used.has(LaunchTemplateId)) continue;
    try {
      await callAws('DeleteLaunchTemplate', ec2.send(new DeleteLaunchTemplateCommand({ LaunchTemplateId })));
      removed.push(name);
    } catch (error) {
      // A template that cannot be deleted must not stop the deletion of the others. The next sweep tries again.
      if (hasCode(error, 'InvalidLaunchTemplateId.NotFound')) continue;
      log.warn({ template: name, reason: messageOf(error) }, 'Could not delete a launch template');
    }
  }
  return removed;
}
