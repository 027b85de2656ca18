/** One CloudFormation template with all that Neap needs in an AWS account. */
import { ownInstanceProfile } from '../../model/clouds/aws/permissions.ts';
import { UserError } from '../../model/text/errors.ts';
import { formatYaml } from '../../model/text/yaml.ts';
import { allowing, arn, awsPolicy, sub } from './aws-policy.ts';
import type { Setup } from './setup.ts';

const NODE_POLICIES = ['AmazonEKSWorkerNodePolicy', 'AmazonEKS_CNI_Policy', 'AmazonEC2ContainerRegistryPullOnly'];
const MAX_QUEUE_NAME = 80;

const EVENT_PATTERNS = {
  InstanceRule: {
    source: ['aws.ec2'],
    'detail-type': [
      'EC2 Spot Instance Interruption Warning',
      'EC2 Instance Rebalance Recommendation',
      'EC2 Instance State-change Notification',
    ],
  },
  HealthRule: {
    source: ['aws.health'],
    'detail-type': ['AWS Health Event'],
    detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] },
  },
};

/** Some resources of the template, with the outputs that name them. */
interface Part {
  Resources: Record<string, object>;
  Outputs?: Record<string, { Description: string; Value: unknown }>;
}

const resource = (type: string, Properties: object) => ({ Type: `AWS::${type}`, Properties });
const arnOf = (id: string) => ({ 'Fn::GetAtt': [id, 'Arn'] });

/** A role's name is unique in its account, and its ARN also holds its path. */
const roleArns = (role: string): unknown[] =>
  role.startsWith('arn:') ? [role] : [arn('iam', `role/${role}`), arn('iam', `role/*/${role}`)];

