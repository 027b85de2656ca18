/** The Helm values of Elotl Luna, as a configuration with one profile. */
import { type CloudName, CLOUDS, DEFAULT_CLOUD, definitionOf } from '../../model/clouds/names.ts';
import { parseDuration } from '../../model/text/duration.ts';
import { VERSION_MARK } from '../../model/clouds/aws/images.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import { carryDisks, carryUserData } from './ec2.ts';
import type { Setting } from './setting.ts';

const PROFILE = ['profiles', 0];
const REQUIREMENT = [...PROFILE, 'requirements', NEXT];

/** Luna's key, then Neap's. If two of Luna's keys map to the same key, the later one wins. */
const RENAMED = {
  pendingPodReasonRegexp: 'pods.messagePattern',
  scaleUpTimeout: 'launch.registrationTimeout',
  clusterGPULimit: 'limits.gpus',
  spotPriceRatioEstimate: 'prices.spotRatio',
  binSelectPodCpuThreshold: 'placement.binSelection.cpu',
  binSelectPodMemoryThreshold: 'placement.binSelection.memory',
  reuseBinSelectNodes: 'placement.binSelection.reuse',
  'backoffDurations.ScaleUpTimeoutBackoff': 'backoff.registration',
  'aws.clusterLocation': 'aws.region',
  'aws.nodeInstanceProfile': 'aws.instanceProfile',
  'aws.maxSpotPriceRatio': 'aws.maxSpotPriceRatio',
  'aws.spotSqsQueueName': 'aws.interruptionQueue',
  'aws.disablePqcCurves': 'aws.disablePostQuantumTls',
  'gcp.diskSizeGb': 'gcp.diskGiB',
  'gcp.minCpuPlatform': 'gcp.minCpuPlatform',
  'gcp.nodeServiceAccount': 'gcp.serviceAccount',
  'azure.enableArtifactStreaming': 'azure.artifactStreaming',
};

const LISTS = {
  'aws.subnets': 'aws.subnets',
  'aws.securityGroups': 'aws.securityGroups',
  'gcp.networkTags': 'gcp.networkTags',
};

const IMAGES = {
  'aws.imageSsmQueryGeneric': 'amd64',
  'aws.imageSsmQueryGenericArm': 'arm64',
  'aws.imageSsmQueryGpu': 'nvidia',
  'aws.imageSsmQueryGpuArm': 'arm64Nvidia',
  'aws.amiIdGpuArm': 'arm64Nvidia',
};

const NOT_CARRIED = {
  'Neap sizes each node to its pods; to narrow its choice, see placement.binPacking.requirements':
    'binPackingNodeCpu binPackingNodeMemory binPackingNodeMinPodCount',
  'Neap plans as pods come; see batch': 'loopPeriod podRetryPeriod',
  'see pools.minSavingPercent': 'binPackingKeepNodeType',
  "it is about Luna's own pods; see the values of Neap's chart":
    'manager webhook webhookConfigPrefix caBundle loggingVerbosity',
};

/** Luna takes `a,b` where a list is meant. */
const listIn = (setting: Setting) =>
  (setting.text ? setting.text.split(',') : setting.items.map(({ text }) => text))
    .map((item) => item.trim())
    .filter(Boolean);

function carryPairs(draft: Draft, setting: Setting, to: ConfigPath): void {
  if (setting.entries.length > 0) return draft.carryEach(setting, to);
  for (const [key = '', ...value] of listIn(setting).map((pair) => pair.split('=')))
    draft.carry(setting, [...to, key.trim()], value.join('=').trim());
}

