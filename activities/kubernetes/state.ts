/** The ConfigMap that holds what must outlive Temporal's database and a change of leader. */
import { isDeepStrictEqual } from 'node:util';
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod';
import {
  type Backoff,
  backoffsSchema,
  type WidenedBackoff,
  widenedBackoffsSchema,
} from '../../model/catalog/backoff.ts';
import { type InterruptionRecord, interruptionRecordsSchema } from '../../model/catalog/interruptions.ts';
import { type GroupSize, groupSizesSchema } from '../../model/stored/group-sizes.ts';
import { type Halt, haltsSchema } from '../../model/stored/halt.ts';
import { type Binding, bindingSchema } from '../../model/stored/binding.ts';
import { type ZoneCordon, zoneCordonsSchema } from '../../model/stored/zone-cordon.ts';
import { STATE_NAME } from '../../model/kubernetes/keys.ts';
import { type LearnedDevices, learnedDevicesSchema } from '../../model/catalog/learned-devices.ts';
import { type NodeSample, nodeSamplesSchema } from '../../model/catalog/nodes/node-samples.ts';
import { readJson } from '../../model/config/validation.ts';
import { migrationSchema, type StoredMigration } from '../../model/stored/migration.ts';
import type { KubeClient } from './api/client.ts';
import { configMapsPath, writeKeys, writeKeysIfUnchanged } from './api/config-maps.ts';
import { retryOnConflict } from './api/conflicts.ts';
import { type Mark, readMark } from '../../model/stored/mark.ts';
import { storedMs } from '../../model/stored/time.ts';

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

export async function readState(kube: KubeClient, namespace: string): Promise<StoredState> {
  return storedState(await kube.get<V1ConfigMap>(`${configMapsPath(namespace)}/${STATE_NAME}`));
}

const asData = (change: Partial<StoredState>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(change).map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
  );

/** Writes only the given keys, since the fleet and the dispatcher each own some. */
export async function writeState(kube: KubeClient, namespace: string, change: Partial<StoredState>): Promise<void> {
  await writeKeys(kube, { namespace, name: STATE_NAME }, asData(change));
}

/** For a key with several writers: each change is made to the version that was read. */
export function updateState<Key extends keyof StoredState>(
  kube: KubeClient,
  namespace: string,
  key: Key,
  change: (stored: StoredState[Key]) => StoredState[Key],
): Promise<Record<'before' | 'after', StoredState[Key]>> {
  const path = `${configMapsPath(namespace)}/${STATE_NAME}`;
  return retryOnConflict(STATE_NAME, async () => {
    const found = await kube.get<V1ConfigMap>(path);
    const before = storedState(found)[key];
    const after = change(before);
    if (isDeepStrictEqual(after, before)) return { before, after };
    const written = await writeKeysIfUnchanged(kube, { namespace, name: STATE_NAME }, found, asData({ [key]: after }));
    return written ? { before, after } : 'conflict';
  });
}

/** A leader's write, which is refused once a later term has written. Returns the whole state as it then stands. */
export function writeStateInTerm(
  kube: KubeClient,
  namespace: string,
  term: number,
  change: Partial<StoredState>,
): Promise<StoredState | 'fenced'> {
  const path = `${configMapsPath(namespace)}/${STATE_NAME}`;
  const data = asData({ ...change, term });
  return retryOnConflict<StoredState | 'fenced'>(STATE_NAME, async () => {
    const found = await kube.get<V1ConfigMap>(path);
    if (storedState(found).term > term) return 'fenced';
    const written = await writeKeysIfUnchanged(kube, { namespace, name: STATE_NAME }, found, data);
    return written ? storedState(written) : 'conflict';
  });
}
