/** CreateFleet of type `instant`, for one or more pools, each a type in a subnet with its launch template. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import {
  instanceProfileArn,
  instanceProfilesOf,
  newId,
  SECURITY_GROUPS,
  type Settings,
  SUBNETS,
  zonesOf,
} from '../account.ts';
import { boot } from '../boot/boot.ts';
import { launchRefusal, securityGroupsOf } from './launch-checks.ts';
import { placementRefusal } from './placement.ts';
import type { Reservations } from './reservations.ts';
import type { SimTemplate, Templates } from './templates.ts';
import type { FaultPlan } from '../../faults.ts';
import type { Images } from '../images.ts';
import type { Ledger, Order } from '../ledger.ts';
import { exceedsQuota } from '../quotas.ts';
import { type Action, action, ApiError, tagSpecifications } from '../wire.ts';

const IMAGE_DISK_GIB = 20;
const NO_SPOT_ROLE = new ApiError(
  'AuthFailure.ServiceLinkedRoleCreationNotPermitted',
  'These credentials may not create the service-linked role for Spot Instances',
);

const override = z.strictObject({ InstanceType: z.string(), SubnetId: z.string() });

const fleetRequest = z.strictObject({
  Type: z.literal('instant'),
  ClientToken: z.string().regex(/^[ -~]{1,64}$/),
  TargetCapacitySpecification: z.strictObject({
    TotalTargetCapacity: z.coerce.number().int().min(1),
    DefaultTargetCapacityType: z.enum(['on-demand', 'spot', 'capacity-block']),
  }),
  SpotOptions: z.strictObject({ AllocationStrategy: z.enum(['price-capacity-optimized', 'lowest-price']) }).optional(),
  LaunchTemplateConfigs: z
    .array(
      z.strictObject({
        LaunchTemplateSpecification: z.strictObject({
          LaunchTemplateName: z.string(),
          Version: z.enum(['1', '$Latest', '$Default']),
        }),
        Overrides: z.array(override).min(1),
      }),
    )
    .min(1)
    .max(50),
  TagSpecification: tagSpecifications('fleet', 'instance', 'volume', 'network-interface'),
});

type FleetRequest = z.output<typeof fleetRequest>;

interface FleetPool {
  template: SimTemplate;
  override: z.output<typeof override>;
}

function instanceProfileOf(
  settings: Settings,
  given?: { Arn: string } | { Name: string },
): string | undefined | ApiError {
  if (!given) return undefined;
  const arn = 'Arn' in given ? given.Arn : instanceProfileArn(given.Name);
  return (
    instanceProfilesOf(settings).find((name) => instanceProfileArn(name) === arn) ??
    new ApiError('InvalidParameterValue', `Invalid IAM instance profile ${arn}`)
  );
}

/** What a template refers to is checked only now, and is reported inside a successful reply. */
function orderFor(settings: Settings, images: Images, request: FleetRequest, pool: FleetPool): Order | ApiError {
  const { template } = pool;
  const { InstanceType, SubnetId } = pool.override;
  const { ImageId, UserData, BlockDeviceMapping, NetworkInterface, Placement } = template.data;
  const groups = securityGroupsOf(template.data);
  const type = settings.types.find(({ name }) => name === InstanceType);
  if (!type) return new ApiError('InvalidFleetConfiguration', `The instance type ${InstanceType} is not valid`);
  const zone = SUBNETS.find(({ id }) => id === SubnetId)?.zone;
  if (!zone) return new ApiError('InvalidSubnetID.NotFound', `The subnet ID '${SubnetId}' does not exist`);
  if (!zonesOf(type).includes(zone)) return new ApiError('Unsupported', `${type.name} is not supported in ${zone}`);
  const image = images.find(ImageId);
  if (!image) return new ApiError('InvalidAMIID.NotFound', `The image id '${ImageId}' does not exist`);
  const badGroup = groups.find((group) => !SECURITY_GROUPS.includes(group));
  if (badGroup) return new ApiError('InvalidGroup.NotFound', `The security group '${badGroup}' does not exist`);
  const instanceProfile = instanceProfileOf(settings, template.data.IamInstanceProfile);
  if (instanceProfile instanceof ApiError) return instanceProfile;

  const given = { ...template.data.TagSpecification.instance, ...request.TagSpecification.instance };
  const refusal = launchRefusal(settings, type, template.data, given);
  if (refusal) return refusal;

  const tags = { ...given, 'aws:ec2launchtemplate:id': template.id };
  const podsDisk = image.family === 'bottlerocket' ? '/dev/xvdb' : image.rootDevice;
  return {
    type,
    zone,
    capacityType: request.TargetCapacitySpecification.DefaultTargetCapacityType === 'spot' ? 'spot' : 'on-demand',
    tags,
    clientToken: request.ClientToken,
    subnet: SubnetId,
    securityGroups: groups,
    instanceProfile,
    placementGroupId: Placement?.GroupId,
    diskGiB: BlockDeviceMapping.find(({ DeviceName }) => DeviceName === podsDisk)?.Ebs.VolumeSize ?? IMAGE_DISK_GIB,
    image: image.id,
    hasNvidiaDriver: image.hasNvidiaDriver,
    setUp: () =>
      boot(settings, {
        subnet: SubnetId,
        type,
        image,
        zone,
        tags,
        securityGroups: groups,
        instanceProfile,
        hasIpv6: NetworkInterface.some(({ Ipv6AddressCount }) => Ipv6AddressCount > 0),
        userData: UserData,
      }),
  };
}

