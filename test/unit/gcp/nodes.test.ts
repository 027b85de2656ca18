import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createGkeApi } from '../../../activities/gcp/gke.ts';
import { startGkeSimulator } from '../../../lab/gcp/simulator.ts';
import { waitFor } from '../../../lab/wait.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { mostDisksOf } from '../../../model/clouds/gcp/disks.ts';
import { startPoolRig } from '../pools/contract.ts';
import { isGkeLabel, labelCharacters, MAX_LABEL_CHARACTERS } from '../../../model/clouds/gcp/limits.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';

/** The types are read by another process, after the cluster has been given these fields. */
async function start(clusterFields, document = {}) {
  const rig = await startPoolRig({ startSimulator: startGkeSimulator, createApi: createGkeApi }, document);
  rig.simulator.project.clusterFields = clusterFields;
  const types = await createGkeApi(() => rig.config, pino({ level: 'silent' })).instanceTypes(rig.profile);
  return { ...rig, types, typeOf: (name) => types.find((type) => type.name === name) };
}

test("a node has the labels of the cluster's add-ons and of its disks, and runs kube-proxy", async () => {
  const { typeOf, specFor, poolOf, kubelets, profile } = await start({
    networkConfig: {},
    addonsConfig: { dnsCacheConfig: { enabled: true } },
    nodePoolDefaults: { nodeConfigDefaults: { loggingConfig: { variantConfig: { variant: 2 } } } },
  });
  const type = typeOf('n4-standard-4');
  const spec = specFor({ wanted: ({ name }) => name === type.name });
  await poolOf(1, spec);
  const node = await waitFor('a kubelet', () => [...kubelets.values()][0]);
  for (const labels of [node.labels, nodeLabels(profile, type, spec)]) {
    expect(labels).toMatchObject({
      'addon.gke.io/node-local-dns-ds-ready': 'true',
      'cloud.google.com/gke-logging-variant': 'MAX_THROUGHPUT',
      'disk-type.gke.io/hyperdisk-balanced': 'true',
      'topology.gke.io/zone': 'us-central1-a',
    });
    expect(labels['disk-type.gke.io/pd-balanced']).toBeUndefined();
  }
  expect([node.staticPods.length, type.staticPods]).toEqual([1, { cpu: 100, pods: 1 }]);
  expect(type.allocatable['attachable-volumes-csi-pd.csi.storage.gke.io']).toBe(15);
});

test('more than 110 pods cost 400m of CPU, whether the cluster or the profile allows them', async () => {
  const cpuOf = async (clusterFields, kubelet) =>
    (await start(clusterFields, { profiles: [{ name: 'a', kubelet }] })).typeOf('e2-standard-2').allocatable.cpu;
  const many = { defaultMaxPodsConstraint: { maxPodsPerNode: '256' } };
  const found = [await cpuOf(many, {}), await cpuOf({}, { maxPods: 111 }), await cpuOf(many, { maxPods: 110 })];
  expect(found).toEqual([1530, 1530, 1930]);
});

test('a cluster of confidential nodes is offered only the families that can be confidential', async () => {
  const { types, specFor, api } = await start({ confidentialNodes: { enabled: true } });
  expect(types.map(({ name }) => name)).toEqual(['n2d-standard-4']);
  expect((await api.create(specFor(), 'token')).kind).toBe('refused');
});

test.each([
  ['c4d-standard-2', 2, 3],
  ['c4-standard-24', 24, 31],
  ['c4-standard-96', 96, 127],
  ['n4-highmem-16', 16, 31],
  ['n2-standard-2', 2, 127],
])('%s attaches as many disks as its CSI driver reports', (machineType, vcpus, disks) => {
  expect(mostDisksOf({ machineType, vcpus })).toBe(disks);
});

test("a pool whose labels would be too long is made without Karpenter's label of the capacity type", async () => {
  const { specFor, poolOf, kubelets } = await start({});
  const spec = specFor();
  const own = Object.fromEntries(Object.entries(spec.labels).filter(([key]) => !isGkeLabel(key)));
  const filler = {};
  for (let n = 10; labelCharacters({ ...own, ...filler }) <= MAX_LABEL_CHARACTERS; n++) filler[`label-${n}`] = 'value';
  expect(own).toHaveProperty([LABEL.karpenterCapacityType]);
  await poolOf(1, { ...spec, labels: { ...spec.labels, ...filler } });
  const { labels } = await waitFor('a kubelet', () => [...kubelets.values()][0]);
  expect(labels).toMatchObject(filler);
  expect(labels).not.toHaveProperty([LABEL.karpenterCapacityType]);
});
