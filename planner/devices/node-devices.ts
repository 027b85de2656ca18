/** The devices of each node and of each type in the catalog. */
import { type DeviceGroup, publications, publishedBy } from '../../model/kubernetes/devices.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type InstanceType, typeNameOf } from '../../model/catalog/offering.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { NodeDevices } from './bounds.ts';

export interface DeviceInventory {
  /** By a type's `devices`, which its copies share. */
  ofType: Map<InstanceType['devices'], NodeDevices>;
  ofNode: Map<string, NodeDevices>;
  /** The devices of no one node. */
  remote: NodeDevices;
}

const unpacked = (groups: readonly DeviceGroup[]): NodeDevices =>
  groups.flatMap((device) => Array.from({ length: device.count }, () => ({ device, free: !device.unsupported })));

/** Those with no devices are left out. */
export function deviceInventoryOf(
  { catalogs, nodes, objects }: Snapshot,
  allocated: ReadonlySet<string>,
): DeviceInventory {
  const ofType = new Map<InstanceType['devices'], NodeDevices>();
  const expected = new Map<string, readonly DeviceGroup[]>();
  for (const { profile, instanceTypes } of catalogs.flatMap((each) => [...(each.variants?.values() ?? []), each])) {
    for (const type of instanceTypes) {
      if (!type.devices) continue;
      ofType.set(type.devices, unpacked(type.devices));
      expected.set(`${profile.name} ${type.name}`, type.devices);
    }
  }
  const published = publications(objects?.ResourceSlice ?? []);
  const devicesOf = (nodeName: string | undefined, awaited: readonly DeviceGroup[] = []): NodeDevices => {
    const own = published.get(nodeName) ?? [];
    const due = awaited.filter(({ driver }) => !publishedBy(own, driver));
    const real = own.filter(({ driver }) => !due.some((group) => group.driver === driver));
    return [
      ...real
        .flatMap(({ devices }) => devices)
        .map((device) => ({ device, free: !device.unsupported && !allocated.has(device.id) })),
      ...unpacked(due),
    ];
  };
  const ofNode = new Map<string, NodeDevices>();
  for (const { name, labels, state, plannedPods } of nodes) {
    // The watch of Nodes may be ahead of that of slices, so a node that has only just opened still counts as new.
    const fresh = state === 'upcoming' || plannedPods !== undefined;
    const nodeDevices = devicesOf(
      name,
      fresh ? expected.get(`${labels[LABEL.profile]} ${typeNameOf(labels)}`) : undefined,
    );
    if (nodeDevices.length > 0) ofNode.set(name, nodeDevices);
  }
  return { ofType, ofNode, remote: devicesOf(undefined) };
}
