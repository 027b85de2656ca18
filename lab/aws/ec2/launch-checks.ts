/** What EC2 refuses only at launch, when it knows the instance's type and tags as well as its template. */
import type { Settings, SimType } from '../account.ts';
import { ApiError, type Tags } from '../wire.ts';
import type { SimTemplate } from './templates.ts';

type Data = SimTemplate['data'];

const efaCountOf = ({ NetworkInterface }: Data): number =>
  NetworkInterface.filter(({ InterfaceType }) => InterfaceType !== 'interface').length;

export const securityGroupsOf = ({ NetworkInterface: [first], SecurityGroupId }: Data): string[] =>
  first?.SecurityGroupId ?? SecurityGroupId;

function interfaceProblem({ ipv6 }: Settings, type: SimType, data: Data): string | undefined {
  const { NetworkInterface: all, SecurityGroupId: groups } = data;
  const [addressed = [], bare = []] = [false, true].map((efaOnly) =>
    all.filter(({ InterfaceType }) => (InterfaceType === 'efa-only') === efaOnly),
  );
  const places = new Set(all.map(({ NetworkCardIndex, DeviceIndex }) => `${NetworkCardIndex}/${DeviceIndex}`));
  const rules: [broken: boolean, message: string][] = [
    [all.length > 0 && groups.length > 0, 'Network interfaces and instance-level security groups cannot both be given'],
    [all.length > 0 && (!places.has('0/0') || places.size < all.length), 'The device indexes are not valid'],
    [all.some((each) => each.NetworkCardIndex >= (type.networkCards ?? 1)), `${type.name} has no such network card`],
    [efaCountOf(data) > (type.efaInterfaces ?? 0), `${type.name} does not support that many EFA interfaces`],
    [
      bare.some((each) => each.Ipv6AddressCount > 0 || each.AssociatePublicIpAddress !== undefined),
      'An EFA-only interface cannot have an IP address',
    ],
    [
      addressed.length > 1 && addressed.some((each) => each.AssociatePublicIpAddress),
      'A public address cannot be given to an instance with several interfaces',
    ],
    [!ipv6 && all.some((each) => each.Ipv6AddressCount > 0), 'The subnet has no IPv6 CIDR block'],
  ];
  return rules.find(([broken]) => broken)?.[1];
}

function metadataProblem({ metadataTags }: Settings, type: SimType, { MetadataOptions = {} }: Data, tags: Tags) {
  const { InstanceMetadataTags = metadataTags ? 'enabled' : 'disabled', HttpProtocolIpv6 } = MetadataOptions;
  if (type.xen && HttpProtocolIpv6 === 'enabled') return 'The metadata service has IPv6 only on Nitro instances';
  const key = InstanceMetadataTags === 'enabled' && Object.keys(tags).find((each) => !/^[-\w+=,.@:]+$/.test(each));
  return key ? `'${key}' is not a valid tag key while tags are allowed in instance metadata` : undefined;
}

export function launchRefusal(settings: Settings, type: SimType, data: Data, tags: Tags): ApiError | undefined {
  const problem = interfaceProblem(settings, type, data) ?? metadataProblem(settings, type, data, tags);
  return problem === undefined ? undefined : new ApiError('InvalidParameterValue', problem);
}
