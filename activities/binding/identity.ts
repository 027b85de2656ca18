/** Reads what Kubernetes and Temporal say of the cluster that they serve. */
import { X509Certificate } from 'node:crypto';
import type { V1ConfigMap, V1Namespace } from '@kubernetes/client-node';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { type Binding, bindingSchema } from '../../model/stored/binding.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { ROOT_CA_NAME } from '../../model/kubernetes/keys.ts';
import { BINDING_MEMO, FLEET_ID, nodeWorkflowId } from '../../model/messages/names.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { configMapsPath } from '../kubernetes/api/config-maps.ts';

export interface FleetIdentity {
  id: string | undefined;
  binding: Binding | undefined;
}

export async function readClusterUid(kube: KubeClient): Promise<string> {
  const { metadata } = await kube
    .request<V1Namespace>('GET', '/api/v1/namespaces/kube-system')
    .catch((error: unknown) => {
      throw new UserError(
        `cannot read the Namespace kube-system, whose UID identifies the cluster: ${messageOf(error)}`,
      );
    });
  return metadata!.uid!;
}

/** From the fleet workflow's last run, running or closed. Undefined if Temporal knows of none. */
export async function readFleetIdentity(temporal: Client): Promise<FleetIdentity | undefined> {
  try {
    const { memo, raw } = await temporal.workflow.getHandle(FLEET_ID).describe();
    const id = raw.workflowExecutionInfo?.firstRunId ?? undefined;
    return { id, binding: bindingSchema.safeParse(memo?.[BINDING_MEMO]).data };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** The ids of the machines whose `node` workflow is running. */
export async function managedMachineIds(temporal: Client): Promise<string[]> {
  const running = temporal.workflow.list({ query: "WorkflowType = 'node' AND ExecutionStatus = 'Running'" });
  const ids: string[] = [];
  for await (const { workflowId } of running) ids.push(workflowId.slice(nodeWorkflowId('').length));
  return ids;
}

/** A certificate that is renewed keeps its key, so keys are compared. */
const publicKeysIn = (pem: string): string[] =>
  (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map((certificate) =>
    new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
  );

/**
 * Whether the cluster's pods trust this certificate authority, or undefined if that cannot be told. The kubeconfig is
 * no guide: it may name the authority of a proxy.
 */
export async function trustsAuthority(kube: KubeClient, namespace: string, pem: string): Promise<boolean | undefined> {
  const bundle = await kube.get<V1ConfigMap>(`${configMapsPath(namespace)}/${ROOT_CA_NAME}`);
  const [trusted, described] = [publicKeysIn(bundle?.data?.['ca.crt'] ?? ''), publicKeysIn(pem)];
  return trusted.length > 0 && described.length > 0 ? described.some((key) => trusted.includes(key)) : undefined;
}
