/** EBS volumes, EFA and the branch interfaces of pods, from the catalog to the node's start. */
import { describe, expect, test } from '@jest/globals';
import { pod as manifest } from '../../../lab/workloads.ts';
import { slotOf } from '../../../model/catalog/attach-limits.ts';
import { profileCatalogsOf } from '../../../model/catalog/profile-catalogs.ts';
import { nodeSizingOf } from '../../../model/clouds/aws/allocatable.ts';
import { branchInterfaces, EFA_RESOURCE, POD_ENI_RESOURCE } from '../../../model/clouds/aws/attachments.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { limitsOf } from '../../../model/config/config.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { stillAwaited } from '../../../model/kubernetes/readiness.ts';
import { EBS_DRIVER } from '../../../model/kubernetes/storage.ts';
import { plan } from '../../../planner/plan.ts';
import { purchasesFor } from '../../../workers/dispatcher/provisioning/launch-orders.ts';
import { snapshot } from '../planner/builders.ts';
import { sample, startRig, startRke2Rig } from './rig.ts';

async function allocatableOf(type, aws = {}, start = startRig) {
  const { cloud, profile } = await start({ aws }, { types: [type] });
  return (await cloud.instanceTypes(profile))[0].allocatable;
}

describe('EBS volumes', () => {
  const second = { blockDevices: [{ device: '/dev/xvdf', sizeGiB: 10 }] };

  test.each([
    ['m5.large', {}, {}, 25],
    ['m5.large', {}, second, 24],
    ['m5.large', {}, { imageFamily: 'bottlerocket' }, 24],
    ['m5.large', { xen: true }, {}, 38],
    ['g5.48xlarge', {}, {}, 7],
    ['m7i.large', {}, {}, 31],
    ['m7i.48xlarge', {}, {}, 127],
  ])('%s %j with %j takes %d', async (name, changes, aws, volumes) => {
    expect((await allocatableOf({ ...sample(name), ...changes }, aws))[slotOf(EBS_DRIVER)]).toBe(volumes);
  });

  test('on RKE2 no second interface takes a slot, and no pod gets an interface', async () => {
    const allocatable = await allocatableOf(sample('m5.large'), {}, startRke2Rig);
    expect([allocatable[slotOf(EBS_DRIVER)], allocatable[POD_ENI_RESOURCE]]).toEqual([26, undefined]);
  });
});

test.each([
  ['c7g.medium', 4],
  ['c6a.large', 9],
  ['m5.2xlarge', 38],
  ['m5.4xlarge', 54],
  ['m5.24xlarge', 107],
  ['p4d.24xlarge', 62],
  ['g5.xlarge', 4],
  ['t3.large', 0],
])('%s has %d branch interfaces', (name, count) => {
  expect(branchInterfaces(sample(name))).toBe(count);
});

describe('pods that request an interface', () => {
  const config = parseConfig('cluster: lab', 'test');

  function pod(name, requests = {}) {
    const object = manifest(name, { cpu: '100m' });
    Object.assign(object.spec.containers[0].resources.requests, requests);
    return podRecord(object);
  }

  async function launchesFor(pending) {
    const catalogs = await profileCatalogsOf(config, (each) => sampleInstanceTypes(nodeSizingOf('eks', each)), pending);
    const { nodes } = plan(snapshot({ pending, catalogs, limits: limitsOf(config) }));
    return purchasesFor(nodes, catalogs, config, { purpose: () => '', nowMs: 0 }).map(({ order }) => order.request);
  }

  test('get as many nodes as their branch interfaces need', async () => {
    const pods = Array.from({ length: 10 }, (_, n) => pod(`pay-${n}`, { [POD_ENI_RESOURCE]: '1' }));
    const launches = await launchesFor(pods);
    const slots = launches.map(({ instanceType, count }) => count * branchInterfaces(sample(instanceType)));
    expect(slots.reduce((sum, each) => sum + each)).toBe(18);
    expect(await launchesFor(pods.slice(1))).toMatchObject([{ instanceType: 'c6a.large', count: 1 }]);
  });

  test('get a type with that many EFAs, and only their nodes are marked', async () => {
    const [launch] = await launchesFor([pod('train', { [EFA_RESOURCE]: '4', 'nvidia.com/gpu': '8' })]);
    expect(launch).toMatchObject({ instanceType: 'p4d.24xlarge', labels: { 'neap.sh/efa': 'true' } });
    const [plain] = await launchesFor([pod('serve', { 'nvidia.com/gpu': '8' })]);
    expect(plain.labels).not.toHaveProperty(['neap.sh/efa']);
  });

  test.each([POD_ENI_RESOURCE, EFA_RESOURCE])('keep their node starting until %s appears, for 5m', async (name) => {
    const [{ labels }] = await launchesFor([pod('one', { [name]: '1' })]);
    const awaited = (allocatable, nowMs) =>
      stillAwaited(
        { ready: true, labels, taints: [], allocatable: { 'nvidia.com/gpu': 1, ...allocatable }, createdMs: 0 },
        config,
        { published: [], learned: [], nowMs },
      );
    expect(awaited({}, 299_000)).toBe(`${name} to be advertised`);
    expect([awaited({ [name]: 1 }, 0), awaited({}, 300_000)]).toEqual([undefined, undefined]);
  });
});
