import { DescribePlacementGroupsCommand, type EC2Client } from '@aws-sdk/client-ec2';
import type { AwsNode } from '../../../model/clouds/aws/config.ts';
import { UserError } from '../../../model/text/errors.ts';
import type { Cached } from '../../cached.ts';
import { callAws, ignoringAwsCodes } from '../errors.ts';
import { describeInstances } from '../inventory.ts';

export interface PlacementGroup {
  id: string;
  strategy: string;
  /** A cluster group lies in one zone, which its first instance decides. */
  zone?: string;
}

/** `missing` is an answer and no error, so that it is cached too. */
export async function describePlacementGroup(ec2: EC2Client, nameOrId: string): Promise<PlacementGroup | 'missing'> {
  const wanted = /^pg-[0-9a-f]{17}$/.test(nameOrId) ? { GroupIds: [nameOrId] } : { GroupNames: [nameOrId] };
  const reply = await callAws('DescribePlacementGroups', ec2.send(new DescribePlacementGroupsCommand(wanted))).catch(
    ignoringAwsCodes('InvalidPlacementGroup.Unknown'),
  );
  const { GroupId: id, GroupName = '', Strategy: strategy } = reply?.PlacementGroups?.[0] ?? {};
  if (!id || !strategy) return 'missing';
  if (strategy !== 'cluster') return { id, strategy };
  const members = await describeInstances(ec2, { 'placement-group-name': GroupName });
  const live = members.find(({ State }) => State?.Name === 'pending' || State?.Name === 'running');
  return { id, strategy, zone: live?.Placement?.AvailabilityZone };
}

/** Undefined if the profile names none. */
export async function placementGroupOf(
  read: (nameOrId: string) => Cached<PlacementGroup | 'missing'>,
  { placementGroup }: AwsNode,
): Promise<PlacementGroup | undefined> {
  const group = placementGroup === undefined ? undefined : await read(placementGroup)();
  if (group !== 'missing') return group;
  throw new UserError(`there is no placement group ${placementGroup}; check aws.placementGroup`);
}
