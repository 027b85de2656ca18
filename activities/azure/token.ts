import { readFile } from 'node:fs/promises';
import type { WorkloadIdentityCredential } from '@azure/identity';

const WORKLOAD_IDENTITY = ['AZURE_CLIENT_ID', 'AZURE_TENANT_ID', 'AZURE_FEDERATED_TOKEN_FILE'];

/** Never the default chain, which would fall back on the identity of the node that Neap runs on. */
export function tokenSource(
  endpoint: string,
  accessTokenFile: string | undefined,
): (signal: AbortSignal) => Promise<string> {
  let credential: WorkloadIdentityCredential | undefined;

  return async (abortSignal) => {
    if (accessTokenFile !== undefined) {
      const token = (await readFile(accessTokenFile, 'utf8')).trim();
      if (!/^[-\w.~+/=]+$/.test(token)) throw new Error('azure.accessTokenFile must hold a token and nothing else');
      return token;
    }
    const missing = WORKLOAD_IDENTITY.find((name) => !process.env[name]);
    if (missing)
      throw new Error(`${missing} is not set; give Neap's pods a workload identity, or set azure.accessTokenFile`);
    credential ??= new (await import('@azure/identity')).WorkloadIdentityCredential();
    return (await credential.getToken(`${endpoint}/.default`, { abortSignal })).token;
  };
}