function nodeIdentity({ config: { cloud, cluster }, nodeRole }: Setup): Part & { roles: unknown[] } {
  if (cloud !== 'eks') return { Resources: {}, roles: [] };
  const NodeInstanceProfile = resource('IAM::InstanceProfile', {
    InstanceProfileName: sub(ownInstanceProfile(cluster, '${AWS::Region}')),
    Roles: [nodeRole?.replace(/.*\//, '') ?? { Ref: 'NodeRole' }],
  });
  const Outputs = {
    InstanceProfile: { Description: 'The default of aws.instanceProfile.', Value: { Ref: 'NodeInstanceProfile' } },
  };
  // A role that nodes use already has its access entry, and EKS refuses a second.
  if (nodeRole) return { Resources: { NodeInstanceProfile }, Outputs, roles: roleArns(nodeRole) };
  const NodeRole = resource('IAM::Role', {
    AssumeRolePolicyDocument: allowing([{ Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' }]),
    ManagedPolicyArns: NODE_POLICIES.map((name) => `arn:aws:iam::aws:policy/${name}`),
    // AWS's policy for the CNI covers IPv4 alone.
    Policies: [
      { PolicyName: 'cni-ipv6', PolicyDocument: allowing([{ Action: 'ec2:AssignIpv6Addresses', Resource: '*' }]) },
    ],
  });
  const NodeAccessEntry = resource('EKS::AccessEntry', {
    ClusterName: cluster,
    PrincipalArn: arnOf('NodeRole'),
    Type: 'EC2_LINUX',
  });
  return { Resources: { NodeRole, NodeInstanceProfile, NodeAccessEntry }, Outputs, roles: [arnOf('NodeRole')] };
}

/** A queue that is given by its URL exists already. */
function interruptionQueue({ config: { cluster, aws } }: Setup): Part & { queue: unknown } {
  const [, account, name] = /\/(\d{12})\/([^/]+)$/.exec(aws.interruptionQueue ?? '') ?? [];
  if (name) return { Resources: {}, queue: arn('sqs', name, account) };
  const queue = arnOf('Queue');
  const rules = Object.entries(EVENT_PATTERNS).map(
    ([id, EventPattern]) =>
      [id, resource('Events::Rule', { EventPattern, Targets: [{ Id: 'neap', Arn: queue }] })] as const,
  );
  const Queue = resource('SQS::Queue', {
    QueueName: aws.interruptionQueue ?? `neap-${cluster}`.slice(0, MAX_QUEUE_NAME),
    MessageRetentionPeriod: 3600,
    SqsManagedSseEnabled: true,
  });
  const fromRules = {
    Principal: { Service: 'events.amazonaws.com' },
    Action: 'sqs:SendMessage',
    Resource: queue,
    Condition: { ArnEquals: { 'aws:SourceArn': rules.map(([id]) => arnOf(id)) } },
  };
  const QueuePolicy = resource('SQS::QueuePolicy', {
    Queues: [{ Ref: 'Queue' }],
    PolicyDocument: allowing([fromRules]),
  });
  const Value = { 'Fn::GetAtt': ['Queue', 'QueueName'] };
  return {
    Resources: { Queue, ...Object.fromEntries(rules), QueuePolicy },
    Outputs: { InterruptionQueue: { Description: 'For aws.interruptionQueue.', Value } },
    queue,
  };
}

function neapIdentity({ config: { cloud, cluster }, namespace, serviceAccounts, oidcIssuer }: Setup): Part {
  const role = (trust: object) =>
    resource('IAM::Role', { AssumeRolePolicyDocument: allowing([trust]), ManagedPolicyArns: [{ Ref: 'NeapPolicy' }] });
  if (oidcIssuer) {
    const subjects = serviceAccounts.map((name) => `system:serviceaccount:${namespace}:${name}`);
    const NeapRole = role({
      Principal: { Federated: arn('iam', `oidc-provider/${oidcIssuer}`) },
      Action: 'sts:AssumeRoleWithWebIdentity',
      Condition: { StringEquals: { [`${oidcIssuer}:aud`]: 'sts.amazonaws.com', [`${oidcIssuer}:sub`]: subjects } },
    });
    const Identity = { Description: "For the chart's value identity.", Value: arnOf('NeapRole') };
    return { Resources: { NeapRole }, Outputs: { Identity } };
  }
  if (cloud !== 'eks') {
    const Policy = { Description: 'Attach it to the role of the nodes that run Neap.', Value: { Ref: 'NeapPolicy' } };
    return { Resources: {}, Outputs: { Policy } };
  }
  const NeapRole = role({
    Principal: { Service: 'pods.eks.amazonaws.com' },
    Action: ['sts:AssumeRole', 'sts:TagSession'],
  });
  const associations = serviceAccounts.map((ServiceAccount, index) => {
    const properties = { ClusterName: cluster, Namespace: namespace, ServiceAccount, RoleArn: arnOf('NeapRole') };
    return [`PodIdentity${index + 1}`, resource('EKS::PodIdentityAssociation', properties)] as const;
  });
  return { Resources: { NeapRole, ...Object.fromEntries(associations) } };
}

/** An instance profile's name does not say which role it holds. */
function checkRoles({ config: { cloud, cluster, aws, profiles }, nodeRole, passRoles }: Setup): void {
  if (nodeRole && cloud !== 'eks') throw new UserError('--node-role is for EKS; on RKE2 give --pass-role');
  if (passRoles.length > 0 && cloud !== 'eks' && profiles.every((profile) => !profile.aws.instanceProfile))
    throw new UserError('--pass-role needs aws.instanceProfile; without one, nodes have no role');
  const isOwn = (name: string) =>
    cloud === 'eks' &&
    name.replace(/.*\//, '') === ownInstanceProfile(cluster, aws.region ?? /[a-z]{2}-[a-z]+-\d$/.exec(name)?.[0] ?? '');
  const other = profiles.find(({ aws: { instanceProfile } }) => instanceProfile && !isOwn(instanceProfile));
  if (other && passRoles.length === 0)
    throw new UserError(`profile ${other.name} sets aws.instanceProfile; give its role with --pass-role`);
}

function instructions({ config: { cloud, cluster, aws }, namespace, serviceAccounts, oidcIssuer }: Setup): string[] {
  const region = aws.region && /^[-a-z0-9]+$/.test(aws.region) ? ` --region ${aws.region}` : '';
  const way = oidcIssuer ? 'their tokens' : 'EKS Pod Identity, which needs the add-on eks-pod-identity-agent';
  return [
    `What Neap needs in AWS for the cluster ${cluster}. Save it as neap-aws.yaml, and run:`,
    `  aws cloudformation deploy --template-file neap-aws.yaml --capabilities CAPABILITY_NAMED_IAM \\`,
    `    --stack-name neap-${cluster.replaceAll('_', '-')}${region}`,
    ...(oidcIssuer || cloud === 'eks'
      ? [
          `The service accounts ${serviceAccounts.join(' and ')} in the namespace ${namespace} get the role`,
          `through ${way}.`,
        ]
      : []),
    "The stack's outputs say what to do with them.",
    ...(aws.interruptionQueue ? [] : ['Neap gets no spot warnings until you set aws.interruptionQueue.']),
  ];
}

export function awsSetup(setup: Setup): string {
  checkRoles(setup);
  const { config, passRoles } = setup;
  const [nodes, notices] = [nodeIdentity(setup), interruptionQueue(setup)];
  const nodeRoles = [...nodes.roles, ...passRoles.flatMap(roleArns)];
  const PolicyDocument = awsPolicy({ config, queue: notices.queue, nodeRoles });
  const policy: Part = { Resources: { NeapPolicy: resource('IAM::ManagedPolicy', { PolicyDocument }) } };
  const parts = [policy, neapIdentity(setup), nodes, notices];
  const merged = (key: keyof Part) => Object.fromEntries(parts.flatMap((part) => Object.entries(part[key] ?? {})));
  const template = {
    AWSTemplateFormatVersion: '2010-09-09',
    Description: `What Neap needs to scale the cluster ${config.cluster}`,
    Resources: merged('Resources'),
    Outputs: merged('Outputs'),
  };
  return [...instructions(setup).map((line) => `# ${line}`), formatYaml(template).trimEnd()].join('\n');
}
