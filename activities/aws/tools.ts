import type { Logger } from 'pino';
import type { LiveConfig } from '../../model/config/config.ts';
import type { Cached } from '../cached.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import type { AwsClients } from './clients.ts';
import type { NodeDefaults } from './defaults/node-defaults.ts';
import type { Discovery } from './discovery.ts';
import type { PodNetwork } from './pod-network.ts';

/** The dependencies that the parts of the AWS provider share. */
export interface Tools {
  clients: AwsClients;
  discovery: Discovery;
  nodeDefaults: Cached<NodeDefaults>;
  podNetwork: Cached<PodNetwork>;
  kube: Pick<KubeClient, 'get'>;
  config: () => LiveConfig;
  log: Logger;
}
