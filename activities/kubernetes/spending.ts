/** The ConfigMap that holds the daily totals of what was spent and saved. No decision depends on it. */
import type { V1ConfigMap } from '@kubernetes/client-node';
import { SPENDING_NAME, type SpendingData } from '../../model/spending/format.ts';
import type { KubeClient } from './api/client.ts';
import { configMapsPath, writeKeysIfUnchanged } from './api/config-maps.ts';

export interface StoredSpending {
  data: SpendingData;
  /** Undefined if there is no ConfigMap yet. */
  resourceVersion: string | undefined;
}

export async function readSpending(kube: KubeClient, namespace: string): Promise<StoredSpending> {
  const found = await kube.get<V1ConfigMap>(`${configMapsPath(namespace)}/${SPENDING_NAME}`);
  return { data: found?.data ?? {}, resourceVersion: found?.metadata?.resourceVersion };
}

/** Returns false, having written nothing, if the ConfigMap is no longer as it was read. */
export async function writeSpending(
  kube: KubeClient,
  namespace: string,
  { resourceVersion }: StoredSpending,
  data: Record<string, string | null>,
): Promise<boolean> {
  const read = resourceVersion ? { metadata: { resourceVersion } } : undefined;
  return (await writeKeysIfUnchanged(kube, { namespace, name: SPENDING_NAME }, read, data)) !== undefined;
}
