import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { LOOPBACK } from './processes/ports.ts';
import type { Processes } from './processes/processes.ts';
import { startupFailure } from './processes/startup.ts';

/** Of the Service `kubernetes`, by which pods reach the API server. */
export const API_SERVICE_ADDRESS = '10.96.0.1';

export interface Credentials {
  /** Self-signed, so it is its own authority. */
  certificateFile: string;
  /** Serves TLS and signs service account tokens. */
  keyFile: string;
  tokenFile: string;
  /** The certificate in base64. */
  authority: string;
  token: string;
}

export async function createCredentials(processes: Processes): Promise<Credentials> {
  const certificateFile = join(processes.directory, 'tls.crt');
  const keyFile = join(processes.directory, 'tls.key');
  const tokenFile = join(processes.directory, 'tokens.csv');
  const openssl = processes.spawn('openssl', 'openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=neap-lab'.split(' '),
    ...[
      '-addext',
      `subjectAltName=IP:${LOOPBACK},IP:${API_SERVICE_ADDRESS}`,
      '-keyout',
      keyFile,
      '-out',
      certificateFile,
    ],
  ]);
  if ((await openssl.exited).code !== 0) throw startupFailure(openssl, 'it made no certificate');
  const token = randomUUID();
  await writeFile(tokenFile, `${token},admin,1,system:masters\n`);
  return { certificateFile, keyFile, tokenFile, token, authority: await readFile(certificateFile, 'base64') };
}

export async function writeKubeconfig(path: string, server: string, { authority, token }: Credentials): Promise<void> {
  const document = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'lab', cluster: { server, 'certificate-authority-data': authority } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'admin' } }],
    'current-context': 'lab',
  };
  await writeFile(path, dump(document), { mode: 0o600 });
}
