import * as z from 'zod';
import {
  CLUSTER_SECURITY_GROUP,
  layoutOf,
  NODE_SECURITY_GROUP,
  SECURITY_GROUPS,
  type Settings,
  SUBNETS,
  VPC,
  zoneIdOf,
} from '../account.ts';
import type { Ledger } from '../ledger.ts';
import { type Action, action, filters, pageOf, paging, passes, tagSet } from '../wire.ts';

const ROLE_TAGS = {
  private: { 'kubernetes.io/role/internal-elb': '1' },
  public: { 'kubernetes.io/role/elb': '1' },
  intra: {},
};

/** What each group admits from its own members. */
const GROUPS: Record<string, { role: string; admits: object[] }> = {
  [CLUSTER_SECURITY_GROUP]: { role: 'cluster', admits: [{ ipProtocol: '-1' }] },
  [NODE_SECURITY_GROUP]: {
    role: 'node',
    admits: [
      { ipProtocol: 'udp', fromPort: 53, toPort: 53 },
      { ipProtocol: 'tcp', fromPort: 1025, toPort: 65_535 },
    ],
  },
};

const LOCAL_ROUTE = { destinationCidrBlock: '10.0.0.0/16', gatewayId: 'local', state: 'active' };

/** The intra subnets are associated with no table, and so have the main one. */
const ROUTE_TABLES = [
  ...Object.entries({ private: { natGatewayId: 'nat-0a' }, public: { gatewayId: 'igw-0a' } }).map(([own, target]) => ({
    routeSet: [LOCAL_ROUTE, { destinationCidrBlock: '0.0.0.0/0', state: 'active', ...target }],
    associationSet: SUBNETS.filter(({ kind }) => kind === own).map(({ id }) => ({ subnetId: id, main: false })),
  })),
  { routeSet: [LOCAL_ROUTE], associationSet: [{ main: true }] },
];

/** `sizes` has the addresses of the subnets that a test has shrunk. */
export function networkActions(
  settings: Settings,
  ledger: Ledger,
  sizes: ReadonlyMap<string, number>,
): Record<string, Action> {
  const { pageSize } = settings;
  const query = z.strictObject({ Filter: filters, ...paging(1000) });
  const taken = (subnet: string) =>
    ledger.live().filter(({ order, preExisting }) => order.subnet === subnet && !preExisting).length;
  return {
    DescribeSubnets: action(query, (input) => {
      const { items, nextToken } = pageOf(SUBNETS, input, pageSize, ({ id }) =>
        passes(input.Filter, {}, { 'vpc-id': VPC, 'subnet-id': id }),
      );
      const subnetSet = items.map(({ id, zone, kind, addresses }) => ({
        subnetId: id,
        vpcId: VPC,
        state: 'available',
        availabilityZone: zone,
        availabilityZoneId: zoneIdOf(zone),
        mapPublicIpOnLaunch: kind === 'public' && layoutOf(settings).assignsPublicAddresses,
        availableIpAddressCount: Math.max(0, (sizes.get(id) ?? addresses) - taken(id)),
        tagSet: tagSet({ Name: id, ...ROLE_TAGS[kind] }),
      }));
      return { subnetSet, nextToken };
    }),

    DescribeSecurityGroups: action(query, (input) => {
      const { items, nextToken } = pageOf(SECURITY_GROUPS, input, 1, () => passes(input.Filter, {}, { 'vpc-id': VPC }));
      const securityGroupInfo = items.map((groupId) => ({
        groupId,
        vpcId: VPC,
        tagSet: tagSet({ role: GROUPS[groupId]?.role ?? 'extra' }),
        ipPermissions: GROUPS[groupId]?.admits.map((rule) => ({ ...rule, groups: [{ groupId }] })),
      }));
      return { securityGroupInfo, nextToken };
    }),

    DescribeRouteTables: action(z.strictObject({ Filter: filters, ...paging(100) }), (input) => {
      const { items, nextToken } = pageOf(ROUTE_TABLES, input, 2, () => passes(input.Filter, {}, { 'vpc-id': VPC }));
      return { routeTableSet: items, nextToken };
    }),
  };
}
