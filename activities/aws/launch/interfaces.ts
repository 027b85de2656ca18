import type { LaunchTemplateInstanceNetworkInterfaceSpecificationRequest as Interface } from '@aws-sdk/client-ec2';
import type { AwsNode } from '../../../model/clouds/aws/config.ts';
import type { Ec2Spec } from '../../../model/clouds/aws/instance-type.ts';

/**
 * The network interfaces that a machine starts with, without their security groups. Undefined if the one that EC2 makes
 * by itself will do.
 */
export function interfacesOf({ efa, ipv6, publicIp }: AwsNode, spec: Ec2Spec): Interface[] | undefined {
  const { efaInterfaces = 0, networkCards = 1 } = spec;
  const efas = efa ? efaInterfaces : 0;
  if (efas === 0 && !ipv6 && publicIp === undefined) return undefined;
  // A type with several EFAs and one more card than that has none on its first card.
  const isFirstEfa = efas > 0 && !(efas > 1 && efas < networkCards);
  const first: Interface = {
    DeviceIndex: 0,
    ...(isFirstEfa && { InterfaceType: 'efa' }),
    AssociatePublicIpAddress: publicIp,
    ...(ipv6 && { Ipv6AddressCount: 1, PrimaryIpv6: true }),
  };
  // These take no IP address, and so add no route.
  const others = Array.from({ length: efas - Number(isFirstEfa) }, (_, index) => ({
    NetworkCardIndex: index + 1,
    DeviceIndex: 1,
    InterfaceType: 'efa-only',
  }));
  return [first, ...others].map((each) => ({ ...each, DeleteOnTermination: true }));
}
