/** On-Demand Capacity Reservations and Capacity Blocks: the account's own, and those that are shared with it. */
import { type CapacityReservation, type EC2Client, paginateDescribeCapacityReservations } from '@aws-sdk/client-ec2';
import type { AwsNode, ReservationTerm } from '../../../model/clouds/aws/config.ts';
import type { SelectedReservation } from '../../../model/reservations/catalog.ts';
import { callAwsPaged } from '../errors.ts';
import { hasTags } from '../network.ts';
import { MINUTE_MS } from '../../../model/text/duration.ts';

export interface Reservations {
  /** In every state. */
  all: readonly CapacityReservation[];
  readAtMs: number;
}

export const NO_RESERVATIONS: Reservations = { all: [], readAtMs: 0 };

/** One listing serves all profiles. Asking by id would fail as a whole for one id that EC2 has forgotten. */
export async function describeReservations(ec2: EC2Client): Promise<Reservations> {
  const readAtMs = Date.now();
  const pages = paginateDescribeCapacityReservations({ client: ec2, pageSize: 1000 }, {});
  return {
    all: await callAwsPaged('DescribeCapacityReservations', pages, (page) => page.CapacityReservations),
    readAtMs,
  };
}

export const selectsReservations = ({ capacityReservations = [] }: AwsNode): boolean => capacityReservations.length > 0;

export const isSelectedBy = ({ id, tags, ownerId }: ReservationTerm, reservation: CapacityReservation): boolean =>
  (id === undefined || id === reservation.CapacityReservationId) &&
  (ownerId === undefined || ownerId === reservation.OwnerId) &&
  hasTags(reservation, tags);

export const isBlock = ({ ReservationType }: CapacityReservation): boolean => ReservationType === 'capacity-block';

/** EC2 begins to terminate a block's instances 30 minutes before its end, and those of an UltraServer an hour before. */
export function reclaimTimeOf(reservation: CapacityReservation): number | undefined {
  const { EndDate, InstanceType = '' } = reservation;
  if (!isBlock(reservation) || !EndDate) return undefined;
  return EndDate.getTime() - (/^(p6e-gb|trn\d+u\.)/.test(InstanceType) ? 60 : 30) * MINUTE_MS;
}

/** Why Neap cannot launch into it now, as in "cr-123 is not used: …". */
export function whyUnusable(reservation: CapacityReservation, nowMs: number): string | undefined {
  const { State, StartDate, InstancePlatform, Tenancy, Interruptible, PlacementGroupArn, OutpostArn } = reservation;
  if (StartDate && StartDate.getTime() > nowMs) return `it begins at ${StartDate.toISOString()}`;
  if (State !== 'active') return `its state is ${State}`;
  if (reservation.LaunchStatus === 'unlaunchable') return 'EC2 lists it as unlaunchable';
  if (InstancePlatform !== 'Linux/UNIX') return `it is for the platform ${InstancePlatform}, and not for Linux/UNIX`;
  if (Tenancy === 'dedicated') return 'it is for dedicated instances, which Neap does not launch';
  if (Interruptible) return 'it is interruptible, which Neap does not support';
  if (PlacementGroupArn) return 'it is in a placement group, into which Neap does not launch';
  return OutpostArn ? 'it is on an Outpost' : undefined;
}

/** Those that the profile selects and that take launches, the full ones too. */
export function usableReservations({ all, readAtMs }: Reservations, aws: AwsNode): SelectedReservation[] {
  return all
    .filter((each) => aws.capacityReservations?.some((term) => isSelectedBy(term, each)))
    .filter((each) => whyUnusable(each, readAtMs) === undefined)
    .map((each) => ({
      id: each.CapacityReservationId ?? '',
      instanceType: each.InstanceType ?? '',
      zone: each.AvailabilityZone ?? '',
      count: each.TotalInstanceCount ?? 0,
      available: each.AvailableInstanceCount ?? 0,
      readAtMs,
      endsAtMs: each.EndDate?.getTime(),
      reclaimsAtMs: reclaimTimeOf(each),
    }));
}

export const reservationNamed = ({ all }: Reservations, id: string | undefined): CapacityReservation | undefined =>
  all.find(({ CapacityReservationId }) => CapacityReservationId === id);
