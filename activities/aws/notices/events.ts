/** Reads EventBridge's events. Their text ends up on Nodes, so only fields of a known form are passed on. */
import * as z from 'zod';
import type { Announcement, CloudMessage } from '../../../model/clouds/provider.ts';

const envelopeSchema = z.object({
  source: z.string(),
  'detail-type': z.string(),
  time: z.iso.datetime({ offset: true }),
  detail: z.looseObject({}),
});

const instanceSchema = z.object({ 'instance-id': z.string(), state: z.string().optional() });

const healthSchema = z.object({
  eventArn: z.string().regex(/^[!-~]{1,400}$/),
  eventTypeCode: z.string().regex(/^\w{1,100}$/),
  statusCode: z.string().optional(),
  endTime: z.string().optional(),
  affectedEntities: z.array(z.object({ entityValue: z.string(), status: z.string().optional() })).default([]),
});

const STATES = new Map<string | undefined, 'stopping' | 'ending'>([
  ['stopping', 'stopping'],
  ['stopped', 'stopping'],
  ['shutting-down', 'ending'],
  ['terminated', 'ending'],
]);

function scheduledChange(detail: Record<string, unknown>, atMs: number): Announcement[] {
  if (detail.service !== 'EC2' || detail.eventTypeCategory !== 'scheduledChange') return [];
  const { eventArn: eventId, eventTypeCode, statusCode, endTime = '', affectedEntities } = healthSchema.parse(detail);
  const over = statusCode === 'closed' || Date.parse(endTime) < Date.now();
  return affectedEntities.map(({ entityValue, status }) => {
    // An entity is an id or an ARN.
    const about = { machineId: entityValue.slice(entityValue.lastIndexOf('/') + 1), atMs, eventId };
    return over || status === 'RESOLVED'
      ? { ...about, kind: 'maintenance-over' }
      : { ...about, kind: 'maintenance', detail: `AWS Health has announced ${eventTypeCode} for its machine` };
  });
}

function announcementsIn({
  source,
  'detail-type': type,
  time,
  detail,
}: z.output<typeof envelopeSchema>): Announcement[] {
  const atMs = Math.min(Date.parse(time), Date.now());
  const about = () => ({ machineId: instanceSchema.parse(detail)['instance-id'], atMs });
  switch (`${source}: ${type}`) {
    case 'aws.ec2: EC2 Spot Instance Interruption Warning':
      return [{ ...about(), kind: 'reclaim', detail: 'EC2 is taking its spot machine back' }];
    case 'aws.ec2: EC2 Instance Rebalance Recommendation':
      return [{ ...about(), kind: 'rebalance', detail: 'EC2 is likely to take its spot machine back soon' }];
    case 'aws.ec2: EC2 Instance State-change Notification': {
      const kind = STATES.get(instanceSchema.parse(detail).state);
      return kind ? [{ ...about(), kind }] : [];
    }
    case 'aws.health: AWS Health Event':
      return scheduledChange(detail, atMs);
    default:
      return [];
  }
}

export function readEvent(body: string): Pick<CloudMessage, 'announcements' | 'unreadable'> {
  try {
    return { announcements: announcementsIn(envelopeSchema.parse(JSON.parse(body))) };
  } catch (error) {
    if (!(error instanceof z.ZodError)) return { announcements: [], unreadable: 'it is not JSON' };
    const field = error.issues[0]?.path.join('.');
    return { announcements: [], unreadable: field ? `it has no valid "${field}"` : 'it is not an EventBridge event' };
  }
}
