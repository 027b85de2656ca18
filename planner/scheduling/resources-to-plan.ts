/** Every resource in a plan adds to the cost of every pod and node in it, so those that decide nothing are left out. */
import { slotOf } from '../../model/catalog/attach-limits.ts';
import { isStorageResource, type Resources } from '../../model/kubernetes/quantity.ts';
import type { Snapshot, ProfileCatalog } from '../../model/snapshot.ts';
import { isDeviceResource } from '../devices/dimensions.ts';
import { resourcesAsked } from '../rules/resources.ts';

/** Up to so many cost less than a look at every node and type. */
const MAX_UNCHECKED = 16;

const typesOf = ({ instanceTypes, variants }: ProfileCatalog): ProfileCatalog['instanceTypes'] =>
  instanceTypes.concat(...[...(variants?.values() ?? [])].map(typesOf));

/** Of the resources that no node or type has, one is enough to keep a pod off them all, and to say why. */
export function resourcesToPlan(asked: readonly Resources[], { nodes, catalogs }: Snapshot): string[] {
  const all = resourcesAsked(asked);
  if (all.length <= MAX_UNCHECKED) return all;
  const kept = new Set([
    'pods',
    ...all.filter((name) => isDeviceResource(name) || isStorageResource(name) || name.startsWith(slotOf(''))),
  ]);
  for (const { allocatable } of [...nodes, ...catalogs.flatMap(typesOf)])
    for (const name of Object.keys(allocatable)) kept.add(name);
  const lacking = asked.flatMap(
    (requests) => Object.keys(requests).find((name) => requests[name]! > 0 && !kept.has(name)) ?? [],
  );
  for (const name of lacking) kept.add(name);
  return all.filter((name) => kept.has(name));
}
