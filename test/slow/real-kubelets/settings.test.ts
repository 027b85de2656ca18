/** A real kubelet starts with a profile's settings, and leaves pods what the planner expects. */
import { afterEach, expect, jest, test } from '@jest/globals';
import { httpService } from '../../../lab/real-kubelets/traffic.ts';
import { nodeSizingOf } from '../../../model/clouds/aws/allocatable.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { readyPods, useContainers } from '../../support/real-kubelets.ts';
import { onlyTypes, startWorld } from '../../support/world.ts';

jest.setTimeout(600_000);

const kubelet = {
  podsPerCore: 8,
  systemReserved: { 'ephemeral-storage': '2Gi' },
  evictionHard: { 'memory.available': '5%', 'nodefs.available': '3Gi' },
  evictionSoft: { 'memory.available': '500Mi' },
  evictionSoftGracePeriod: { 'memory.available': '1m30s' },
  evictionMaxPodGracePeriod: 60,
  clusterDNS: ['127.0.0.53', '::1'],
  // The images are on the host's disk, so none may be collected.
  imageGCHighThresholdPercent: 100,
  imageGCLowThresholdPercent: 90,
  cpuCFSQuota: false,
};
const profiles = [{ name: 'tuned', requirements: onlyTypes('m5.large'), kubelet }];

let world;
afterEach(() => world?.stop());

test.each(['eks', 'rke2'])('on %s', async (cloud) => {
  await useContainers();
  world = await startWorld({ cloud, kubelets: 'real' });
  await world.configure({ profiles });
  await world.start('run');
  await world.lab.apply(...httpService('web', { replicas: 1, cpu: '500m' }));
  const [{ spec }] = await readyPods(world.lab, 'web', 1);

  const [profile] = parseConfig(JSON.stringify({ profiles }), 'test').profiles;
  const planned = sampleInstanceTypes(nodeSizingOf(cloud, profile)).find(({ name }) => name === 'm5.large').allocatable;
  const { allocatable } = nodeRecord(await world.node(spec.nodeName));
  expect(allocatable).toMatchObject({ cpu: planned.cpu, pods: 16, 'ephemeral-storage': planned['ephemeral-storage'] });
  // The kubelet keeps a percentage in single precision.
  expect(Math.abs(allocatable.memory - planned.memory)).toBeLessThan(100);
});
