/** What `neap permissions` prints, applied by a CloudFormation that was not written for Neap. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createAwsClients } from '../../../activities/aws/clients.ts';
import { createReceiver } from '../../../activities/aws/notices/queue.ts';
import { permissionsText } from '../../../cli/permissions/command.ts';
import { ownInstanceProfile } from '../../../model/clouds/aws/permissions.ts';
import { startMoto } from '../../support/moto.ts';
import { installPart } from '../../support/parts.ts';

const REGION = 'us-east-1';
const BOTO = `import boto3, json, sys
endpoint, service, action, arguments = sys.argv[1:]
client = boto3.client(service, endpoint_url=endpoint, region_name='${REGION}')
print(json.dumps(getattr(client, action)(**json.loads(arguments)), default=str))`;

let moto, python;
beforeAll(async () => {
  moto = await startMoto();
  python = join(await installPart('moto'), 'bin/python');
}, 900_000);
afterAll(() => moto?.stop());

/** Through the SDK that comes with moto, since Neap has no client for these services. */
async function aws(service, action, input) {
  const args = ['-c', BOTO, moto.endpoint, service, action, JSON.stringify(input)];
  // Only Jest's copy of the environment has the static credentials, and keeps the SDK from the metadata service.
  const { stdout } = await promisify(execFile)(python, args, { env: process.env });
  return JSON.parse(stdout);
}

async function deploy(StackName, options) {
  const TemplateBody = await permissionsText({ output: 'setup', ...options });
  await aws('cloudformation', 'create_stack', { StackName, TemplateBody, Capabilities: ['CAPABILITY_NAMED_IAM'] });
  const [{ StackStatus, Outputs }] = (await aws('cloudformation', 'describe_stacks', { StackName })).Stacks;
  expect(StackStatus).toBe('CREATE_COMPLETE');
  return Object.fromEntries(Outputs.map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]));
}

test("the stack has the instance profile that Neap asks for, a policy that may pass its role, and Neap's queue", async () => {
  const values = 'charts/neap/examples/eks.yaml';
  const outputs = await deploy('neap-production', { values, oidcIssuer: 'https://oidc.example.com/id/A1' });
  const InstanceProfileName = ownInstanceProfile('production', REGION);
  expect(outputs).toMatchObject({ InstanceProfile: InstanceProfileName, InterruptionQueue: 'neap-production' });
  const [nodeRole] = (await aws('iam', 'get_instance_profile', { InstanceProfileName })).InstanceProfile.Roles;

  const [{ Arn: PolicyArn }] = (await aws('iam', 'list_policies', { Scope: 'Local' })).Policies;
  const { Document } = (await aws('iam', 'get_policy_version', { PolicyArn, VersionId: 'v1' })).PolicyVersion;
  const resourceOf = (action) => Document.Statement.find(({ Action }) => Action.includes(action)).Resource;
  expect(resourceOf('iam:PassRole')).toEqual([nodeRole.Arn]);
  expect(resourceOf('eks:DescribeCluster')).toMatch(/^arn:aws:eks:us-east-1:\d{12}:cluster\/production$/);
  // IAM's limit for a managed policy. This call also has moto check the policy's grammar.
  const PolicyDocument = JSON.stringify(Document);
  expect(PolicyDocument.length).toBeLessThan(6144);
  await aws('iam', 'create_policy', { PolicyName: 'again', PolicyDocument });

  const warning = { Source: 'aws.ec2', DetailType: 'EC2 Spot Instance Interruption Warning' };
  const Detail = JSON.stringify({ 'instance-id': 'i-0123456789abcdef0', 'instance-action': 'terminate' });
  await aws('events', 'put_events', {
    Entries: [
      { ...warning, Detail },
      { ...warning, DetailType: 'Other', Detail },
    ],
  });
  const receive = createReceiver(
    createAwsClients({ region: REGION, endpoint: moto.endpoint }).sqs,
    () => outputs.InterruptionQueue,
  );
  expect(await receive(AbortSignal.timeout(60_000))).toMatchObject([
    { announcements: [{ kind: 'reclaim', machineId: 'i-0123456789abcdef0' }] },
  ]);
});

test.each(['eks', 'rke2'])("the stack for the chart's example for %s is made with no flags", async (cloud) => {
  await fetch(`${moto.endpoint}/moto-api/reset`, { method: 'POST' });
  expect(await deploy('neap', { values: `charts/neap/examples/${cloud}.yaml` })).toHaveProperty('InterruptionQueue');
});
