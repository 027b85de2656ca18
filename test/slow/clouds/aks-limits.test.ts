/** AKS with its real limit on calls, and Neap with its default share of that. */
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { DEFAULT_CALLS_PER_MINUTE } from '../../../activities/azure/call-budget.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { startWorld } from '../../support/world.ts';

const SLOWLY = { timeoutMs: 300_000 };
const DISK_ZONE = 'topology.disk.csi.azure.com/zone';

let world, lab, cloud;
beforeAll(async () => {
  world = await startWorld({ cloud: 'aks' });
  ({ lab, cloud } = world);
  cloud.limitCalls();
  const small = { key: 'karpenter.azure.com/sku-name', values: ['Standard_D2s_v5', 'Standard_D2_v5'] };
  await world.configure({
    azure: { callsPerMinute: DEFAULT_CALLS_PER_MINUTE },
    profiles: [{ name: 'default', requirements: [small] }],
    sweep: { interval: '5m' },
  });
  await Promise.all([world.start('worker'), world.start('dispatcher')]);
});
afterAll(() => world?.stop());

test('24 nodes come and go in three pools, and AKS throttles no call', async () => {
  await lab.apply(deployment('web', { replicas: 24, cpu: '1100m' }));
  const running = async () => (await lab.pods('web')).filter(({ status }) => status.phase === 'Running');
  await waitFor('24 running pods', async () => (await running()).length === 24, SLOWLY);
  expect(new Set(cloud.live().map(({ zone }) => zone))).toEqual(new Set(['eastus-1', 'eastus-2', 'eastus-3']));

  await lab.scale('web', 0);
  await waitFor('all to end', () => world.logged('Ended').length >= 24, SLOWLY);
  expect([cloud.live(), cloud.throttled]).toEqual([[], 0]);
}, 600_000);

test('a pod whose Premium disk is in no zone runs on a premium size in no zone', async () => {
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const inNoZone = { matchExpressions: [{ key: DISK_ZONE, operator: 'In', values: [''] }] };
  await lab.kube.create('/api/v1/persistentvolumes', {
    metadata: { name: 'old' },
    spec: {
      ...spec,
      capacity: { storage: '1Gi' },
      csi: { driver: 'disk.csi.azure.com', volumeHandle: 'old', volumeAttributes: { skuName: 'Premium_LRS' } },
      nodeAffinity: { required: { nodeSelectorTerms: [inNoZone] } },
    },
  });
  await lab.kube.create('/api/v1/namespaces/default/persistentvolumeclaims', {
    metadata: { name: 'data' },
    spec: { ...spec, volumeName: 'old', resources: { requests: { storage: '1Gi' } } },
  });
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const { metadata } = await world.deploy(deployment('db', { replicas: 1, cpu: '1', spec: { volumes } }));
  expect(metadata.labels).toMatchObject({ [LABEL.zone]: '0', [LABEL.instanceType]: 'Standard_D2s_v5' });
});
