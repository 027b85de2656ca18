import { z } from 'zod';
import { SECURITY_GROUPS, type Settings, SUBNETS, VPC, zoneIdOf } from '../account.ts';
import type { Ledger } from '../ledger.ts';
import { type Action, action, filters, pageOf, paging, passes, tagSet } from '../wire.ts';

/** `sizes` has the addresses of the subnets that a test has shrunk. */
export function networkActions(
  { pageSize }: Settings,
  ledger: Ledger,
  sizes: ReadonlyMap<string, number>,
): Record<string, Action> {
  const query = z.strictObject({ Filter: filters, ...paging(1000) });
  const taken = (subnet: string) => ledger.live().filter(({ order }) => order.subnet === subnet).length;
  return {
    DescribeSubnets: action(query, (input) => {
      const { items, nextToken } = pageOf(SUBNETS, input, pageSize, ({ id }) =>
        passes(input.Filter, {}, { 'vpc-id': VPC, 'subnet-id': id }),
      );
      const subnetSet = items.map(({ id, zone, isPublic, addresses }) => ({
        subnetId: id,
        vpcId: VPC,
        state: 'available',
        availabilityZone: zone,
        availabilityZoneId: zoneIdOf(zone),
        mapPublicIpOnLaunch: isPublic,
        availableIpAddressCount: Math.max(0, (sizes.get(id) ?? addresses) - taken(id)),
        tagSet: tagSet({ Name: id, [`kubernetes.io/role/${isPublic ? 'elb' : 'internal-elb'}`]: '1' }),
      }));
      return { subnetSet, nextToken };
    }),

    DescribeSecurityGroups: action(query, (input) => {
      const { items, nextToken } = pageOf(SECURITY_GROUPS, input, 1, () => passes(input.Filter, {}, { 'vpc-id': VPC }));
      const securityGroupInfo = items.map((groupId) => ({
        groupId,
        vpcId: VPC,
        tagSet: tagSet({ role: groupId === SECURITY_GROUPS[0] ? 'cluster' : 'extra' }),
      }));
      return { securityGroupInfo, nextToken };
    }),
  };
}
