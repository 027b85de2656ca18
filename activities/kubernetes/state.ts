/** Reads and writes the state ConfigMap. */
import { isDeepStrictEqual } from 'node:util';
import type { V1ConfigMap } from '@kubernetes/client-node';
import { STATE_NAME } from '../../model/kubernetes/keys.ts';
import type { KubeClient } from './api/client.ts';
import { configMapsPath, writeKeys, writeKeysIfUnchanged } from './api/config-maps.ts';
import { retryOnConflict } from './api/conflicts.ts';
import { type StoredState, storedState } from '../../model/stored/state.ts';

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
