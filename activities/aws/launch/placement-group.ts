import { DescribePlacementGroupsCommand, type EC2Client } from '@aws-sdk/client-ec2';
import { UserError } from '../../../model/text/errors.ts';
import { callAws, ignoringAwsCodes } from '../errors.ts';
import { describeInstances } from '../inventory.ts';

export interface PlacementGroup {
  id: string;
  strategy: string;
  /** A cluster group lies in one zone, which its first instance decides. */
  zone?: string;
}

export async function describePlacementGroup(ec2: EC2Client, nameOrId: string): Promise<PlacementGroup> {
  const wanted = /^pg-[0-9a-f]{17}$/.test(nameOrId) ? { GroupIds: [nameOrId] } : { GroupNames: [nameOrId] };
  const reply = await callAws('DescribePlacementGroups', ec2.send(new DescribePlacementGroupsCommand(wanted))).catch(
    ignoringAwsCodes('InvalidPlacementGroup.Unknown'),
  );
  const { GroupId: id, GroupName = '', Strategy: strategy } = reply?.PlacementGroups?.[0] ?? {};
  if (!id || !strategy) throw new UserError(`there is no placement group ${nameOrId}; check aws.placementGroup`);
  if (strategy !== 'cluster') return { id, strategy };
  const members = await describeInstances(ec2, { 'placement-group-name': GroupName });
  const live = members.find(({ State }) => State?.Name === 'pending' || State?.Name === 'running');
  return { id, strategy, zone: live?.Placement?.AvailabilityZone };
}
