import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from '@jest/globals';
import { startLab } from '../../../lab/lab.ts';
import { HOST_ARCH, onBusybox } from '../../../lab/real-kubelets/image.ts';
import { deployment, pod } from '../../../lab/workloads.ts';
import { CHART } from '../../support/helm.ts';
import { buildImage } from '../../support/image/build.ts';
import { bootSystemNode, connectService, packTemporal } from '../../support/image/system-node.ts';
import { readyPods, until, useContainers } from '../../support/real-kubelets.ts';
import { complaintsOf, helmIn } from '../../support/release.ts';
import { QUICK } from '../../support/world.ts';

const NEAP = { repository: 'localhost/neap', tag: 'test' };
const TEMPORAL = 'localhost/temporal:test';
const CLOUD_ADDRESS = '10.2.0.1';
const PODS = '/api/v1/namespaces/neap/pods';

const directory = mkdtempSync(join(tmpdir(), 'neap-image-'));
let lab;
afterAll(async () => {
  await lab?.stop();
  rmSync(directory, { recursive: true });
}, 300_000);

const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;

async function installChart() {
  const { port } = new URL(lab.config.aws.endpoint);
  await lab.machines.network.expose(Number(port), CLOUD_ADDRESS);
  const endpoint = `http://${CLOUD_ADDRESS}:${port}`;
  const env = { ...lab.cloud.env, AWS_ENDPOINT_URL: endpoint, AWS_EC2_METADATA_DISABLED: 'true' };
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await lab.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'neap', labels } });
  await helmIn(lab, ['install', 'neap', CHART], {
    image: NEAP,
    temporal: { server: { enabled: true, image: TEMPORAL } },
    dispatcher: { replicas: 1 },
    worker: { replicas: 1 },
    webhook: { enabled: true, replicas: 1 },
    tolerations: [{ key: 'system', operator: 'Exists' }],
    extraEnv: Object.entries(env).map(([name, value]) => ({ name, value })),
    config: {
      ...QUICK,
      ...lab.config,
      aws: { ...lab.config.aws, endpoint },
      profiles: [{ name: 'general', requirements: [{ key: 'kubernetes.io/arch', values: [HOST_ARCH] }] }],
    },
  });
  await connectService(lab, 'neap', 'neap-temporal');
}

/** As `kubectl top` would show them. */
async function workingSets() {
  const { pods } = await lab.kube.get('/api/v1/nodes/system/proxy/stats/summary');
  return pods
    .filter(({ podRef }) => podRef.namespace === 'neap')
    .flatMap(({ containers }) => containers.map(({ name, memory }) => `${name} ${megabytes(memory.workingSetBytes)}`));
}

test('the image, run by the chart with its own Temporal, buys and removes a node', async () => {
  await useContainers();
  const { archive, addedBytes } = await buildImage(directory, `${NEAP.repository}:${NEAP.tag}`);
  console.log(`The image adds ${megabytes(addedBytes)} to its base.`);
  const temporal = await packTemporal(join(directory, 'temporal'), TEMPORAL);

  lab = await startLab({ kubelets: 'real', temporal: false });
  await installChart();
  await bootSystemNode(lab, [archive, temporal]);
  await until(lab, 'the system node', async () => (await lab.nodes()).length === 1);
  const release = await until(lab, "the release's four pods to be Ready", async () => {
    const pods = await lab.kube.list(PODS);
    const isReady = ({ status }) => status.containerStatuses?.every(({ ready }) => ready);
    return pods.length === 4 && pods.every(isReady) && pods;
  });
  const admitted = () => lab.kube.create('/api/v1/namespaces/default/pods?dryRun=All', pod('probe'));
  await until(lab, 'the webhook to change a pod', async () => (await admitted()).spec.affinity);

  await lab.apply(onBusybox(deployment('web', { cpu: 1 })));
  const [{ spec }] = await readyPods(lab, 'web', 1);
  expect(lab.cloud.live()).toMatchObject([{ nodeName: spec.nodeName }]);
  await lab.scale('web', 0);
  await until(lab, 'the node to go', async () => lab.cloud.live().length === 0 && (await lab.nodes()).length === 1);
  expect(lab.cloud.instances()).toHaveLength(1);
  console.log(`Working sets: ${(await workingSets()).sort().join(', ')}.`);

  for (const { metadata, status } of await lab.kube.list(PODS)) {
    const before = release.find((each) => each.metadata.uid === metadata.uid);
    const restarts = ({ containerStatuses }) => containerStatuses.map(({ restartCount }) => restartCount);
    expect(restarts(status)).toEqual(restarts(before.status));
    for (const { name } of status.containerStatuses.filter(({ name }) => name !== 'temporal')) {
      const log = await lab.kube.open('GET', `${PODS}/${metadata.name}/log`, { query: { container: name } });
      expect(complaintsOf([{ lines: (await text(log)).split('\n') }])).toEqual([]);
    }
  }
}, 3_000_000);
