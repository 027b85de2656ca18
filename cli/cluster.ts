import type { V1Node } from '@kubernetes/client-node';
import { KubeClient } from '../activities/kubernetes/api/client.ts';
import { nodePath } from '../activities/kubernetes/nodes/nodes.ts';
import { messageOf, UserError } from '../model/text/errors.ts';

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

/** Any error from `use`, other than a `UserError`, is reported as a failure of the API server. */
export async function withCluster<T>(options: ClusterOptions, use: (kube: KubeClient) => Promise<T>): Promise<T> {
  const kube = new KubeClient(options);
  try {
    return await use(kube);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot use the Kubernetes API server at ${kube.server}: ${messageOf(error)}`);
  } finally {
    kube.close();
  }
}

export async function nodeNamed(kube: KubeClient, name: string): Promise<V1Node> {
  const node = await kube.get<V1Node>(nodePath(name));
  if (!node) throw new UserError(`the cluster has no Node named ${name}`);
  return node;
}
