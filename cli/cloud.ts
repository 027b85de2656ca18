import { pino } from 'pino';
import { CatalogStore } from '../activities/catalog/store.ts';
import type { KubeClient } from '../activities/kubernetes/api/client.ts';
import { loadCloud } from '../activities/load-cloud.ts';
import type { LiveConfig } from '../model/config/config.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { warn } from './output.ts';

/** For a command that runs once. What the provider would log as a warning goes to standard error, as plain text. */
export function openCloud(kube: KubeClient, config: LiveConfig, { readsStoredCatalog = false } = {}) {
  const log = pino({ level: 'warn' }, { write: (line) => warn((JSON.parse(line) as { msg: string }).msg) });
  const catalogStore = readsStoredCatalog ? new CatalogStore(kube, config.namespace, log) : undefined;
  return loadCloud({ kube, config: () => config, log, catalogStore });
}

export function blameCatalog(error: unknown): never {
  throw new UserError(`cannot read the cloud's types and prices: ${messageOf(error)}`);
}
