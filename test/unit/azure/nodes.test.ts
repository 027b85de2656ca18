import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { vmSizeOf } from '../../../activities/azure/sizes.ts';
import { aksInstanceType } from '../../../model/clouds/azure/instance-type.ts';
import { expectedLabels, missingLabels } from '../../../model/catalog/nodes/expected-labels.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { driftOf } from '../../../model/disruption/drift.ts';
import { waitFor } from '../../../lab/wait.ts';
import { plan } from '../../../planner/plan.ts';
import { pod, snapshot } from '../planner/builders.ts';
import { startRig } from './rig.ts';

const NODE = { region: 'eastus', nodeResourceGroup: 'g', maxPods: 30, diskGiB: 128 };
const named = (name) => (type) => type.name === name;

function skuLabelsOf(name, capabilities, change = {}) {
  const listed = Object.entries(capabilities).map(([name, value]) => ({ name, value }));
  const size = vmSizeOf({ resourceType: 'virtualMachines', name, capabilities: listed }, 'eastus');
  const labels = Object.entries(aksInstanceType({ ...size, ...change }, [], NODE).labels);
  const own = labels.filter(([key]) => key.startsWith('karpenter.azure.com/sku-'));
  return Object.fromEntries(own.map(([key, value]) => [key.replace('karpenter.azure.com/sku-', ''), value]));
}

test("a size has the labels of Karpenter's Azure provider", () => {
  const capabilities = {
    ...{ vCPUs: '24', MemoryGB: '220', GPUs: '1', PremiumIO: 'True', AcceleratedNetworkingEnabled: 'True' },
    ...{ EphemeralOSDiskSupported: 'True', CachedDiskBytes: '274877906944', MaxResourceVolumeMB: '65536' },
    NvmeDiskSizeInMiB: '915527',
  };
  expect(skuLabelsOf('Standard_NC24ads_A100_v4', capabilities)).toEqual({
    ...{ name: 'Standard_NC24ads_A100_v4', family: 'N', series: 'NCads_v4', version: '4', cpu: '24', memory: '225280' },
    ...{ 'gpu-count': '1', 'gpu-name': 'A100', 'gpu-manufacturer': 'nvidia', 'networking-accelerated': 'true' },
    ...{ 'storage-premium-capable': 'true', 'storage-ephemeralos-maxsize': '274', 'storage-ultra-ssd': 'false' },
  });
  const onNvme = { ...capabilities, SupportedEphemeralOSDiskPlacements: 'NvmeDisk' };
  expect(skuLabelsOf('Standard_NC24ads_A100_v4', onNvme)['storage-ephemeralos-maxsize']).toBe('959');
});

test.each([
  ['Standard_E8-2s_v5', { family: 'E', series: 'Es_v5', version: '5', cpu: '8' }],
  ['Standard_B8ms', { family: 'B', series: 'Bms', version: '1', 'gpu-count': '0' }],
  ['Standard_DS4_v2', { family: 'D', series: 'DS_v2', version: '2' }],
])('%s has the labels %j', (name, labels) => {
  expect(skuLabelsOf(name, { vCPUs: '8', vCPUsAvailable: '2', MemoryGB: '32' })).toMatchObject(labels);
});

test('a size from the catalog of an earlier release has no label that would be a guess', () => {
  const labels = skuLabelsOf('Standard_E8-2s_v5', { vCPUs: '8', MemoryGB: '64' }, { details: undefined });
  expect(labels).toMatchObject({ series: 'Es_v5', 'storage-premium-capable': 'true' });
  expect([labels.cpu, labels['networking-accelerated']]).toEqual([undefined, undefined]);
});

test('a size takes the disks that Compute lists, and of two at one price the premium one is bought', async () => {
  const { types, profile } = await startRig();
  const disksOf = (name) => types.find(named(name)).allocatable['attachable-volumes-csi-disk.csi.azure.com'];
  expect(['Standard_D2s_v5', 'Standard_D8s_v5'].map(disksOf)).toEqual([4, 16]);
  const pending = [pod('web', { cpu: '1', memory: '4Gi' })];
  const { nodes } = plan(snapshot({ pending, catalogs: [{ profile, instanceTypes: types }] }));
  expect(nodes).toMatchObject([{ instanceType: 'Standard_D2s_v5', zone: 'eastus-1' }]);
});

test('a confidential size is on sale only to a profile that asks for it', async () => {
  const asking = (name, key, value) => ({ name, requirements: [{ key, operator: 'In', values: [value] }] });
  const profiles = [
    { name: 'plain' },
    asking('class', 'neap.sh/instance-class', 'confidential'),
    asking('family', 'neap.sh/instance-family', 'DCas_v5'),
  ];
  const { api, config } = await startRig({ profiles });
  const catalogs = await Promise.all(config.profiles.map((profile) => api.instanceTypes(profile)));
  const onSale = catalogs.map((types) => types.some(named('Standard_DC2as_v5')));
  expect(onSale).toEqual([false, true, true]);
});

test('a zone that AKS refuses is a lack of capacity there, and the size can be had in no zone', async () => {
  const { api, simulator, specFor, poolOf, kubelets, types, profile } = await startRig();
  simulator.limits.refusedZones = ['1', '2', '3'];
  expect(await api.create(specFor(), randomUUID())).toMatchObject({
    kind: 'refused',
    shortfall: { cause: 'capacity' },
  });

  const spec = specFor({ zone: 3 });
  expect(await poolOf(1, spec)).toMatchObject({ zone: '0' });
  const { labels } = await waitFor('a kubelet', () => [...kubelets.values()][0]);
  const expected = nodeLabels(profile, types.find(named(spec.instanceType)), spec);
  for (const each of [labels, expected])
    expect(each).toMatchObject({
      'topology.disk.csi.azure.com/zone': '',
      'kubernetes.azure.com/ebpf-dataplane': 'cilium',
      'karpenter.azure.com/sku-name': spec.instanceType,
    });
});

test('a node of an earlier release is given the labels of its size in place, and has not drifted', async () => {
  const requirements = [{ key: 'karpenter.azure.com/sku-family', operator: 'In', values: ['D'] }];
  const { specFor, poolOf, kubelets, types, profile } = await startRig({ profiles: [{ name: 'a', requirements }] });
  const spec = specFor({ wanted: named('Standard_D2s_v5') });
  const old = Object.entries(spec.labels).filter(([key]) => !key.startsWith('karpenter.'));
  await poolOf(1, { ...spec, labels: Object.fromEntries(old) });
  const node = await waitFor('a kubelet', () => [...kubelets.values()][0]);

  const catalogs = [{ profile, instanceTypes: types }];
  const missing = missingLabels(node, catalogs, 'aks');
  expect(missing).toMatchObject({ 'karpenter.azure.com/sku-family': 'D', 'karpenter.azure.com/sku-memory': '8192' });
  expect(Object.keys(missing).filter((key) => key.startsWith('kubernetes.azure.com/'))).toEqual([]);
  expect(driftOf(node.labels, profile, () => expectedLabels(node, catalogs))).toBeUndefined();
});
