import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { freePort } from '../../../lab/processes/ports.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { CHART, rendered } from '../../support/helm.ts';
import { loopbackAddress, runPod } from '../../support/local-pods.ts';
import { complaintsOf, helmIn, prepareForRelease, runRelease, valuesFor } from '../../support/release.ts';
import { machineOf, startWorld } from '../../support/world.ts';

const ONE_EACH = { dispatcher: { replicas: 1 }, worker: { replicas: 1 }, config: { maxNodeSize: { cpu: 2 } } };
const CLAIM = '/api/v1/namespaces/neap/persistentvolumeclaims/neap-temporal';
const SECRET = '/api/v1/namespaces/neap/secrets/neap-temporal';
const podIp = loopbackAddress();

let world, lab, values, server, release, ports;

/** Runs both containers of Temporal's pod. Its own ports become free ones, and its volume a folder. */
async function runTemporal() {
  const pod = await waitFor("Temporal's pod to have a node", async () => {
    const found = await lab.kube.get('/api/v1/namespaces/neap/pods/neap-temporal-0');
    return found?.spec.nodeName && found;
  });
  const [temporal, proxy] = pod.spec.containers;
  const volume = join(lab.directory, 'temporal-volume');
  mkdirSync(volume, { recursive: true });
  const local = (text) =>
    text.replace(/7234|8233/, (port) => ports[port]).replace(temporal.volumeMounts[0].mountPath, volume);
  const env = Object.fromEntries(temporal.env.map(({ name, value }) => [name, value]));
  const [program, ...args] = [...temporal.command, ...temporal.args].map(local);
  const running = lab.spawn('own-temporal', program, args, { env });
  const [probe, ...probeArgs] = temporal.startupProbe.exec.command.map(local);
  await waitFor('its start-up probe', () => promisify(execFile)(probe, probeArgs, { env: { ...lab.env, ...env } }));
  return [running, await runPod(lab, pod, { ...proxy, args: proxy.args.map(local), ip: podIp })];
}

const stop = (processes, signal) => Promise.all(processes.map((each) => world.kill(each, signal)));

beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  ports = { 7234: await freePort(), 8233: await freePort() };
  await prepareForRelease(lab);
  const spec = { capacity: { storage: '10Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/temporal' } };
  await lab.kube.create('/api/v1/persistentvolumes', { metadata: { name: 'temporal' }, spec });
  values = {
    // The lab has no Service network and no DNS. The certificate is still checked against the Service's name.
    ...valuesFor(lab, { ...ONE_EACH, extraEnv: [{ name: 'TEMPORAL_ADDRESS', value: `${podIp}:7233` }] }),
    temporal: { server: { enabled: true } },
  };
  await helmIn(lab, ['install', 'neap', CHART], values);
  server = await runTemporal();
  release = await runRelease(lab);
}, 400_000);
afterAll(() => world?.stop());

test('Neap buys through it, and a node keeps its workflow when the server is killed', async () => {
  const { metadata } = await world.deploy(deployment('kept', { cpu: '1100m' }));
  await stop(server, 'SIGKILL');
  server = await runTemporal();
  await waitFor('the workflow to answer', () => release.worker.exec('neap', 'protect', metadata.name));
  expect(complaintsOf(release.running).filter((line) => /forbidden/i.test(line))).toEqual([]);
});

test('it admits no client without a certificate of its own authority', async () => {
  const pem = ({ data }, key) => Buffer.from(data[key], 'base64');
  const own = await lab.kube.get(SECRET);
  const stranger = (await rendered(values))('Secret', 'neap-temporal');
  const trust = { serverRootCACertificate: pem(own, 'ca.crt'), serverNameOverride: 'neap-temporal.neap.svc' };
  const showing = (secret) => ({
    ...trust,
    clientCertPair: { crt: pem(secret, 'tls.crt'), key: pem(secret, 'tls.key') },
  });
  const isAdmitted = async (tls) => {
    const connection = Connection.lazy({ address: `${podIp}:7233`, tls, connectTimeout: '10s' });
    return connection
      .ensureConnected()
      .then(
        () => true,
        () => false,
      )
      .finally(() => connection.close());
  };
  const clients = [showing(own), showing(stranger), trust, false];
  expect(await Promise.all(clients.map(isAdmitted))).toEqual([true, false, false, false]);
});

test('an upgrade keeps its certificate', async () => {
  const { data } = await lab.kube.get(SECRET);
  await helmIn(lab, ['upgrade', 'neap', CHART], values);
  expect((await lab.kube.get(SECRET)).data).toEqual(data);
});

test('the move to another Temporal keeps every node and its protection, and buys nothing twice', async () => {
  const [kept] = (await lab.nodes()).filter(({ spec }) => spec.providerID && machineOf({ spec }));
  const booted = Promise.withResolvers();
  lab.kubelets.bootTime = () => (booted.resolve(), 20_000);
  await lab.apply(deployment('arriving', { cpu: '1100m' }));
  await booted.promise;

  await helmIn(lab, ['upgrade', 'neap', CHART], valuesFor(lab, ONE_EACH));
  await stop(server, 'SIGTERM');
  // As in a rollout, the old pods stop only when the new ones are ready.
  const former = release.running;
  release = await runRelease(lab, former);
  await stop(former, 'SIGTERM');

  await world.running('arriving', 1);
  const machines = lab.cloud.live().map(({ id }) => id);
  const client = new Client({ connection: world.temporal.connection, namespace: 'neap' });
  const statusOf = (id) =>
    waitFor(`a workflow for ${id}`, () => client.workflow.getHandle(`node/${id}`).query('status'));
  await Promise.all(machines.map(statusOf));
  expect(lab.cloud.instances()).toHaveLength(2);
  expect(machines).toHaveLength(2);

  await Promise.all([lab.scale('kept', 0), lab.scale('arriving', 0)]);
  await waitFor('the unprotected machine to go', () => lab.cloud.live().length === 1);
  await world.blocker(kept.metadata.name, /protect/i);
  expect(lab.cloud.live().map(({ id }) => id)).toEqual([machineOf(kept)]);
  await waitFor('the old database to be deleted', async () => !(await lab.kube.get(CLAIM)));
}, 400_000);
