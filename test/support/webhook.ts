import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { waitFor } from '../../lab/wait.ts';
import { pod } from '../../lab/workloads.ts';
import { issueCertificate } from './certificates.ts';
import { PROGRAM } from './world.ts';

const flagsFor = ({ cert, key }) => ['--tls-cert', cert, '--tls-key', key, '--tls-listen', '127.0.0.1:0'];

export const reviewOf = (object, more = {}) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: 'one', kind: { kind: 'Pod' }, operation: 'CREATE', namespace: 'default', object, ...more },
});

export const admissionUrl = ({ logs }) =>
  `https://127.0.0.1:${logs.find(({ event }) => event === 'Started').admissionPort}/mutate`;

/** Resolves once the API server calls the webhook, trusting this certificate alone. */
export async function register(lab, webhook, ca) {
  await lab.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'neap' },
    webhooks: [
      {
        name: 'pods.neap.sh',
        clientConfig: { url: admissionUrl(webhook), caBundle: ca.toString('base64') },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Ignore',
        reinvocationPolicy: 'IfNeeded',
        timeoutSeconds: 5,
      },
    ],
  });
  const tried = () => lab.kube.create('/api/v1/namespaces/default/pods?dryRun=All', pod('probe'));
  await waitFor('the API server to call the webhook', async () => (await tried()).spec.affinity);
}

export async function startWebhook(world) {
  const { ca, ...files } = issueCertificate(world.lab.directory);
  const webhook = await world.start('webhook', { args: flagsFor(files) });
  await register(world.lab, webhook, ca);
  return webhook;
}

/** The program by itself, with no cluster anywhere. */
export async function withWebhook(use) {
  const directory = mkdtempSync(join(tmpdir(), 'neap-webhook-'));
  const config = join(directory, 'neap.yaml');
  writeFileSync(config, 'cluster: none');
  const { ca, ...files } = issueCertificate(directory);
  const child = spawn(process.execPath, [
    PROGRAM,
    'webhook',
    '-c',
    config,
    '--listen',
    '127.0.0.1:0',
    ...flagsFor(files),
  ]);
  const [logs, ended] = [[], once(child, 'exit')];
  createInterface(child.stdout).on('line', (line) => logs.push(JSON.parse(line)));
  try {
    await waitFor('the webhook to start', () => logs.some(({ event }) => event === 'Started'));
    await use({ logs, directory }, ca);
  } finally {
    child.kill();
    await ended;
    rmSync(directory, { recursive: true });
  }
}
