import { expect, test } from '@jest/globals';
import { AWS_PERMISSIONS } from '../../../model/clouds/aws/permissions.ts';
import type { Finding } from '../../../model/clouds/provider.ts';
import { startRig, startRke2Rig } from './rig.ts';

const DENIED = { code: 'UnauthorizedOperation', status: 403 };
const profileOf = (values: string[]) => ({
  name: 'default',
  requirements: [{ key: 'neap.sh/capacity-type', operator: 'In', values }],
});
const about = (findings: Finding[], ...outcomes: string[]) =>
  findings.filter(({ outcome }) => outcomes.includes(outcome)).map(({ what }) => what);

test.each([
  ['EKS', startRig],
  ['RKE2', startRke2Rig],
])('on %s, everything is tried and nothing is changed', async (_, start) => {
  const { cloud, simulator, join } = await start();
  await join();
  const before = simulator.calls.length;
  const findings = await cloud.diagnose();
  expect(about(findings, 'failed', 'unknown', 'warning')).toEqual([expect.stringContaining('spot warnings')]);
  expect(findings[0].detail).toContain('assumed-role/neap');
  const writes = simulator.calls.slice(before).filter(({ action }) => !/^(Describe|Get|List)/.test(action));
  expect(writes).toMatchObject(
    ['CreateLaunchTemplate', 'RunInstances', 'CreateFleet', 'TerminateInstances', 'DeleteLaunchTemplate'].map(
      (action) => ({ action, dryRun: true }),
    ),
  );
  expect([simulator.instances().map(({ state }) => state), simulator.templates().length]).toEqual([['running'], 1]);
});

test('what needs a machine or a template of ours is unknown before there is one', async () => {
  const { cloud } = await startRig({ aws: { interruptionQueue: 'typo' } });
  const findings = await cloud.diagnose();
  expect(about(findings, 'unknown').map((what) => /\((.*?)[,)]/.exec(what)[1])).toEqual([
    'ec2:CreateFleet',
    'ec2:TerminateInstances',
    'ec2:DeleteLaunchTemplate',
    'sqs:ReceiveMessage',
  ]);
  expect(about(findings, 'failed')).toEqual([expect.stringContaining('sqs:GetQueueUrl')]);
});

test.each([
  ...'DescribeCluster DescribeSubnets DescribeInstanceTypes DescribeInstanceTypeOfferings GetProducts GetParameter'.split(
    ' ',
  ),
  ...'DescribeInstances DescribeInstanceStatus DescribeLaunchTemplates CreateLaunchTemplate RunInstances'.split(' '),
  ...'CreateFleet TerminateInstances DeleteLaunchTemplate'.split(' '),
])('a denial of %s is found, though an earlier answer is remembered', async (action) => {
  const { cloud, simulator, join } = await startRig();
  await join();
  simulator.faults.fail(action, DENIED, Infinity);
  expect(await cloud.diagnose()).toContainEqual(
    expect.objectContaining({ outcome: 'failed', detail: expect.stringContaining(`${action}: Unauthorized`) }),
  );
});

test('an AWS that cannot be used is one finding, and an STS that cannot is only a warning', async () => {
  const { cloud, simulator } = await startRig();
  simulator.faults.fail('GetCallerIdentity', { code: 'AccessDenied', status: 403 });
  expect((await cloud.diagnose())[0]).toMatchObject({
    outcome: 'warning',
    detail: expect.stringContaining('AccessDenied'),
  });
  const { cloud: lost } = await startRig({ aws: { region: undefined } });
  expect(await lost.diagnose()).toMatchObject([
    { outcome: 'failed', detail: expect.stringContaining('set aws.region') },
  ]);
});

test('an endpoint that ignores DryRun is not asked to start or end a machine', async () => {
  const { cloud, simulator, join } = await startRig({}, { ignoresDryRun: true });
  await join();
  expect(about(await cloud.diagnose(), 'unknown')).toHaveLength(4);
  expect(simulator.calls.filter(({ dryRun }) => dryRun)).toMatchObject([{ action: 'CreateLaunchTemplate' }]);
});

test('every action in the table of permissions has a finding', async () => {
  const used = { capacityReservations: [{ id: 'cr-0a' }], disk: { kmsKey: 'alias/own' }, interruptionQueue: 'lab' };
  const { cloud } = await startRig({ aws: used, profiles: [profileOf(['spot', 'on-demand'])] });
  const named = about(await cloud.diagnose(), 'ok', 'warning', 'failed', 'unknown').flatMap((what) =>
    what.split(/[(), ]/),
  );
  // The command itself reads the quotas, in one way for all clouds.
  expect(Object.keys(AWS_PERMISSIONS).filter((action) => !named.includes(action))).toEqual([
    'servicequotas:GetServiceQuota',
  ]);
});

test.each([
  [['spot', 'on-demand'], 'warning'],
  [['spot'], 'failed'],
])('an account that cannot buy spot is found for a profile of %j', async (values, outcome) => {
  const { cloud, simulator } = await startRig({ profiles: [profileOf(values)] });
  simulator.faults.disableSpot();
  expect(await cloud.diagnose()).toContainEqual(
    expect.objectContaining({ outcome, detail: expect.stringContaining('ServiceLinkedRoleCreationNotPermitted') }),
  );
});
