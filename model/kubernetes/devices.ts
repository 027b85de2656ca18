/** The devices of dynamic resource allocation, as drivers publish them in ResourceSlices. */
import type { V1Device, V1DeviceAttribute, V1ResourceSlice } from '@kubernetes/client-node';

export const RESOURCE_API = '/apis/resource.k8s.io/v1';

export type Attribute = string | number | boolean | { version: string };

/** All that a selector can see of a device. Names are `domain/name`. */
export interface Device {
  driver: string;
  attributes: Readonly<Record<string, Attribute>>;
  /** Quantities, as written. */
  capacity: Readonly<Record<string, string>>;
  /** Why no claim is planned onto it, as in "devices that …". */
  unsupported?: string;
}

/** Of one kind, that a user may declare for a node. The planner has a record for each. */
export const MAX_DECLARED_DEVICES = 1024;

/** Some devices that are alike. */
export interface DeviceGroup extends Device {
  count: number;
}

interface PublishedDevice extends Device {
  /** `driver/pool/name`. */
  id: string;
}

export interface SliceRecord {
  driver: string;
  pool: string;
  generation: number;
  /** How many slices the pool has in this generation. */
  slices: number;
  /** Undefined unless its devices belong to one node. */
  nodeName: string | undefined;
  devices: readonly PublishedDevice[];
}

export const TAINTED = 'are tainted';

export const deviceId = (driver: string, pool: string, name: string): string => `${driver}/${pool}/${name}`;

/** A name without a domain is in the driver's. */
export function qualified<From, To>(
  driver: string,
  written: Record<string, From> | undefined,
  read: (value: From) => To,
): Record<string, To> {
  return Object.fromEntries(
    Object.entries(written ?? {}).map(([name, value]) => [
      name.includes('/') ? name : `${driver}/${name}`,
      read(value),
    ]),
  );
}

/** The client library renames `int`; the API and files do not. */
const attributeOf = ({ int, bool, string, version }: V1DeviceAttribute & { int?: number }): Attribute =>
  version === undefined ? (int ?? bool ?? string ?? '') : { version };

function unsupportedIn(device: V1Device, local: boolean): string | undefined {
  if (!local) return 'are attached over the network';
  if (device.consumesCounters?.length) return 'are partitionable';
  if (device.allowMultipleAllocations) return 'have consumable capacity';
  if (device.bindingConditions?.length) return 'have binding conditions';
  return device.taints?.some(({ effect }) => effect !== 'None') ? TAINTED : undefined;
}

export function sliceRecord({ spec }: V1ResourceSlice): SliceRecord {
  const { driver, pool, devices = [] } = spec;
  const nodeName = spec.nodeName || undefined;
  return {
    driver,
    pool: pool.name,
    generation: pool.generation ?? 0,
    slices: pool.resourceSliceCount ?? 1,
    nodeName,
    devices: devices.map((device) => ({
      id: deviceId(driver, pool.name, device.name),
      driver,
      attributes: qualified(driver, device.attributes, attributeOf),
      capacity: qualified(driver, device.capacity, ({ value }) => value),
      unsupported: unsupportedIn(device, nodeName !== undefined),
    })),
  };
}

/** What one driver has published for one node. */
export interface Publication {
  driver: string;
  /** Every slice of its pools has appeared. */
  complete: boolean;
  devices: readonly PublishedDevice[];
}

/** Undefined until the driver has published all its slices for the node, and some device in them. */
export const publishedBy = (published: readonly Publication[], driver: string): Publication | undefined =>
  published.find((each) => each.driver === driver && each.complete && each.devices.length > 0);

/** By node name, and under undefined for the devices of no one node. Only a pool's newest generation counts. */
export function publications(slices: Iterable<SliceRecord>): Map<string | undefined, Publication[]> {
  const current = [...Map.groupBy(slices, ({ driver, pool }) => `${driver}/${pool}`).values()].flatMap((pool) => {
    const newest = pool.reduce((most, { generation }) => Math.max(most, generation), -Infinity);
    const kept = pool.filter(({ generation }) => generation === newest);
    return kept.map((slice) => ({ ...slice, complete: kept.length >= slice.slices }));
  });
  const byNode = Map.groupBy(current, ({ nodeName }) => nodeName);
  return new Map(
    byNode.entries().map(([nodeName, onNode]) => [
      nodeName,
      [...Map.groupBy(onNode, ({ driver }) => driver)].map(([driver, own]) => ({
        driver,
        complete: own.every(({ complete }) => complete),
        devices: own.flatMap(({ devices }) => devices),
      })),
    ]),
  );
}
