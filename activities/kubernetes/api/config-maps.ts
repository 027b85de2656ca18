import { ignoring, type KubeClient } from './client.ts';
import type { V1ConfigMap } from '@kubernetes/client-node';

export const configMapsPath = (namespace: string): string =>
  `/api/v1/namespaces/${encodeURIComponent(namespace)}/configmaps`;

/** Writes only the given keys, and makes the ConfigMap if there is none. */
export async function writeKeys(
  kube: KubeClient,
  { namespace, name }: { namespace: string; name: string },
  data: Record<string, string>,
): Promise<void> {
  const body = { metadata: { name }, data };
  const patch = () => kube.patch(`${configMapsPath(namespace)}/${name}`, body);
  if (await patch().catch(ignoring(404))) return;
  if (!(await kube.create(configMapsPath(namespace), body).catch(ignoring(409)))) await patch();
}

/** Writes the keys if the ConfigMap is still as it was read, which may be not there at all. Undefined if it is not. */
export function writeKeysIfUnchanged(
  kube: KubeClient,
  { namespace, name }: { namespace: string; name: string },
  read: Pick<V1ConfigMap, 'metadata'> | undefined,
  data: Record<string, string | null>,
): Promise<V1ConfigMap | undefined> {
  const metadata = { resourceVersion: read?.metadata?.resourceVersion };
  const write = read
    ? kube.patch<V1ConfigMap>(`${configMapsPath(namespace)}/${name}`, { metadata, data })
    : kube.create<V1ConfigMap>(configMapsPath(namespace), { metadata: { name }, data });
  return write.catch(ignoring(409));
}
