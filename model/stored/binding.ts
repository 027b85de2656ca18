/** Which Kubernetes cluster, and which cluster in the cloud, an installation of Neap works for. Stored. */
import * as z from 'zod';

const identitySchema = z.object({
  /** The UID of the `kube-system` Namespace. */
  uid: z.string(),
  /** `cluster` in the configuration. */
  cluster: z.string(),
  /** Where the cloud keeps it: a region, a project, a resource group. */
  location: z.string(),
});

export const bindingSchema = identitySchema.extend({
  /** What `neap rebind` has replaced. The machines and workflows of these clusters have been taken over. */
  former: z.array(identitySchema),
  /** Raised by each `neap rebind`, so that of two clusters which have taken each other over, the later one wins. */
  generation: z.number(),
});

export type ClusterIdentity = z.output<typeof identitySchema>;
export type Binding = z.output<typeof bindingSchema>;

export const hasSameName = (one: ClusterIdentity, other: ClusterIdentity): boolean =>
  one.cluster === other.cluster && one.location === other.location;

export const isSameCluster = (one: ClusterIdentity, other: ClusterIdentity): boolean =>
  one.uid === other.uid && hasSameName(one, other);

export const firstBinding = (identity: ClusterIdentity): Binding => ({ ...identity, former: [], generation: 1 });

/** Whether `other` is of the same cluster, or of one that has been taken over since. */
export const bindingCovers = (binding: Binding, other: Binding): boolean =>
  isSameCluster(binding, other) ||
  (binding.generation > other.generation && binding.former.some((each) => isSameCluster(each, other)));

/** Whether a machine's tag names another Kubernetes cluster. One without the tag does not. */
export const isBoughtForAnother = (binding: Binding, { clusterUid }: { clusterUid?: string }): boolean =>
  clusterUid !== undefined && ![binding, ...binding.former].some(({ uid }) => uid === clusterUid);

export const describeIdentity = ({ cluster, location }: ClusterIdentity): string =>
  `cluster "${cluster}" in ${location}`;

/** Why what `holder` has stored cannot be used for the cluster `here`, and what to do. */
export function describeMismatch(holder: string, bound: ClusterIdentity, here: ClusterIdentity): string {
  return bound.uid === here.uid
    ? `${holder} belongs to ${describeIdentity(bound)}, and the configuration names ${describeIdentity(here)}; ` +
        'check it and the kubeconfig. To change the name on purpose, first remove every node under the old one, then run neap rebind'
    : `${holder} belongs to another Kubernetes cluster (kube-system UID ${bound.uid}, not ${here.uid}); ` +
        'check the kubeconfig and the Temporal namespace. If this cluster was restored from a backup, run neap rebind';
}
