import { expect, test } from '@jest/globals';
import { al2023BootData } from '../../../activities/aws/boot/al2023.ts';
import { bootNodeOf } from '../../../activities/aws/boot/kubelet.ts';
import { imagesFor, SECURITY_GROUPS } from '../../../lab/aws/account.ts';
import { boot as bootMachine } from '../../../lab/aws/boot/boot.ts';
import { eksKubeletSizing } from '../../../model/clouds/aws/allocatable.ts';
import { SAMPLE_TYPES } from '../../../model/clouds/aws/sample-catalog.ts';

const cluster = {
  name: 'lab',
  endpoint: 'https://127.0.0.1:6443',
  certificateAuthority: 'Q0E=',
  serviceCidr: '10.100.0.0/16',
  version: '1.34',
};
const [type] = SAMPLE_TYPES;
const sizing = eksKubeletSizing(type, { maxPods: 17 });

function boot(changes: Partial<typeof cluster>, arch = type.arch) {
  const [image] = imagesFor(cluster).filter((each) => each.arch === arch);
  const told = { ...cluster, vpc: 'vpc-1', subnets: [], ...changes };
  const node = bootNodeOf({ labels: { a: 'b' }, taints: [], settings: { kubelet: {}, aws: {} } }, sizing, {
    onEks: true,
  });
  const userData = Buffer.from(al2023BootData(told, node)).toString('base64');
  const access = {
    instanceProfile: 'nodes',
    securityGroups: SECURITY_GROUPS,
    tags: { 'kubernetes.io/cluster/lab': '' },
  };
  return bootMachine({ cluster }, { type, image, zone: 'us-east-1a', userData, ...access });
}

test('a machine takes its settings from its boot data', async () => {
  const { labels, taints, sizing: reported } = await boot({});
  expect([labels, taints, reported]).toEqual([{ a: 'b' }, [], sizing]);
});

test.each([
  [{ name: 'other' }, 'spec.cluster.name'],
  [{ endpoint: 'https://127.0.0.1:1' }, 'spec.cluster.apiServerEndpoint'],
  [{ certificateAuthority: 'Tk8=' }, 'spec.cluster.certificateAuthority'],
])('a machine that is told %j never joins', async (changes, reason) => {
  await expect(boot(changes)).rejects.toThrow(reason);
});

test('an image of the wrong architecture never joins', async () => {
  await expect(boot({}, 'arm64')).rejects.toThrow('does not boot');
});
