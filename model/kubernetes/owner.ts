import type { V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';

/** The owner that manages the object. The API server allows one at most. */
export const controllerRefOf = (metadata: V1ObjectMeta | undefined): V1OwnerReference | undefined =>
  metadata?.ownerReferences?.find(({ controller }) => controller);
