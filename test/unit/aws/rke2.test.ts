import { statSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { load, YAML11_SCHEMA } from 'js-yaml';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { RKE2, RKE2_AWS } from '../../../lab/aws/account.ts';
import { mimeParts } from '../../../lab/aws/boot/nodeadm.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { instanceCloudContract, prepared } from './instance-cloud-contract.ts';
import { refusal, startRke2Rig, TOKEN } from './rig.ts';
import { runScript } from './sandbox.ts';

const BASE64 = Buffer.from(TOKEN).toString('base64');

describe('the contract', () => instanceCloudContract(() => startRke2Rig({}, { lagMs: 20 })));

test("a node joins without EKS or a role, on its image's own root disk", async () => {
  const { cloud, join, simulator, template } = await startRke2Rig();
  await cloud.check();
  const { node, instance } = await join();
  expect(node).toMatchObject({ nodeName: instance.id, allocatable: { pods: 110 } });
  expect(template().IamInstanceProfile).toBeUndefined();
  expect(template().BlockDeviceMapping).toMatchObject([{ DeviceName: '/dev/sda1', Ebs: { VolumeSize: 80 } }]);
  expect(simulator.calls.map(({ action }) => action)).not.toContain('DescribeCluster');
});

test('types that have no image are not offered', async () => {
  const { cloud, profile } = await startRke2Rig({ aws: { images: { amd64: RKE2_AWS.images.amd64 } } });
  const offered = (await cloud.instanceTypes(profile)).filter(({ offerings }) => offerings.length > 0);
  expect(offered.map(({ name }) => name)).toEqual(['m5.large']);
});

test.each([
  [{ images: undefined }, 'aws.images must be given'],
  [{ subnetTags: undefined }, 'aws.subnets must be given'],
  [{ securityGroups: undefined }, 'aws.securityGroups must be given'],
  [{ imageFamily: 'bottlerocket' }, 'aws.imageFamily cannot be set on RKE2'],
  [{ prefixDelegation: true }, 'aws.prefixDelegation cannot be set on RKE2'],
  [{ images: { amd64: '/images/{version}' } }, 'aws.images.amd64 cannot use {version}'],
  [{ userData: 'kind: NodeConfig' }, 'aws.userData[0] must start with'],
])('refuses %j', (aws, message) => {
  expect(() => parseConfig(JSON.stringify({ cloud: 'rke2', aws: { ...RKE2_AWS, ...aws } }), 'test')).toThrow(message);
});

test.each([
  [{ rke2: {} }, {}, 'rke2.server is missing'],
  [{ rke2: { ...RKE2, tokenSecret: 'typo' } }, {}, 'the Secret kube-system/typo must hold'],
  [{}, { error: new ApiError(403, {}) }, 'Neap may not read the Secret'],
  [{}, { gitVersion: 'v1.34.1' }, 'set rke2.version'],
])('the check at start explains %j %j', async (document, state, message) => {
  const { cloud, cluster } = await startRke2Rig(document);
  Object.assign(cluster, state);
  await expect(cloud.check()).rejects.toThrow(message);
});

describe('the token', () => {
  test('is in nothing that goes into history, tags or logs', async () => {
    const { cloud, request, logs, simulator } = await startRke2Rig();
    await cloud.check();
    const wanted = await request();
    const call = await prepared(cloud, wanted);
    const results = [call, await cloud.create(wanted, call), await cloud.list(), await cloud.diagnose()];
    const seen = JSON.stringify([wanted, results, logs, simulator.instances()]);
    for (const secret of ['K10abc', BASE64, simulator.templates()[0].data.UserData.slice(0, 40)])
      expect(seen).not.toContain(secret);
  });

  test("does not decide the template's name, and a new one is used by the next launch", async () => {
    const [one, other] = [await startRke2Rig(), await startRke2Rig()];
    other.cluster.token = 'another';
    await Promise.all([one.join(), other.join()]);
    expect(other.simulator.templates()[0].name).toBe(one.simulator.templates()[0].name);
    Object.assign(one.cluster, { token: 'rotated', revision: 2 });
    await one.join();
    expect(one.simulator.templates()).toHaveLength(2);
  });

  test('is left out of an error that quotes the user data or the Secret', async () => {
    const { cloud, request, simulator, cluster, join, template } = await startRke2Rig();
    await join();
    const fail = (code: string, message: string) =>
      simulator.faults.fail('CreateLaunchTemplate', { code, status: 400, message });
    fail('InvalidUserData.Malformed', `Cannot read ${BASE64}`);
    fail('InvalidParameterValue', `Value (${template().UserData}) is invalid`);
    expect(await cloud.prepare(await request())).toEqual(refusal('Malformed: the user data was not accepted'));
    expect(await cloud.prepare(await request())).toEqual(refusal('Value (…) is invalid'));
    cluster.error = new SyntaxError(`"${BASE64}" is not valid JSON`);
    await expect(cloud.prepare(await request())).rejects.toThrow(/^could not read the Secret [-\w/]+$/);
  });

  test('reaches a template in base64', async () => {
    const userDataTemplate = '#!/bin/sh\n: {{neap.labels}} {{neap.taints}}\necho {{ neap.tokenBase64 }} {{neap.zone}}';
    const { cloud, request, userData } = await startRke2Rig({ aws: { userDataTemplate } });
    await prepared(cloud, await request());
    expect(userData()).toContain(`echo ${BASE64} us-east-1b`);
  });
});

describe('the boot script', () => {
  const installerUrl = "https://127.0.0.1:1/it's$(:>stray)";
  const NOT_INSTALLED = { systemctl: '[ "$1" != cat ]' };

  async function run(stubs: Record<string, string>, version?: string) {
    const profiles = [{ name: 'own', labels: { on: 'yes', empty: '' }, sysctls: { 'vm.swappiness': 1 } }];
    const { cloud, request, userData } = await startRke2Rig({
      profiles,
      rke2: { server: RKE2.server, installerUrl, version },
    });
    await prepared(cloud, await request({ taints: [{ key: 'null', value: '0777', effect: 'NoExecute' }] }));
    const [{ text }] = await mimeParts(userData());
    return runScript(text, { '/var/lib/cloud/data/instance-id': 'i-0abc\n' }, stubs);
  }

  test("writes the agent's files, installs the servers' release and starts it", async () => {
    const curl = `echo 'echo "installed $INSTALL_RKE2_TYPE $INSTALL_RKE2_VERSION"'`;
    const { status, output, read, calls, root, strayFiles } = await run({ ...NOT_INSTALLED, curl });
    expect({ status, output, strayFiles }).toEqual({
      status: 0,
      output: `installed agent ${RKE2.version}\n`,
      strayFiles: [],
    });
    const dropIn = (name: string) =>
      load(read(`/etc/rancher/rke2/config.yaml.d/${name}.yaml`), { schema: YAML11_SCHEMA });
    const config = dropIn('90-neap');
    expect(config).toMatchObject({
      server: RKE2.server,
      'node-label+': expect.arrayContaining(['on=yes', 'empty=', 'topology.kubernetes.io/zone=us-east-1b']),
      'node-taint+': ['null=0777:NoExecute'],
    });
    expect(read(config['token-file'])).toBe(TOKEN);
    expect(statSync(root + config['token-file']).mode & 0o777).toBe(0o600);
    expect(dropIn('91-neap-machine')).toEqual({
      'node-name': 'i-0abc',
      'kubelet-arg+': ['provider-id=aws:///us-east-1b/i-0abc'],
    });
    expect(calls.find((call) => call.startsWith('curl'))).toContain(installerUrl);
    expect(calls.at(-1)).toBe('systemctl start --no-block rke2-agent.service');
  });

  test("installs rke2.version in place of the servers' release", async () => {
    const curl = `echo 'echo "$INSTALL_RKE2_VERSION"'`;
    expect((await run({ ...NOT_INSTALLED, curl }, 'v1.33.5+rke2r1')).output).toBe('v1.33.5+rke2r1\n');
  });

  test('downloads nothing on an image that has the agent', async () => {
    const { status, calls } = await run({});
    expect([status, calls.filter((call) => call.startsWith('curl'))]).toEqual([0, []]);
  });

  test('disables nm-cloud-setup before the agent starts, on an image where it is enabled', async () => {
    const disabling = 'systemctl disable --now nm-cloud-setup.timer nm-cloud-setup.service';
    expect((await run({})).calls.slice(0, -1)).toContain(disabling);
    const { status, calls } = await run({ systemctl: '[ "$1" != is-enabled ]' });
    expect([status, calls.includes(disabling)]).toEqual([0, false]);
  });

  test.each(['curl', 'sysctl'])('starts no agent if %s fails', async (program) => {
    const { status, calls } = await run({ ...NOT_INSTALLED, [program]: 'exit 22' });
    expect([status, calls.filter((call) => call.includes('start'))]).toEqual([22, []]);
  });
});
