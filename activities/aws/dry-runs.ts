/** Asks EC2 whether Neap's writes would be permitted. Every call here has `DryRun` set, and changes nothing. */
import {
  type _InstanceType,
  CreateFleetCommand,
  CreateLaunchTemplateCommand,
  DeleteLaunchTemplateCommand,
  RunInstancesCommand,
  type RunInstancesRequest,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import type { Finding } from '../../model/clouds/provider.ts';
import { nodeSettingsOf, type Profile } from '../../model/config/config.ts';
import { flavourOf } from '../../model/clouds/aws/images.ts';
import { usingAws } from '../../model/clouds/aws/permissions.ts';
import { isSpotOnly } from '../../model/catalog/disabled-profiles.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { launchLabels, nodeLabels } from '../../model/catalog/offering.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import { bootDataFor } from './boot/boot-data.ts';
import { createEc2Catalog } from './catalog/catalog.ts';
import { callAws, AwsFault, hasCode } from './errors.ts';
import { fleetInput, machineTags } from './launch/fleet.ts';
import { describeInstances } from './inventory.ts';
import { listLaunchTemplates, templateData, templateInput } from './launch/launch-templates.ts';
import { usableSubnets } from './network.ts';
import { templateContentFor } from './launch/prepare.ts';
import { ownedBy } from './tags.ts';
import type { Tools } from './tools.ts';

const DRY = { DryRun: true } as const;

interface Trial {
  destroys?: boolean;
  refusal?: Finding['outcome'];
}

/**
 * EC2 answers every dry run with an error. A server at `aws.endpoint` may ignore `DryRun`, and then gets no more dry
 * runs.
 */
class DryRuns {
  #endpoint: 'untested' | 'honours' | 'ignores' = 'untested';

  /** A destructive call is sent only after the endpoint has honoured `DryRun` on another call. */
  async try(
    what: string,
    send: () => Promise<unknown>,
    { destroys, refusal = 'failed' }: Trial = {},
  ): Promise<Finding> {
    if (this.#endpoint === 'ignores' || (destroys && this.#endpoint !== 'honours'))
      return { what, outcome: 'unknown', detail: 'it was not tried, since dry runs are not known to work' };
    try {
      await send();
      this.#endpoint = 'ignores';
      return { what, outcome: 'warning', detail: 'the endpoint ignored DryRun, and may have carried the call out' };
    } catch (error) {
      if (!hasCode(error, 'DryRunOperation')) {
        const refused = error instanceof AwsFault && error.kind === 'rejected';
        return { what, outcome: refused ? refusal : 'unknown', detail: messageOf(error) };
      }
      this.#endpoint = 'honours';
      return { what, outcome: 'ok' };
    }
  }
}

const untried = (what: string, lacking: string): Finding => ({
  what,
  outcome: 'unknown',
  detail: `there is no ${lacking} of Neap's yet to try it on`,
});

/** Prepares a launch for each kind of image that the profile can use, and returns the cheapest. */
async function rehearse(tools: Tools, profile: Profile) {
  const { discovery } = tools;
  const { aws } = profile;
  const [cluster, usable, specs] = await Promise.all([
    discovery.cluster(),
    usableSubnets(tools, aws),
    discovery.specs(),
  ]);
  const allowed = (await createEc2Catalog(tools)(profile))
    .flatMap((type) => type.offerings.map((offering) => ({ type, ...offering })))
    .filter((each) => selects(profile.requirements, nodeLabels(profile, each.type, each)))
    .map(({ type, ...offering }) => ({
      ...offering,
      instanceType: type.name,
      labels: launchLabels(profile, type, offering),
    }))
    .sort((a, b) => a.priceMicros - b.priceMicros);
  const launches = new Map<unknown, Awaited<ReturnType<typeof launchOf>>>();
  async function launchOf(offering: (typeof allowed)[number]) {
    const spec = specs.get(offering.instanceType)!;
    const subnet = usable.find(({ zone }) => zone === offering.zone)!;
    const { name, taints } = profile;
    const request = { ...offering, id: 'doctor', count: 1, profile: name, taints, settings: nodeSettingsOf(profile) };
    await bootDataFor(tools, cluster, request, spec);
    return { request, subnet: subnet.id, content: await templateContentFor(tools, { cluster, aws, spec, subnet }) };
  }
  for (const offering of allowed) {
    const flavour = flavourOf(specs.get(offering.instanceType)!);
    if (!launches.has(flavour)) launches.set(flavour, await launchOf(offering));
  }
  const [cheapest] = launches.values();
  if (!cheapest) throw new UserError('no type with an image, a price and free addresses meets its requirements');
  return { ...cheapest, buysSpot: allowed.some(({ capacityType }) => capacityType === 'spot') };
}

async function diagnoseLaunch(
  tools: Tools,
  dry: DryRuns,
  profile: Profile,
  template: string | undefined,
): Promise<Finding[]> {
  const { ec2 } = tools.clients;
  const { cluster } = tools.config();
  const about = (text: string) => `profile ${profile.name}: ${text}`;
  const what = about('work out a launch (ssm:GetParameter, ec2:DescribeImages, ec2:DescribePlacementGroups)');
  const launch = await rehearse(tools, profile).catch(messageOf);
  if (typeof launch === 'string') return [{ what, outcome: 'failed', detail: launch }];

  const { request, subnet, content, buysSpot } = launch;
  const Tags = machineTags(cluster, request);
  const { ImageId, IamInstanceProfile, Placement, MetadataOptions, BlockDeviceMappings } = templateData(content);
  const machine: RunInstancesRequest = {
    ...{ ImageId, IamInstanceProfile, Placement, MetadataOptions, BlockDeviceMappings },
    SecurityGroupIds: [...content.securityGroups],
    InstanceType: request.instanceType as _InstanceType,
    SubnetId: subnet,
    MinCount: 1,
    MaxCount: 1,
    TagSpecifications: (['instance', 'volume', 'network-interface'] as const).map((ResourceType) => ({
      ResourceType,
      Tags,
    })),
    ...DRY,
  };
  const run = (input: RunInstancesRequest) => () => callAws('RunInstances', ec2.send(new RunInstancesCommand(input)));
  const asSpot = run({ ...machine, InstanceMarketOptions: { MarketType: 'spot' } });
  const create = new CreateLaunchTemplateCommand({ ...templateInput(cluster, content, {}, profile.aws.tags), ...DRY });
  const make = about(usingAws('ec2:CreateLaunchTemplate'));
  const start = about(usingAws('ec2:RunInstances', 'ec2:CreateTags', 'iam:PassRole'));
  const spot = about(usingAws('iam:CreateServiceLinkedRole'));
  const buy = about(usingAws('ec2:CreateFleet'));
  const fleet =
    template && new CreateFleetCommand({ ...fleetInput(cluster, request, [{ ...request, template }], subnet), ...DRY });
  const made = await dry.try(make, () => callAws('CreateLaunchTemplate', ec2.send(create)));
  const started = await dry.try(start, run(machine));
  if (started.outcome === 'failed' && content.instanceProfile && !profile.aws.instanceProfile)
    started.detail = `${started.detail}; neap permissions makes the policy, and the default instance profile`;
  return [
    { what, outcome: 'ok' },
    made,
    started,
    // Neap falls back on on-demand machines, so only a profile that has none is of no use without spot.
    ...(buysSpot && started.outcome === 'ok'
      ? [await dry.try(spot, asSpot, { refusal: isSpotOnly(profile) ? 'failed' : 'warning' })]
      : []),
    fleet ? await dry.try(buy, () => callAws('CreateFleet', ec2.send(fleet))) : untried(buy, 'launch template'),
  ];
}

/** An IAM policy with conditions on tags can be tested only on a resource that has those tags. */
export async function diagnoseWrites(tools: Tools): Promise<Finding[]> {
  const { ec2 } = tools.clients;
  const { cluster, profiles } = tools.config();
  const ours = { ...ownedBy(cluster), 'instance-state-name': 'running' };
  // A failed read is reported by its own finding.
  const [[{ InstanceId } = {}], [{ LaunchTemplateId, LaunchTemplateName } = {}]] = await Promise.all([
    describeInstances(ec2, ours).catch(() => []),
    listLaunchTemplates(ec2, cluster).catch(() => []),
  ]);
  const dry = new DryRuns();
  const findings: Finding[] = [];
  for (const profile of profiles) findings.push(...(await diagnoseLaunch(tools, dry, profile, LaunchTemplateName)));

  const end = usingAws('ec2:TerminateInstances');
  const sweep = usingAws('ec2:DeleteLaunchTemplate');
  const terminate = InstanceId && new TerminateInstancesCommand({ InstanceIds: [InstanceId], ...DRY });
  const remove = LaunchTemplateId && new DeleteLaunchTemplateCommand({ LaunchTemplateId, ...DRY });
  return [
    ...findings,
    terminate
      ? await dry.try(end, () => callAws('TerminateInstances', ec2.send(terminate)), { destroys: true })
      : untried(end, 'machine'),
    remove
      ? await dry.try(sweep, () => callAws('DeleteLaunchTemplate', ec2.send(remove)), { destroys: true })
      : untried(sweep, 'launch template'),
  ];
}
