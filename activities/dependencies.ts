import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Binding } from '../model/stored/binding.ts';
import type { InstanceCloud } from '../model/clouds/provider.ts';
import type { LiveConfig } from '../model/config/config.ts';
import type { PoolCloud } from '../model/clouds/pool-provider.ts';
import type { CatalogStore } from './catalog/store.ts';
import type { HistoryRecorder } from './history/recorder.ts';
import type { KubeClient } from './kubernetes/api/client.ts';

/** What activities and the dispatcher work with. */
export interface Dependencies {
  kube: KubeClient;
  cloud: InstanceCloud | PoolCloud;
  /** Where `cloud` keeps its last good types and prices. */
  catalogStore: CatalogStore;
  temporal: Client;
  /** For `neap history`. */
  history: Pick<HistoryRecorder, 'record'>;
  binding: Binding;
  /** The configuration in force at the time of the call. */
  config: () => LiveConfig;
  log: Logger;
}

/** For work on Kubernetes that also records Events. */
export type KubeTools = Pick<Dependencies, 'kube' | 'log'>;

export type EvictionTools = KubeTools & Pick<Dependencies, 'history'>;
