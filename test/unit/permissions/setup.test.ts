import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { permissionsText } from '../../../cli/permissions/command.ts';
import { parseYaml } from '../../../model/text/yaml.ts';

const directory = mkdtempSync(join(tmpdir(), 'neap-permissions-'));
afterAll(() => rmSync(directory, { recursive: true }));

function print(document, options = {}) {
  const config = join(directory, 'neap.yaml');
  writeFileSync(config, JSON.stringify({ cluster: 'prod_1', namespace: 'neap', ...document }));
  return permissionsText({ config, output: 'setup', ...options });
}

const namesFor = async (document) =>
  JSON.parse(await print(document, { output: 'json' }))
    .permissions.map(({ name }) => name)
    .sort();

test.each(['eks', 'rke2', 'gke', 'aks', 'oke', 'clusterapi', 'externalgrpc'])(
  "the chart's example for %s is enough to print from",
  async (cloud) => {
    const values = `charts/neap/examples/${cloud}.yaml`;
    expect(await permissionsText({ values, output: 'setup' })).toContain('production');
    expect(await permissionsText({ values, output: 'table' })).toMatch(/^PERMISSION +ON +TO\n\w/);
  },
);

describe('on AWS', () => {
  const RKE2 = {
    cloud: 'rke2',
    rke2: { server: 'https://rke2.example.com:9345' },
    aws: { subnets: ['subnet-1'], securityGroups: ['sg-1'], images: { amd64: '/own/amd64:3' } },
  };
  async function template(document = {}, options = {}) {
    const { Resources, Outputs } = parseYaml(await print(document, options));
    const statements = Resources.NeapPolicy.Properties.PolicyDocument.Statement;
    const granting = (action) => statements.filter(({ Action }) => Action.includes(action));
    const resources = (action) =>
      granting(action)
        .flatMap(({ Resource }) => Resource)
        .map((each) => each['Fn::Sub']?.split(':').at(-1) ?? each);
    return {
      Resources,
      Outputs,
      statements,
      granting,
      resources,
      types: Object.values(Resources).map(({ Type }) => Type),
    };
  }

  test.each([{}, RKE2])("the policy grants the table's actions, and no others", async (document) => {
    const { statements } = await template(document);
    expect([...new Set(statements.flatMap(({ Action }) => Action))].sort()).toEqual(await namesFor(document));
  });

  test('one template has the roles, the instance profile, the access entry and the queue', async () => {
    const { Resources, types, resources } = await template({}, { release: 'scaler' });
    expect(types.map((type) => type.split('::').at(-1)).join(' ')).toBe(
      'ManagedPolicy Role PodIdentityAssociation PodIdentityAssociation Role InstanceProfile AccessEntry Queue Rule Rule QueuePolicy',
    );
    expect(Resources.PodIdentity2.Properties).toMatchObject({ Namespace: 'neap', ServiceAccount: 'scaler-worker' });
    expect(resources('iam:PassRole')).toEqual([{ 'Fn::GetAtt': ['NodeRole', 'Arn'] }]);
  });

  test("machines are made and ended only with the cluster's tag", async () => {
    const { granting } = await template();
    const conditionsOn = (action) =>
      granting(action).flatMap(({ Resource, Condition }) =>
        JSON.stringify(Resource).includes(':instance/') ? [Condition] : [],
      );
    expect(conditionsOn('ec2:RunInstances')).toEqual([
      { StringEquals: { 'aws:RequestTag/neap.sh/cluster': 'prod_1' } },
    ]);
    expect(conditionsOn('ec2:TerminateInstances')).toEqual([
      { StringEquals: { 'aws:ResourceTag/neap.sh/cluster': 'prod_1' } },
    ]);
  });

  test('a role, an OIDC provider and a queue that exist are used, and not made', async () => {
    const { Resources, types, resources } = await template(
      { aws: { interruptionQueue: 'https://sqs.us-east-1.amazonaws.com/111122223333/old' } },
      { nodeRole: 'KarpenterNodeRole-prod', oidcIssuer: 'https://oidc.example.com/id/A1' },
    );
    expect(types).toEqual(['AWS::IAM::ManagedPolicy', 'AWS::IAM::Role', 'AWS::IAM::InstanceProfile']);
    expect(Resources.NodeInstanceProfile.Properties.Roles).toEqual(['KarpenterNodeRole-prod']);
    expect(Resources.NeapRole.Properties.AssumeRolePolicyDocument.Statement[0].Condition.StringEquals).toEqual({
      'oidc.example.com/id/A1:aud': 'sts.amazonaws.com',
      'oidc.example.com/id/A1:sub': [
        'system:serviceaccount:neap:neap-dispatcher',
        'system:serviceaccount:neap:neap-worker',
      ],
    });
    expect([resources('sqs:ReceiveMessage'), resources('iam:PassRole')[0]]).toEqual([
      ['old'],
      'role/KarpenterNodeRole-prod',
    ]);
  });

  test('RKE2 gets nothing of EKS, and may read its own image parameters', async () => {
    const { Resources, Outputs, resources } = await template(RKE2);
    expect(JSON.stringify(Resources)).not.toMatch(/eks|PassRole/i);
    expect([Outputs.Policy.Value, resources('ssm:GetParameter')[1]]).toEqual([
      { Ref: 'NeapPolicy' },
      'parameter/own/amd64',
    ]);
    const onEks = await template({ aws: { images: { amd64: '/own/{version}/amd64' } } });
    expect(onEks.resources('ssm:GetParameter')).toEqual(['parameter/aws/service/*', 'parameter/own/*/amd64']);
  });

  test("an instance profile of the user's needs its role named, and Neap's own does not", async () => {
    await expect(print({ aws: { instanceProfile: 'mine' } })).rejects.toThrow('give its role with --pass-role');
    const { resources } = await template(
      { aws: { instanceProfile: 'mine' } },
      { passRole: ['arn:aws:iam::111122223333:role/a/b'] },
    );
    expect(resources('iam:PassRole')).toContain('arn:aws:iam::111122223333:role/a/b');
    await template({ aws: { instanceProfile: 'neap-prod_1-eu-west-1' } });
  });

  test('a role to pass is refused on RKE2 if no profile has an instance profile', () =>
    expect(print(RKE2, { passRole: ['nodes'] })).rejects.toThrow('--pass-role needs aws.instanceProfile'));

  test.each([
    [{ nodeRole: '${AWS::AccountId}' }, '--node-role'],
    [{ passRole: ['*'] }, '--pass-role'],
    [{ oidcIssuer: 'https://a/${b}' }, '--oidc-issuer'],
    [{ release: 'a\nb' }, '--release'],
    [{ neapNamespace: '*' }, '--neap-namespace'],
  ])('%j is refused', (options, flag) => expect(print({}, options)).rejects.toThrow(flag));
});

