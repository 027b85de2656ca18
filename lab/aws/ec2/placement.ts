/** Placement groups. The account has one of each strategy, named after it. */
import * as z from 'zod';
import type { Ledger, Order } from '../ledger.ts';
import { type Action, action, ApiError } from '../wire.ts';
import { placementStrategiesOf } from './catalog.ts';

const SPREAD_PER_ZONE = 7;

const PLACEMENT_GROUPS = ['cluster', 'partition', 'spread'].map((strategy, index) => ({
  groupId: `pg-${String(index + 1).padStart(17, '0')}`,
  groupName: strategy,
  strategy,
  state: 'available',
}));

const unknownGroup = (name: string) =>
  new ApiError('InvalidPlacementGroup.Unknown', `The placement group '${name}' is unknown.`);

export const groupWithId = (id: string | undefined) => PLACEMENT_GROUPS.find(({ groupId }) => groupId === id);

/** Why the group does not take one more such instance. */
export function placementRefusal(ledger: Ledger, { placementGroupId: id, type, zone }: Order): ApiError | undefined {
  if (id === undefined) return undefined;
  const strategy = groupWithId(id)?.strategy;
  if (!strategy) return unknownGroup(id);
  if (!placementStrategiesOf(type.name).includes(strategy))
    return new ApiError('InvalidParameterCombination', `${type.name} does not support ${strategy} placement groups`);
  const zones = ledger.live().flatMap(({ order, instance }) => (order.placementGroupId === id ? instance.zone : []));
  if (strategy === 'cluster' && zones.some((other) => other !== zone))
    return new ApiError('InvalidParameterValue', `The placement group's instances are in ${zones[0]}`);
  if (strategy === 'spread' && zones.filter((other) => other === zone).length >= SPREAD_PER_ZONE)
    return new ApiError('InsufficientInstanceCapacity', 'The spread placement group is full in this zone');
  return undefined;
}

export const describePlacementGroups: Action = action(
  z.strictObject({ GroupName: z.array(z.string()).optional(), GroupId: z.array(z.string()).optional() }),
  ({ GroupName, GroupId }) => ({
    placementGroupSet:
      (GroupName ?? GroupId)?.map((wanted) => {
        const group = GroupName ? PLACEMENT_GROUPS.find(({ groupName }) => groupName === wanted) : groupWithId(wanted);
        if (!group) throw unknownGroup(wanted);
        return group;
      }) ?? PLACEMENT_GROUPS,
  }),
);
