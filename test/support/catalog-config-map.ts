import { pino } from 'pino';
import { CatalogStore } from '../../activities/catalog/store.ts';
import { ApiError } from '../../activities/kubernetes/api/client.ts';

/** One ConfigMap, for the stores of several processes. */
export function configMap() {
  const held = { data: undefined, writes: 0, down: false };
  const write = async (_path, { data }) => {
    if (held.down) throw new ApiError(500, {});
    held.writes++;
    return (held.data = { ...held.data, ...data });
  };
  const kube = { get: async () => held.data && { data: held.data }, patch: write, create: write };
  return Object.assign(held, { kube, store: () => new CatalogStore(kube, 'neap', pino({ level: 'silent' })) });
}