describe('the scripts', () => {
  /** Runs the script with a stand-in for the cloud's command, and returns the arguments of each call. */
  async function run(document, program, answers: Record<string, string>, env = {}) {
    const log = join(directory, `${program}.log`);
    const cases = Object.entries(answers).map(([pattern, answer]) => `*'${pattern}'*) ${answer} ;;`);
    const standIn = `#!/bin/sh\nprintf '%s\\037' "$@" '\x1e' >>${log}\ncase "$*" in ${cases.join(' ')} esac\n`;
    writeFileSync(join(directory, program), standIn, { mode: 0o755 });
    writeFileSync(log, '');
    const options = {
      input: await print(document),
      env: { PATH: `${directory}:/usr/bin:/bin`, ...env },
      cwd: directory,
    };
    const output = execFileSync('sh', options).toString();
    const calls = readFileSync(log, 'utf8')
      .split('\x1e\x1f')
      .map((call) => call.split('\x1f'));
    const valuesOf = (flag, words = '') =>
      calls
        .filter((call) => call.includes(flag) && call.join(' ').includes(words))
        .map((call) => call[call.indexOf(flag) + 1]);
    return { output, valuesOf };
  }

  test("on GKE, roles with the table's permissions go to both service accounts", async () => {
    const gcp = { project: 'my-project', location: 'us-central1', reservations: ['projects/the-owner/reservations/r'] };
    const document = { cloud: 'gke', gcp };
    const answers = {
      projectNumber: 'echo 42',
      workloadPool: 'echo my-project.svc.id.goog',
      'roles describe': 'exit 1',
    };
    const { valuesOf } = await run(document, 'gcloud', answers);
    const defined = valuesOf('--permissions', 'roles create').flatMap((list) => list.split(','));
    expect([...defined, 'iam.serviceAccounts.actAs'].sort()).toEqual(await namesFor(document));
    expect(valuesOf('--project', 'roles create')).toEqual(['my-project', 'the-owner']);
    expect(valuesOf('--member', 'add-iam-policy-binding 42-compute@developer.gserviceaccount.com')).toEqual(
      ['dispatcher', 'worker'].map(
        (role) =>
          `principal://iam.googleapis.com/projects/42/locations/global/workloadIdentityPools/my-project.svc.id.goog/subject/ns/neap/sa/neap-${role}`,
      ),
    );
  });

  test('on AKS, each scope gets its actions, and a name with shell syntax stays a name', async () => {
    const subscription = '00000000-0000-0000-0000-000000000000';
    const subnet = `/subscriptions/other/resourceGroups/a'$(exit)";b/providers/Microsoft.Network/virtualNetworks/v/subnets/s`;
    const document = { cloud: 'aks', azure: { subscription, resourceGroup: 'my(group)', subnet } };
    const cluster = `/subscriptions/${subscription}/cluster`;
    const answers = {
      issuerUrl: 'echo https://issuer',
      'query id': `echo ${cluster}`,
      nodeResourceGroup: 'echo MC',
      principalId: 'echo p',
      clientId: 'echo c',
    };
    const { valuesOf, output } = await run(document, 'az', answers);
    const roles = valuesOf('--role-definition').map((text) => JSON.parse(text));
    expect(roles.flatMap(({ Actions }) => Actions).sort()).toEqual(await namesFor(document));
    expect(roles.at(-1).AssignableScopes).toEqual(['/subscriptions/other']);
    const own = `/subscriptions/${subscription}`;
    expect(valuesOf('--scope')).toEqual([cluster, `${own}/resourceGroups/MC`, own, subnet]);
    expect([new Set(valuesOf('--resource-group')), output]).toEqual([new Set(['my(group)']), 'identity: c\n']);
  });

  test('on OKE, each statement names a compartment and a service account', async () => {
    const document = { cloud: 'oke', oci: { clusterId: 'ocid1.cluster.oc1.phx.a', kmsKey: 'ocid1.key.oc1.phx.k' } };
    const answers = { 'vcn get': 'echo ocid1.tenancy.n', 'cluster get': 'echo ocid1.compartment.c' };
    const { valuesOf } = await run(document, 'oci', answers, { KEY_COMPARTMENT: 'ocid1.compartment.k' });
    const statements = valuesOf('--statements').flatMap((text) => JSON.parse(text));
    const ofWorker = statements.filter((each) => each.includes("service_account = 'neap-worker'"));
    expect(ofWorker.map((each) => /to (.*) in /.exec(each)[1]).sort()).toEqual(await namesFor(document));
    expect(ofWorker[0]).toBe(
      "Allow any-user to read clusters in compartment id ocid1.compartment.c where all {request.principal.type = 'workload', request.principal.cluster_id = 'ocid1.cluster.oc1.phx.a', request.principal.namespace = 'neap', request.principal.service_account = 'neap-worker'}",
    );
    expect(ofWorker).toContainEqual(expect.stringContaining('use subnets in tenancy where'));
  });
});