function carryModes(draft: Draft, at: (path: string) => Setting): void {
  const capacityTypes = new Set<string>();
  for (const [prefix, mode] of Object.entries({ binPacking: 'binPacking', binSelect: 'binSelection' })) {
    const either = (own: string, ...general: string[]) => {
      const all = [prefix + own, ...general].map(at);
      for (const each of all) each.settle();
      return all.find(({ given }) => given) ?? all[0]!;
    };
    const ofClouds = ['aws', 'gcp', 'oci'].map((block) => `${block}.maxPodsPerNode`);
    draft.carry(either('MaxPodsPerNode', 'maxPodsPerNode', ...ofClouds), ['placement', mode, 'maxPods']);
    draft.carry(either('NodeTypeRegexp', 'nodeTypeRegexp'), ['placement', mode, 'typePattern']);
    const pricing = either('NodePricing', 'nodeTypePricing');
    if (pricing.given) draft.carry(pricing, ['placement', mode, 'capacityTypes'], listIn(pricing));
    else draft.set(['placement', mode, 'capacityTypes'], ['on-demand']);
    for (const type of listIn(pricing)) capacityTypes.add(type);
  }
  if (capacityTypes.has('spot')) draft.set(REQUIREMENT, { key: LABEL.capacityType, values: ['on-demand', 'spot'] });
  // A pattern such as ^t3a would otherwise match no type that the profile allows.
  if (['nodeTypeRegexp', 'binPackingNodeTypeRegexp', 'binSelectNodeTypeRegexp'].some((key) => at(key).given))
    draft.set(REQUIREMENT, { key: LABEL.instanceClass, operator: 'NotIn', values: ['metal', 'obsolete'] });

  const [excluded, arm] = [at('binSelectInstanceFamilyExclusions'), at('includeArmInstance')];
  const exclusion = { key: LABEL.family, operator: 'NotIn', values: listIn(excluded) };
  draft.carry(excluded, ['placement', 'binSelection', 'requirements', NEXT], exclusion);
  if (arm.text === 'true') draft.carry(arm, REQUIREMENT, { key: LABEL.arch, values: ['amd64', 'arm64'] });
  else arm.settle();
}

async function carryAws(draft: Draft, at: (path: string) => Setting): Promise<void> {
  const [bottlerocket, bucket] = [at('aws.isBottlerocketImage'), at('aws.maxSpotInterruptBucket')];
  if (bottlerocket.text === 'true') draft.carry(bottlerocket, ['aws', 'imageFamily'], 'bottlerocket');
  if (bucket.text !== '4') draft.carry(bucket, ['aws', 'maxSpotInterruptionPercent'], 5 * Number(bucket.text) + 5);
  for (const each of [bottlerocket, bucket, at('aws.useSpotAdvisor')]) each.settle();
  for (const [path, flavour] of Object.entries(IMAGES))
    if (at(path).text.includes('/amazon-linux-2/') || at(path).text.includes('/amazon-linux-2-'))
      at(path).drop('Neap boots AL2023 and Bottlerocket, and this is AL2');
    else draft.carry(at(path), ['aws', 'images', flavour], at(path).text.replace('%s', VERSION_MARK));
  carryPairs(draft, at('aws.securityGroupSelector'), ['aws', 'securityGroupTags']);
  carryDisks(draft, at('aws.blockDeviceMappings').fromJson(), ['aws'], bottlerocket.text === 'true');
  if (at('aws.userDataType').text !== 'Template') return carryUserData(draft, at('aws.userData'), ['aws']);
  for (const key of ['aws.userData', 'aws.userDataType'])
    at(key).drop("Neap's placeholders differ; write the template anew as aws.userDataTemplate");
}

export const cloudOfLuna = (values: Setting): CloudName =>
  CLOUDS.find((each) => values.at(definitionOf(each).block).given) ?? DEFAULT_CLOUD;

export async function importLuna(draft: Draft, values: Setting): Promise<void> {
  const at = (path: string) => values.at(...path.split('.'));
  draft.addProfile('default');

  if (at('labels').given) carryPairs(draft, at('labels'), ['pods', 'labels']);
  else draft.set(['pods', 'labels', 'elotl-luna'], 'true');
  carryPairs(draft, at('podAnnotations'), ['pods', 'annotations']);
  carryPairs(draft, at('nodeTags'), [definitionOf(draft.cloud).block, 'tags']);
  carryPairs(draft, at('gcp.gceInstanceMetadata'), ['gcp', 'metadata']);
  for (const [theirs, ours] of Object.entries(RENAMED)) draft.carry(at(theirs), ours.split('.'));
  for (const [theirs, ours] of Object.entries(LISTS)) draft.carry(at(theirs), ours.split('.'), listIn(at(theirs)));
  draft.carryEach(at('gcp.linuxNodeConfig.sysctls'), [...PROFILE, 'sysctls']);
  carryModes(draft, at);
  await carryAws(draft, at);

  const lifetime = at('scaleDown.nodeTTL');
  if (parseDuration(lifetime.text) === 0) lifetime.settle();
  else draft.carry(lifetime, ['disruption', 'expireAfter']);
  for (const key of ['emptyFor', 'consolidateAfter'])
    draft.carry(at('scaleDown.nodeUnneededDuration'), ['disruption', key]);
  for (const [reason, keys] of Object.entries(NOT_CARRIED)) for (const key of keys.split(' ')) at(key).drop(reason);
  draft.notes.add("Bin selection needs Neap's webhook: set webhook.enabled in its chart.");
}
