/** What the leader publishes in the status ConfigMap, and `neap status -o json` prints. Public, so fields are only added. */
import * as z from 'zod';
import { backoffScopeSchema } from '../catalog/backoff.ts';
import { billSummarySchema } from '../commitments/summary.ts';
import { quotaRowSchema } from '../quotas/summary.ts';
import { migrationProgressSchema } from './migration.ts';

const offering = { profile: z.string(), instanceType: z.string(), zone: z.string(), capacityType: z.string() };

const pauseSchema = z.object({ until: z.string().optional(), reason: z.string().optional() });

/** Money is in dollars per hour, and times are in ISO 8601. */
export const statusSchema = z.object({
  cluster: z.string(),
  updatedAt: z.string(),
  /** Why nothing is bought or removed, during an outage. The other fields then date from before the outage. */
  stopped: z.string().optional(),
  paused: z.boolean(),
  /** Present while `paused` is true. Absent from a status of release 0.1.0, as are the next two. */
  pause: pauseSchema.optional(),
  evictionsPaused: z.boolean().optional(),
  evictionPause: pauseSchema.optional(),
  temporal: z.object({ namespace: z.string(), ui: z.string().optional() }),
  /** Those that exist or are being launched. */
  machines: z.number(),
  hourlyCost: z.number(),
  /** Present if some prices are estimates: a sentence to show beside any dollars. */
  priceNote: z.string().optional(),
  /** Present while commitments are in force. */
  commitments: billSummarySchema.optional(),
  pendingPods: z.number(),
  nodes: z.array(
    z.object({
      /** Absent until the machine has a Node. */
      name: z.string().optional(),
      machine: z.string(),
      ...offering,
      price: z.number(),
      phase: z.string(),
      /** Without those of DaemonSets. */
      pods: z.number(),
      /** By resource, the share of allocatable that is requested. */
      fill: z.record(z.string(), z.number()),
      marks: z.array(z.enum(['protected', 'paused', 'not-ready'])),
      /** Why it is meant to run empty, if it is. */
      deletionCandidate: z.string().optional(),
      /** When the machine was launched. `ageSeconds` is its age at `updatedAt`. */
      createdAt: z.string().optional(),
      ageSeconds: z.number().optional(),
      /** What differs from a node that would be bought now, such as `settings` or `image`. */
      drift: z.string().optional(),
      /** The first of the reasons why it stays, as in `neap why`. */
      blocker: z.object({ kind: z.string(), detail: z.string() }).optional(),
      workflowId: z.string(),
    }),
  ),
  /** A `profile` is absent for a limit of the cluster. */
  limits: z.array(
    z.object({
      /** Its key under `limits`. */
      limit: z.string(),
      profile: z.string().optional(),
      /** In nodes, vCPUs, bytes, GPUs or dollars per hour. */
      used: z.number(),
      max: z.number(),
      share: z.number(),
      /** It is used up, or keeps a pod from getting a node. */
      reached: z.boolean(),
    }),
  ),
  /** The fullest of the cloud's quotas. Absent while Neap has no recent figures. */
  quotas: z.array(quotaRowSchema).optional(),
  /** Why the last read of the quotas failed. */
  quotasUnread: z.string().optional(),
  /** The profiles that buy nothing now. Absent from a status of release 0.1.0. */
  disabledProfiles: z.array(z.object({ profile: z.string(), cause: z.string(), message: z.string() })).optional(),
  /** The zones in which the profiles' catalogs have offerings. Absent from a status of release 0.1.0, as is the next. */
  zones: z.array(z.string()).optional(),
  cordonedZones: z
    .array(z.object({ zone: z.string(), by: z.string(), reason: z.string().optional(), until: z.string() }))
    .optional(),
  /** Nodes that are due for `drift` or `expiry` and stay, each with one blocker. Absent from a status of release 0.1.0. */
  blockedNodes: z
    .array(
      z.object({
        name: z.string(),
        reason: z.string(),
        blocker: z.string(),
        detail: z.string(),
        remedy: z.string(),
        since: z.string().optional(),
      }),
    )
    .optional(),
  /** Present while one is under way, and until the nodes that it has emptied are gone. */
  migration: migrationProgressSchema.optional(),
  backoffs: z.array(backoffScopeSchema.extend({ cause: z.string(), message: z.string(), until: z.string() })),
  operations: z.array(
    z.object({ kind: z.enum(['launch', 'disruption', 'gang']), summary: z.string(), workflowId: z.string() }),
  ),
  /** How many of each did not fit the ConfigMap. */
  unlisted: z.object({
    nodes: z.number(),
    backoffs: z.number(),
    operations: z.number(),
    blockedNodes: z.number().optional(),
  }),
});

export type Status = z.output<typeof statusSchema>;

/** A leader writes the status at least this often, changed or not. */
export const STATUS_HEARTBEAT_MS = 60_000;

/** Whether two heartbeats have been missed, so that most likely no dispatcher leads. */
export const isOverdue = ({ updatedAt }: Status, nowMs: number): boolean =>
  nowMs - Date.parse(updatedAt) > 2 * STATUS_HEARTBEAT_MS;

export function workflowLink({ ui, namespace }: Status['temporal'], workflowId: string): string | undefined {
  const path = `namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`;
  return ui && `${ui.replace(/\/+$/, '')}/${path}`;
}
