import { randomUUID } from 'node:crypto';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { KubeClient } from '../../activities/kubernetes/api/client.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import type { CloudSimulator, SimulatorOptions } from '../simulator.ts';
import { RKE2, RKE2_AWS } from './account.ts';
import { hardwareFor } from './catalog-hardware.ts';
import { startAwsSimulator } from './simulator.ts';

/** Only the simulator of EC2 lags, or sells another catalog than its own. */
export interface Ec2Options {
  pageSize?: number;
  catalog?: readonly InstanceType[];
}

/** Makes a join token, and puts it where an operator would. */
async function issueToken(labDirectory: string): Promise<() => string> {
  const token = `K10${randomUUID()}::node:${randomUUID()}`;
  const kube = new KubeClient({ kubeconfig: join(labDirectory, 'kubeconfig') });
  const secret = { metadata: { name: 'neap-rke2-token' }, stringData: { token } };
  await kube.create('/api/v1/namespaces/kube-system/secrets', secret).finally(() => kube.close());
  return () => token;
}

export async function startEc2InLab(
  cloud: 'eks' | 'rke2',
  options: SimulatorOptions & Ec2Options,
): Promise<CloudSimulator> {
  const { cluster, host, bootMs, catalog, pageSize } = options;
  const sold = { types: catalog?.map(hardwareFor), pageSize: pageSize ?? (catalog && 100) };
  const joinToken = cloud === 'rke2' ? await issueToken(options.directory) : undefined;
  const simulator = await startAwsSimulator({ cluster, host, bootMs, joinToken, ...sold });
  const { region, endpoint } = simulator;
  const env = {
    AWS_ACCESS_KEY_ID: 'lab',
    AWS_SECRET_ACCESS_KEY: 'lab',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    // Keeps on loopback even a Neap whose configuration names no endpoint.
    AWS_ENDPOINT_URL: endpoint,
  };
  const aws = { region, endpoint };
  if (joinToken) simulator.images.addFlatcar('4230.2.3');
  const config = joinToken ? { cloud, aws: { ...aws, ...RKE2_AWS }, rke2: RKE2 } : { cloud, aws };
  return { ...simulator, config, env };
}
