import * as z from 'zod';
import type { FaultPlan } from '../../faults.ts';
import { instanceProfileArn, type Settings, VPC } from '../account.ts';
import type { Check, Entry, Ledger } from '../ledger.ts';
import { type Action, action, ApiError, filters, pageOf, paging, passes, tagSet } from '../wire.ts';
import { groupWithId } from './placement.ts';

const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };

const stateOf = ({ instance }: Entry) => ({ code: STATE_CODES[instance.state], name: instance.state });

const transitionReasonOf = ({ stoppedAtMs }: Entry) =>
  stoppedAtMs && `User initiated (${new Date(stoppedAtMs).toISOString().slice(0, 19).replace('T', ' ')} GMT)`;

function lifecycleOf({ instance, order }: Entry) {
  if (order.isBlock) return 'capacity-block';
  return instance.capacityType === 'spot' ? 'spot' : undefined;
}

function checkOf({ instance, status }: Entry, check: Check) {
  if (instance.state !== 'running') return { status: 'not-applicable' };
  const found = status.checks[check] ?? { status: 'ok' };
  const reachability =
    found.status === 'impaired'
      ? { status: 'failed', impairedSince: new Date(found.sinceMs).toISOString() }
      : { status: found.status === 'ok' ? 'passed' : found.status };
  return { status: found.status, details: [{ name: 'reachability', ...reachability }] };
}

const statusOf = (entry: Entry) => ({
  instanceId: entry.instance.id,
  availabilityZone: entry.instance.zone,
  instanceState: stateOf(entry),
  systemStatus: checkOf(entry, 'system'),
  instanceStatus: checkOf(entry, 'instance'),
  attachedEbsStatus: checkOf(entry, 'ebs'),
  eventsSet: entry.status.events.map(({ id, code, description, notBeforeMs }) => ({
    instanceEventId: id,
    code,
    description,
    notBefore: new Date(notBeforeMs).toISOString(),
  })),
});

export function instanceActions(
  { pageSize, tagsFadeMs }: Settings,
  ledger: Ledger,
  faults: FaultPlan,
): Record<string, Action> {
  const isVisible = ({ visibleAtMs, instance }: Entry) => Date.now() >= visibleAtMs && !faults.hides(instance.id);
  const tagsOf = ({ instance, terminatedAtMs = Infinity }: Entry) =>
    Date.now() >= terminatedAtMs + tagsFadeMs ? {} : instance.tags;

  function named(id: string): Entry {
    if (!/^i-([0-9a-f]{8}|[0-9a-f]{17})$/.test(id))
      throw new ApiError('InvalidInstanceID.Malformed', `Invalid id: "${id}"`);
    const entry = ledger.find(id);
    if (entry && isVisible(entry)) return entry;
    throw new ApiError('InvalidInstanceID.NotFound', `The instance ID '${id}' does not exist`);
  }

  function describe(entry: Entry) {
    const { instance, order } = entry;
    return {
      instanceId: instance.id,
      imageId: instance.image,
      instanceType: instance.instanceType,
      instanceState: stateOf(entry),
      reason: transitionReasonOf(entry),
      instanceLifecycle: lifecycleOf(entry),
      capacityReservationId: instance.reservationId,
      capacityReservationSpecification: order.targetId
        ? {
            capacityReservationPreference: 'capacity-reservations-only',
            capacityReservationTarget: { capacityReservationId: order.targetId },
          }
        : { capacityReservationPreference: 'open' },
      placement: { availabilityZone: instance.zone },
      launchTime: new Date(instance.launchedAtMs).toISOString(),
      privateDnsName: instance.nodeName,
      vpcId: VPC,
      subnetId: order.subnet,
      groupSet: order.securityGroups?.map((groupId) => ({ groupId })),
      clientToken: instance.clientToken,
      iamInstanceProfile: order.instanceProfile && { arn: instanceProfileArn(order.instanceProfile) },
      tagSet: tagSet(tagsOf(entry)),
    };
  }

  return {
    DescribeInstances: action(
      z.strictObject({ InstanceId: z.array(z.string()).optional(), Filter: filters, ...paging(1000) }),
      (input) => {
        if (input.InstanceId && input.MaxResults) {
          throw new ApiError('InvalidParameterCombination', 'Instance ids cannot be used with MaxResults');
        }
        const matches = (entry: Entry) =>
          isVisible(entry) &&
          passes(input.Filter, tagsOf(entry), {
            'instance-state-name': entry.instance.state,
            'placement-group-name': groupWithId(entry.order.placementGroupId)?.groupName ?? '',
          });
        const { items, nextToken } = pageOf(input.InstanceId?.map(named) ?? ledger.entries, input, pageSize, matches);
        return { reservationSet: items.map((entry) => ({ instancesSet: [describe(entry)] })), nextToken };
      },
    ),

    DescribeInstanceStatus: action(
      z.strictObject({
        InstanceId: z.array(z.string()).max(100).optional(),
        IncludeAllInstances: z.stringbool().default(false),
        MaxResults: paging(1000).MaxResults,
      }),
      ({ InstanceId, IncludeAllInstances, MaxResults }) => ({
        instanceStatusSet: (InstanceId?.map(named) ?? ledger.entries.filter(isVisible).slice(0, MaxResults))
          .filter(({ instance }) => IncludeAllInstances || instance.state === 'running')
          .map(statusOf),
      }),
    ),

    TerminateInstances: action(z.strictObject({ InstanceId: z.array(z.string()).min(1) }), ({ InstanceId }) => ({
      // One bad id fails the call before any instance is touched.
      instancesSet: InstanceId.map(named).map((entry) => {
        const previousState = stateOf(entry);
        ledger.terminate(entry);
        return { instanceId: entry.instance.id, previousState, currentState: stateOf(entry) };
      }),
    })),
  };
}
