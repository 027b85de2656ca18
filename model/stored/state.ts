/** The format of the ConfigMap that holds what must outlive Temporal's database and a change of leader. */
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod';
import { type Backoff, backoffsSchema, type WidenedBackoff, widenedBackoffsSchema } from '../catalog/backoff.ts';
import { type InterruptionRecord, interruptionRecordsSchema } from '../catalog/interruptions.ts';
import { type GroupSize, groupSizesSchema } from './group-sizes.ts';
import { type Halt, haltsSchema } from './halt.ts';
import { type Binding, bindingSchema } from './binding.ts';
import { type ZoneCordon, zoneCordonsSchema } from './zone-cordon.ts';
import { type LearnedDevices, learnedDevicesSchema } from '../catalog/learned-devices.ts';
import { type NodeSample, nodeSamplesSchema } from '../catalog/nodes/node-samples.ts';
import { readJson } from '../config/validation.ts';
import { migrationSchema, type StoredMigration } from './migration.ts';
import { type Mark, readMark } from './mark.ts';
import { storedMs } from './time.ts';

export interface StoredState {
  /** The last term of leadership that wrote here. */
  term: number;
  paused: boolean;
  /** When `paused` was last set. */
  pausedSince?: string;
  /** Present while `paused` is true. */
  pause?: Mark;
  /** Present while evictions are paused. */
  evictionPause?: Mark;
  evictionsPausedSince?: string;
  /** The fleet workflow that the last leader worked with. */
  fleetId?: string;
  binding?: Binding;
  backoffs: Backoff[];
  widenedBackoffs: WidenedBackoff[];
  interruptions: InterruptionRecord[];
  allocatable: LearnedAllocatable[];
  devices: LearnedDevices[];
  nodeSamples: NodeSample[];
  fruitless: PodShapeBackoff[];
  joins: RegistrationRecord[];
  halts: Halt[];
  /** When a release that replaces nodes for DaemonSets first led. */
  daemonSetDriftSinceMs?: number;
  /** Some may have ended. Written only through `updateCordons`. */
  cordonedZones: ZoneCordon[];
  /** Written only through `updateState`. */
  groupSizes: GroupSize[];
  evictions: z.output<typeof evictionsSchema>;
  /** A hash of each section of the last leader's configuration, by which the next one tells what has changed. */
  configuration?: Record<string, string>;
  /** The last one, which may have ended. Written only by its workflow. */
  migration?: StoredMigration;
}

/** What real nodes of one type and one set of settings offer to pods. */
export type LearnedAllocatable = z.output<typeof allocatableSchema>[number];

/** The back-off for a pod shape whose pods did not run on the nodes bought for them. Stored under `fruitless`. */
export type PodShapeBackoff = z.output<typeof fruitlessSchema>[number];

/** Whether the machines of one profile, under one version of its settings, register as Nodes. Stored under `joins`. */
export type RegistrationRecord = z.output<typeof joinsSchema>[number];

const joinsSchema = z.array(
  z.object({
    profile: z.string(),
    version: z.string(),
    sinceMs: storedMs,
    lastUsableMs: storedMs,
    failures: z
      .object({
        count: z.number(),
        lastMs: storedMs,
        message: z.string(),
        /** When the newest of the machines was ordered. */
        orderedMs: storedMs,
        machines: z.array(z.string()),
        /** When probe mode began. */
        trippedMs: storedMs.optional(),
        /** How many probe launches have failed. */
        probes: z.number(),
        /** All of the machines had GPUs. */
        onlyGpus: z.boolean().optional(),
      })
      .optional(),
  }),
);

const allocatableSchema = z.array(
  z.object({ key: z.string(), resources: z.record(z.string(), z.number()), untilMs: storedMs }),
);

const fruitlessSchema = z.array(
  z.object({ shape: z.string(), misses: z.number(), lastMissMs: storedMs, untilMs: storedMs }),
);

const evictionsSchema = z.array(
  z.object({
    workload: z.string(),
    firstMs: storedMs,
    lastMs: storedMs,
    count: z.number(),
    rebalance: z.boolean().optional(),
    replacement: z.boolean().optional(),
  }),
);

const configurationSchema = z.record(z.string(), z.string());

/** Written only through `recordPause`. */
export const PAUSE_KEYS = {
  fleet: { value: 'paused', reason: 'pausedReason', since: 'pausedSince' },
  evictions: { value: 'evictionsPaused', reason: 'evictionsPausedReason', since: 'evictionsPausedSince' },
} as const;

export function storedState(configMap: V1ConfigMap | undefined): StoredState {
  const data = configMap?.data ?? {};
  const { fleet, evictions } = PAUSE_KEYS;
  const pause = readMark(data[fleet.value], data[fleet.reason]);
  return {
    term: Number(data.term) || 0,
    paused: pause !== undefined,
    pausedSince: data[fleet.since],
    pause,
    evictionPause: readMark(data[evictions.value], data[evictions.reason]),
    evictionsPausedSince: data[evictions.since],
    fleetId: data.fleetId,
    binding: readJson(bindingSchema, data.binding),
    backoffs: readList(backoffsSchema, data.backoffs),
    widenedBackoffs: readList(widenedBackoffsSchema, data.widenedBackoffs),
    interruptions: readList(interruptionRecordsSchema, data.interruptions),
    allocatable: readList(allocatableSchema, data.allocatable),
    devices: readList(learnedDevicesSchema, data.devices),
    nodeSamples: readList(nodeSamplesSchema, data.nodeSamples),
    fruitless: readList(fruitlessSchema, data.fruitless),
    joins: readList(joinsSchema, data.joins),
    halts: readList(haltsSchema, data.halts),
    daemonSetDriftSinceMs: readJson(storedMs, data.daemonSetDriftSinceMs),
    cordonedZones: readList(zoneCordonsSchema, data.cordonedZones),
    groupSizes: readList(groupSizesSchema, data.groupSizes),
    evictions: readList(evictionsSchema, data.evictions),
    configuration: readJson(configurationSchema, data.configuration),
    migration: readJson(migrationSchema, data.migration),
  };
}

/** An entry that was damaged by hand, or that only a later release understands, is dropped. The others are read. */
export function readList<T>({ element }: z.ZodArray<z.ZodType<T>>, text: string | undefined): T[] {
  return (readJson(z.array(z.unknown()), text) ?? []).flatMap((entry) => element.safeParse(entry).data ?? []);
}
