/** What the catalog says about the labels of a node that exists. */
import { claimedMachine } from '../../clouds/claimed-machine.ts';
import { type CloudName, definitionOf } from '../../clouds/names.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import type { NodeRecord } from '../../kubernetes/node.ts';
import type { ProfileCatalog } from '../../snapshot.ts';
import { type Labels, launchLabels, nodeLabels } from '../offering.ts';
import { typeIn } from '../profile-catalogs.ts';

function boughtAs(node: NodeRecord, catalogs: readonly ProfileCatalog[]) {
  const machine = claimedMachine(node);
  const catalog = catalogs.find(({ profile }) => profile.name === machine?.profile);
  const type = machine && catalog && typeIn(catalog, machine.instanceType);
  return type && ([catalog.profile, type, machine] as const);
}

/** The labels that the node would have if it were bought now. None if it is not Neap's, or its type is unknown. */
export function expectedLabels(node: NodeRecord, catalogs: readonly ProfileCatalog[]): Labels {
  const bought = boughtAs(node, catalogs);
  return bought ? nodeLabels(...bought) : {};
}

/**
 * The labels of Karpenter's, and the cloud's label of the capacity type, that the node should have and lacks: it was
 * bought by an earlier release, or its pool was made by one, or had no room for the label. A value that it has is left
 * alone, except that the capacity type follows a machine into and out of a reservation.
 */
export function missingLabels(node: NodeRecord, catalogs: readonly ProfileCatalog[], cloud: CloudName): Labels {
  const bought = boughtAs(node, catalogs);
  const isDue = ([key, value]: [string, string]) => {
    const current = node.labels[key];
    if (current === undefined) return key.startsWith('karpenter.') || key in definitionOf(cloud).spotLabels;
    return key === LABEL.karpenterCapacityType && (current === 'reserved') !== (value === 'reserved');
  };
  return Object.fromEntries(Object.entries(bought ? launchLabels(...bought) : {}).filter(isDue));
}
