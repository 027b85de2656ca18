/** Tries all that Neap needs of AWS, for `neap doctor`. Reads bypass every cache and fallback. */
import { DescribeInstanceStatusCommand } from '@aws-sdk/client-ec2';
import { GetQueueUrlCommand } from '@aws-sdk/client-sqs';
import { GetCallerIdentityCommand } from '@aws-sdk/client-sts';
import { usingAws } from '../../model/clouds/aws/permissions.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import { messageOf } from '../../model/text/errors.ts';
import { counted } from '../../model/text/wording.ts';
import { attempt } from '../findings.ts';
import { readPricesFile } from './catalog/prices-file.ts';
import { diagnoseNodeSettings } from './defaults/diagnose.ts';
import { diagnoseReservations } from './diagnose-reservations.ts';
import { diagnoseWrites } from './dry-runs.ts';
import { callAws } from './errors.ts';
import { describeInstances } from './inventory.ts';
import { listLaunchTemplates } from './launch/launch-templates.ts';
import { readSpotPrices } from './catalog/prices.ts';
import { checkSubnets } from './profile-check.ts';
import { readRke2JoinSettings } from './rke2/join-settings.ts';
import { needsAdvice, readSpotAdvice } from './catalog/spot-advisor.ts';
import { ownedBy } from './tags.ts';
import type { Tools } from './tools.ts';
import { HOUR_MS } from '../../model/text/duration.ts';

const MAX_PRICES_AGE_MS = 180 * 24 * HOUR_MS;

async function identity({ clients, discovery }: Tools): Promise<Finding> {
  const what = 'sign in to AWS (sts:GetCallerIdentity)';
  try {
    const region = await discovery.region();
    const { Arn } = await callAws('GetCallerIdentity', clients.sts.send(new GetCallerIdentityCommand()));
    return { what, outcome: 'ok', detail: `as ${Arn} in ${region}` };
  } catch (error) {
    return { what, outcome: 'failed', detail: messageOf(error) };
  }
}

async function queueFindings({ clients, config }: Tools): Promise<Finding[]> {
  const queue = config().aws.interruptionQueue;
  const what = usingAws('sqs:ReceiveMessage', 'sqs:DeleteMessage');
  if (!queue)
    return [
      { what, outcome: 'warning', detail: 'aws.interruptionQueue is not set, so Neap gets no interruption notices' },
    ];
  const untried: Finding = { what, outcome: 'unknown', detail: 'receiving a message would hide it from Neap' };
  // A queue that is given by its URL is never looked up, so Neap needs no permission for that.
  if (queue.includes('/')) return [untried];
  const found = callAws('GetQueueUrl', clients.sqs.send(new GetQueueUrlCommand({ QueueName: queue })));
  return [await attempt(usingAws('sqs:GetQueueUrl'), found), untried];
}

async function checkPricesFile({ discovery }: Tools, path: string): Promise<Finding> {
  const what = 'read on-demand prices from aws.pricesFile';
  const file = await discovery
    .region()
    .then((region) => readPricesFile(path, region))
    .catch(messageOf);
  if (typeof file === 'string') return { what, outcome: 'failed', detail: file };
  const detail = `it has ${counted(file.prices.size, 'price')}${file.date ? `, of ${file.date}` : ''}`;
  return Date.now() - Date.parse(file.date ?? '') > MAX_PRICES_AGE_MS
    ? { what, outcome: 'warning', detail: `${detail}, and so none for newer types; write it again with neap prices` }
    : { what, outcome: 'ok', detail };
}

/** EC2 uses the key only after it has accepted the launch, so no dry run shows this. */
function keyFindings({ config }: Tools): Finding[] {
  const disks = config().profiles.flatMap(({ aws }) => [aws.disk, ...(aws.blockDevices ?? [])]);
  if (!disks.some((disk) => disk?.kmsKey)) return [];
  const what = usingAws(
    'kms:CreateGrant',
    'kms:Decrypt',
    'kms:DescribeKey',
    'kms:GenerateDataKeyWithoutPlaintext',
    'kms:ReEncrypt*',
  );
  return [{ what, outcome: 'unknown', detail: "it cannot be tried; the key's own policy must allow it too" }];
}

function reads(tools: Tools): Promise<Finding>[] {
  const { clients, discovery, kube } = tools;
  const { ec2 } = clients;
  const config = tools.config();
  const statuses = () =>
    callAws('DescribeInstanceStatus', ec2.send(new DescribeInstanceStatusCommand({ MaxResults: 5 })));
  const advice = async () => readSpotAdvice(config.aws, await discovery.region());
  return [
    config.cloud === 'rke2'
      ? attempt("read RKE2's server, version and join token", readRke2JoinSettings(kube, config))
      : attempt(usingAws('eks:DescribeCluster'), discovery.cluster()),
    attempt(
      usingAws('ec2:DescribeSubnets'),
      Promise.all(config.profiles.map((profile) => checkSubnets(tools, profile))),
    ),
    attempt(usingAws('ec2:DescribeInstanceTypes'), discovery.specs()),
    attempt(usingAws('ec2:DescribeInstanceTypeOfferings'), discovery.places()),
    config.aws.pricesFile === undefined
      ? attempt(usingAws('pricing:GetProducts'), discovery.onDemandPrices())
      : checkPricesFile(tools, config.aws.pricesFile),
    attempt(usingAws('ec2:DescribeSpotPriceHistory'), readSpotPrices(ec2), 'warning'),
    ...(config.profiles.some(({ aws }) => needsAdvice(aws)) ? [attempt('read the Spot Advisor', advice())] : []),
    attempt(usingAws('ec2:DescribeInstances'), describeInstances(ec2, ownedBy(config.cluster))),
    attempt(usingAws('ec2:DescribeInstanceStatus'), statuses()),
    attempt(usingAws('ec2:DescribeLaunchTemplates'), listLaunchTemplates(ec2, config.cluster)),
  ];
}

/** `tools.discovery` must be new, so that nothing is answered from memory. */
export async function diagnoseAws(tools: Tools): Promise<Finding[]> {
  const [signedIn, found] = await Promise.all([identity(tools), Promise.all(reads(tools))]);
  const reachesAws = found.some(({ what, outcome }) => outcome === 'ok' && what.includes('(ec2:'));
  if (signedIn.outcome === 'failed' && !reachesAws) return [signedIn];
  // STS may be unreachable from a network that can reach EC2, and EKS Pod Identity does not need it.
  const first: Finding = signedIn.outcome === 'ok' ? signedIn : { ...signedIn, outcome: 'warning' };
  return [
    first,
    ...found,
    ...(await diagnoseNodeSettings(tools)),
    ...(await diagnoseReservations(tools)),
    ...(await diagnoseWrites(tools)),
    ...keyFindings(tools),
    ...(await queueFindings(tools)),
  ];
}