function priceOf(order: Order | ApiError): number {
  if (order instanceof ApiError) return 0;
  return order.capacityType === 'spot' ? order.type.spotMicros : order.type.onDemandMicros;
}

interface Account {
  ledger: Ledger;
  templates: Templates;
  images: Images;
  faults: FaultPlan;
  reservations: Reservations;
}

/** A dry run of RunInstances also checks the instance profile. That it checks the role for spot is an assumption. */
export function checkDryRun(settings: Settings, faults: FaultPlan, input: unknown): void {
  const given = input as Partial<SimTemplate['data']>;
  const instanceProfile = instanceProfileOf(settings, given.IamInstanceProfile);
  if (instanceProfile instanceof ApiError) throw instanceProfile;
  if (given.InstanceMarketOptions && faults.spotDisabled) throw NO_SPOT_ROLE;
}

export function createFleetAction(settings: Settings, account: Account): Action {
  const { ledger, templates, images, faults, reservations } = account;
  const answered = new Map<string, { request: FleetRequest; reply: object }>();

  function fill(order: Order, count: number): { ids: string[]; error?: ApiError } {
    const { type, zone, capacityType } = order;
    if (capacityType === 'spot' && faults.spotDisabled) return { ids: [], error: NO_SPOT_ROLE };
    // A fleet starts its instances with RunInstances, whose own limit is reported inside a successful reply.
    const refusal = faults.takeError('RunInstances');
    if (refusal) return { ids: [], error: refusal };
    const live = ledger
      .live()
      .filter(({ preExisting }) => !preExisting)
      .map(({ instance, order }) => ({ capacityType: instance.capacityType, vcpus: order.type.vcpus }));
    const ids: string[] = [];
    while (ids.length < count) {
      const misplaced = placementRefusal(ledger, order);
      if (misplaced) return { ids, error: misplaced };
      const reservationId = reservations.placeFor(order);
      if (reservationId instanceof ApiError) return { ids, error: reservationId };
      // A reservation has had its share of the quota and of the stock since it was made.
      const capped = faults.quotaCrossed({ capacityType, vcpus: (ids.length + 1) * type.vcpus }, live);
      if (!reservationId && (capped || exceedsQuota(faults, ledger, order))) {
        const code = capacityType === 'spot' ? 'MaxSpotInstanceCountExceeded' : 'VcpuLimitExceeded';
        return { ids, error: new ApiError(code, 'The request exceeds your limit of vCPUs') };
      }
      if (!reservationId && !faults.takeStock({ instanceType: type.name, zone, capacityType })) {
        return {
          ids,
          error: new ApiError('InsufficientInstanceCapacity', `There is no ${type.name} capacity in ${zone}`),
        };
      }
      const dud = faults.takeDud() && { ...order, setUp: () => Promise.reject(new Error('it was told never to join')) };
      ids.push(ledger.launch({ ...(dud || order), reservationId }).id);
    }
    return { ids };
  }

  return action(fleetRequest, (request) => {
    const earlier = answered.get(request.ClientToken);
    if (earlier && isDeepStrictEqual(earlier.request, request)) return earlier.reply;
    if (earlier) throw new ApiError('IdempotentParameterMismatch', 'The client token was used with other parameters');

    const { TotalTargetCapacity: count, DefaultTargetCapacityType: lifecycle } = request.TargetCapacitySpecification;
    const pools = request.LaunchTemplateConfigs.flatMap(({ LaunchTemplateSpecification, Overrides }) => {
      const template = templates.named(LaunchTemplateSpecification.LaunchTemplateName);
      const targeted = (order: Order | ApiError) =>
        order instanceof ApiError ? order : reservations.target(order, template, lifecycle === 'capacity-block');
      return Overrides.map((each) => ({
        order: targeted(orderFor(settings, images, request, { template, override: each })),
        launchTemplateAndOverrides: {
          launchTemplateSpecification: { launchTemplateId: template.id, version: '1' },
          overrides: { instanceType: each.InstanceType, subnetId: each.SubnetId },
        },
      }));
    });
    const reply = { fleetId: newId('fleet'), fleetInstanceSet: [] as object[], errorSet: [] as object[] };
    let missing = count;
    // The cheapest pool that has stock comes first. A pool that was tried in vain is reported even if the next made up for it.
    for (const { order, launchTemplateAndOverrides } of pools.sort((a, b) => priceOf(a.order) - priceOf(b.order))) {
      if (missing === 0) break;
      const { ids, error } = order instanceof ApiError ? { ids: [], error: order } : fill(order, missing);
      const [about, { instanceType }] = [
        { launchTemplateAndOverrides, lifecycle },
        launchTemplateAndOverrides.overrides,
      ];
      if (ids.length > 0) reply.fleetInstanceSet.push({ ...about, instanceIds: ids, instanceType });
      if (error) reply.errorSet.push({ ...about, errorCode: error.code, errorMessage: error.message });
      missing -= ids.length;
    }
    answered.set(request.ClientToken, { request, reply });
    return reply;
  });
}
