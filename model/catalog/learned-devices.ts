/** What the nodes of a profile and type have published, kept so that the type can be bought when there are none. */
import * as z from 'zod';
import { withDevices } from './declared-devices.ts';
import { type Attribute, type DeviceGroup, type Publication, TAINTED, publishedBy } from '../kubernetes/devices.ts';
import type { InstanceType } from './offering.ts';
import type { ProfileCatalog } from '../snapshot.ts';
import { storedMs } from '../stored/time.ts';

/** A ConfigMap holds 1 MiB, and this one has other lists. */
const MAX_BYTES = 256 * 1024;

/** Far more than any node publishes. The planner has a record for each. */
const MAX_LEARNED_DEVICES = 65_536;

const IDENTITY_NAME = /\/.*(uuid|guid|serial)/i;
/** UUIDs, and hardware and IPv4 addresses. */
const IDENTITY_VALUE = /[\da-f]{8}(-[\da-f]{4}){3}-|([\da-f]{2}:){5}[\da-f]{2}|^(\d{1,3}\.){3}\d{1,3}(\/\d+)?$/i;

/** Stored, so fields are only added. */
export const learnedDevicesSchema = z.array(
  z.object({
    profile: z.string(),
    instanceType: z.string(),
    driver: z.string(),
    /** The stamp of the settings that the node was made with. */
    settings: z.string(),
    /** When the newest node that had them was made. */
    seenMs: storedMs,
    devices: z.array(
      z.object({
        driver: z.string(),
        count: z.int().min(0).max(MAX_LEARNED_DEVICES),
        attributes: z.record(
          z.string(),
          z.union([z.string(), z.number(), z.boolean(), z.object({ version: z.string() })]),
        ),
        capacity: z.record(z.string(), z.string()),
        unsupported: z.string().optional(),
      }),
    ),
  }),
);

export type LearnedDevices = z.output<typeof learnedDevicesSchema>[number];

/** A node, as far as it shows what others of its kind will have. */
export interface ObservedNode {
  name: string;
  profile: string;
  instanceType: string;
  settings: string;
  createdMs: number;
  published: readonly Publication[];
  /** It is usable, and has had its time to publish. */
  settled: boolean;
}

/**
 * The next node will not have this one's UUIDs, so no selector may match them. Equal ones stay equal, because a claim
 * may ask for devices with one parent.
 */
function anonymous({ devices }: Publication, nodeName: string): DeviceGroup[] {
  const aliases = new Map<Attribute, string>();
  const hidden = ([name, value]: [string, Attribute]): [string, Attribute] => {
    const own =
      typeof value === 'string' && (IDENTITY_NAME.test(name) || IDENTITY_VALUE.test(value) || value === nodeName);
    if (own && !aliases.has(value)) aliases.set(value, `(unknown ${aliases.size})`);
    return [name, own ? aliases.get(value)! : value];
  };
  const described = devices.map(({ driver, attributes, capacity, unsupported }) => ({
    driver,
    attributes: Object.fromEntries(Object.entries(attributes).map(hidden)),
    capacity,
    // A device taint is temporary, and says nothing about the next node.
    ...(unsupported && unsupported !== TAINTED && { unsupported }),
  }));
  const alike = Map.groupBy(described, (device) => JSON.stringify(device));
  return [...alike.values()].map((group) => ({ ...group[0]!, count: group.length }));
}

const kindOf = ({ profile, instanceType }: Pick<ObservedNode, 'profile' | 'instanceType'>) =>
  `${profile} ${instanceType}`;
const sizeOf = ({ devices }: LearnedDevices) => devices.reduce((sum, { count }) => sum + count, 0);

/** A faulty machine publishes too few, so among nodes with the newest settings the one that has most is believed. */
function learnDriver(
  driver: string,
  observed: readonly ObservedNode[],
  known?: LearnedDevices,
): LearnedDevices | undefined {
  const showing = observed
    .flatMap((node) => {
      const shown = publishedBy(node.published, driver);
      return shown ? { node, shown } : [];
    })
    .sort((a, b) => b.node.createdMs - a.node.createdMs);
  if (!showing[0]) {
    // A node that had them loses them when its driver stops, as in a drain. Only a later node that never had them counts.
    const disproved = observed.some(({ settled, createdMs }) => settled && createdMs > (known?.seenMs ?? 0));
    return disproved ? undefined : known;
  }
  const { profile, instanceType, settings, createdMs } = showing[0].node;
  if (known && known.seenMs > createdMs && known.settings !== settings) return known;
  const { node, shown } = showing
    .filter((each) => each.node.settings === settings)
    .reduce((best, next) => (next.shown.devices.length > best.shown.devices.length ? next : best));
  const stands = known?.settings === settings && sizeOf(known) > shown.devices.length;
  const devices = stands ? known.devices : anonymous(shown, node.name);
  return { profile, instanceType, driver, settings, seenMs: Math.max(createdMs, known?.seenMs ?? 0), devices };
}

/** The most recently seen first. Those that do not fit the store are left out. */
export function learnDevices(before: readonly LearnedDevices[], observed: readonly ObservedNode[]): LearnedDevices[] {
  const [nodesOf, knownOf] = [Map.groupBy(observed, kindOf), Map.groupBy(before, kindOf)];
  const entries = [...new Set([...knownOf.keys(), ...nodesOf.keys()])].flatMap((kind) => {
    const [nodes, known] = [nodesOf.get(kind) ?? [], knownOf.get(kind) ?? []];
    const drivers = new Set([...known, ...nodes.flatMap(({ published }) => published)].map(({ driver }) => driver));
    const knownFor = (driver: string) => known.find((entry) => entry.driver === driver);
    return [...drivers].flatMap((driver) => learnDriver(driver, nodes, knownFor(driver)) ?? []);
  });
  let bytesLeft = MAX_BYTES;
  return entries
    .sort((a, b) => b.seenMs - a.seenMs || (kindOf(a) + a.driver < kindOf(b) + b.driver ? -1 : 1))
    .filter((entry) => {
      const bytes = JSON.stringify(entry).length;
      if (bytes > bytesLeft) return false;
      bytesLeft -= bytes;
      return true;
    });
}

/**
 * Adds the learned devices to a catalog's types, unless that driver's devices are declared on them. The same types give
 * the same object: the dispatcher asks every second, and caches by identity.
 */
export function learnedDevicesApplier(learned: readonly LearnedDevices[]): (catalog: ProfileCatalog) => ProfileCatalog {
  const knownOf = Map.groupBy(learned, kindOf);
  const completed = new WeakMap<readonly InstanceType[], readonly InstanceType[]>();
  const completeType = (profile: string) => (type: InstanceType) => {
    const added = (knownOf.get(kindOf({ profile, instanceType: type.name })) ?? [])
      .filter(({ driver }) => !type.devices?.some((device) => device.driver === driver))
      .flatMap(({ devices }) => devices);
    return withDevices(type, added);
  };
  return function complete(catalog: ProfileCatalog): ProfileCatalog {
    const { profile, instanceTypes, variants } = catalog;
    if (!learned.some((entry) => entry.profile === profile.name)) return catalog;
    if (!completed.has(instanceTypes)) completed.set(instanceTypes, instanceTypes.map(completeType(profile.name)));
    return {
      ...catalog,
      instanceTypes: completed.get(instanceTypes)!,
      variants: variants && new Map(variants.entries().map(([key, variant]) => [key, complete(variant)])),
    };
  };
}
