/** Neap's IAM policy, as part of a CloudFormation template. */
import { type AwsScope, AWS_PERMISSIONS } from '../../model/clouds/aws/permissions.ts';
import { VERSION_MARK } from '../../model/clouds/aws/images.ts';
import { permissionsByScope } from '../../model/clouds/permissions.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { TAG } from '../../model/kubernetes/keys.ts';

/** Whatever goes into `text` from the user has been checked against a pattern that allows no `$`. */
export const sub = (text: string): object => ({ 'Fn::Sub': text });

export const arn = (service: string, resource: string, account = '${AWS::AccountId}'): object =>
  sub(`arn:aws:${service}:${service === 'iam' ? '' : '${AWS::Region}'}:${account}:${resource}`);

/** Subnets, security groups and reservations may be shared by another account. */
const ec2 = (...kinds: string[]) => kinds.map((kind) => arn('ec2', `${kind}/*`, '*'));

function imageParameters({ profiles }: LiveConfig): (object | string)[] {
  const paths = profiles
    .flatMap(({ aws }) => Object.values(aws.images ?? {}))
    .filter((source) => typeof source === 'string')
    .filter((source) => source.includes('/') && !source.startsWith('/aws/service/'))
    // A version or a label may follow the path, and is no part of the parameter's ARN.
    .map((source) => source.replaceAll(VERSION_MARK, '*').replace(/:[-\w.]+$/, ''));
  const own = [...new Set(paths)].map((path) => (path.startsWith('arn:') ? path : arn('ssm', `parameter${path}`)));
  return [arn('ssm', 'parameter/aws/service/*', ''), ...own];
}

interface Target {
  Resource: unknown;
  Condition?: object;
}

export interface PolicyInputs {
  config: LiveConfig;
  queue: unknown;
  nodeRoles: unknown[];
}

function targetsOf({ config, queue, nodeRoles }: PolicyInputs): Record<AwsScope, Target[]> {
  const { cluster } = config;
  const equal = (key: string, value: unknown) => ({ StringEquals: { [key]: value } });
  const requested = equal(`aws:RequestTag/${TAG.cluster}`, cluster);
  const owned = equal(`aws:ResourceTag/${TAG.cluster}`, cluster);
  const parts = ['volume', 'network-interface', 'spot-instances-request'];
  return {
    'the region': [{ Resource: '*', Condition: equal('aws:RequestedRegion', { Ref: 'AWS::Region' }) }],
    'any resource': [{ Resource: '*' }],
    'the cluster': [{ Resource: arn('eks', `cluster/${cluster}`) }],
    "the cluster's node groups and Fargate profiles": [
      { Resource: ['nodegroup', 'fargateprofile'].map((kind) => arn('eks', `${kind}/${cluster}/*`)) },
    ],
    "the images' parameters": [{ Resource: imageParameters(config) }],
    "new templates with Neap's tag": [{ Resource: ec2('launch-template'), Condition: requested }],
    // A launch is allowed only if each resource that it touches is, so the tag on the instance is what restricts it.
    "launches with Neap's tag": [
      { Resource: ec2('instance', 'fleet'), Condition: requested },
      { Resource: ec2('launch-template'), Condition: owned },
      {
        Resource: ec2(
          'image',
          'snapshot',
          'subnet',
          'security-group',
          'capacity-reservation',
          'placement-group',
          ...parts,
        ),
      },
    ],
    'what a launch creates': [
      {
        Resource: ec2('instance', 'fleet', 'launch-template', ...parts),
        Condition: equal('ec2:CreateAction', ['CreateFleet', 'RunInstances', 'CreateLaunchTemplate']),
      },
    ],
    "resources with Neap's tag": [{ Resource: ec2('instance', 'launch-template'), Condition: owned }],
    "the nodes' roles": [{ Resource: nodeRoles, Condition: equal('iam:PassedToService', 'ec2.amazonaws.com') }],
    "EC2 Spot's service-linked role": [
      {
        Resource: arn('iam', 'role/aws-service-role/spot.amazonaws.com/*'),
        Condition: equal('iam:AWSServiceName', 'spot.amazonaws.com'),
      },
    ],
    // The account's default key for EBS is not in the configuration, so no key can be named.
    'keys, through EC2': [
      {
        Resource: arn('kms', 'key/*', '*'),
        Condition: equal('kms:ViaService', sub('ec2.${AWS::Region}.amazonaws.com')),
      },
    ],
    'the interruption queue': [{ Resource: queue }],
  };
}

export const allowing = (statements: readonly object[]): object => ({
  Version: '2012-10-17',
  Statement: statements.map((statement) => ({ Effect: 'Allow', ...statement })),
});

export function awsPolicy(inputs: PolicyInputs): object {
  const targets = targetsOf(inputs);
  return allowing(
    permissionsByScope<AwsScope>(AWS_PERMISSIONS, inputs.config).flatMap(([scope, Action]) =>
      targets[scope].map((target) => ({ Action, ...target })),
    ),
  );
}
