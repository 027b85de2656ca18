/** Karpenter's EC2NodeClass and EKS Auto Mode's NodeClass, as the `aws` and `kubelet` of a profile. */
import { TUNING_KEYS } from '../../model/config/kubelet.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import { carryDisks, carryUserData, gibibytes } from './ec2.ts';
import { type Hardware, hardwareAllowedBy } from './ec2-hardware.ts';
import { carryImages, publishedImage } from './ec2-images.ts';
import type { Target } from './profile.ts';
import { allowed } from './requirements.ts';
import type { Setting } from './setting.ts';

/** Karpenter terminates an instance that has such a tag and no NodeClaim. */
const KARPENTERS_TAG = /^karpenter\.(sh\/(nodepool|nodeclaim|managed-by)|k8s\.aws\/ec2nodeclass)$/;

export function carryKubelet(draft: Draft, kubelet: Setting, profile: ConfigPath): void {
  for (const key of ['maxPods', 'podsPerCore', ...TUNING_KEYS])
    draft.carry(kubelet.at(key), [...profile, 'kubelet', key]);
  for (const whose of ['kubeReserved', 'systemReserved'])
    for (const resource of ['cpu', 'memory', 'ephemeral-storage'])
      draft.carry(kubelet.at(whose, resource), [...profile, 'kubelet', whose, resource]);
}

/** Karpenter takes what any term selects. Neap takes ids and one set of tags, which for subnets must both match. */
function carryTerms(draft: Draft, nodeClass: Setting, aws: ConfigPath, what: 'subnet' | 'securityGroup'): void {
  const terms = nodeClass.at('spec', `${what}SelectorTerms`);
  const [ids, tags] = [
    [...aws, `${what}s`, NEXT],
    [...aws, `${what}Tags`],
  ];
  const byId = terms.items.filter((term) => term.at('id').given);
  const byTags = terms.items.find((term) => term.at('tags').given && (what !== 'subnet' || byId.length === 0));
  const others = terms.items.filter((term) => term !== byTags && !byId.includes(term));
  const resolved = nodeClass.at('status', `${what}s`).items;
  if (others.length > 0 && resolved.length > 0) {
    for (const each of resolved) draft.carry(terms, ids, each.at('id').text);
    draft.notes.add(`${terms.name}: aws.${what}s has the ids that these terms select today, and follows no change.`);
    return;
  }
  for (const term of byId) draft.carry(term.at('id'), ids);
  if (byTags) draft.carry(byTags.at('tags'), tags);
  for (const term of others)
    term.drop(`Neap selects by ids or by one set of tags; import the class with its status, or set aws.${what}s`);
}

function carryReservations(draft: Draft, terms: Setting, aws: ConfigPath): void {
  for (const term of terms.items) {
    const [id, tags, ownerId] = ['id', 'tags', 'ownerID']
      .map((key) => term.at(key))
      .map(({ given, value }) => (given ? value : undefined));
    // Without this condition, the term would select more than it did.
    if (term.at('instanceMatchCriteria').given) term.drop('Neap selects reservations by id, or by tags and owner');
    else draft.carry(term, [...aws, 'capacityReservations', NEXT], id ? { id } : { tags, ownerId });
  }
}

function carryMetadata(draft: Draft, options: Setting, metadata: ConfigPath): void {
  const defaults = { httpEndpoint: 'enabled', httpProtocolIPv6: 'disabled', httpTokens: 'required' };
  const { httpEndpoint, httpProtocolIPv6, httpTokens, httpPutResponseHopLimit } = options.beyond({
    ...defaults,
    httpPutResponseHopLimit: '1',
  });
  httpEndpoint?.drop('a node reads its boot data from the metadata service');
  if (httpProtocolIPv6) draft.carry(httpProtocolIPv6, [...metadata, 'ipv6'], true);
  if (httpTokens) draft.carry(httpTokens, [...metadata, 'tokens']);
  if (httpPutResponseHopLimit) draft.carry(httpPutResponseHopLimit, [...metadata, 'hopLimit']);
}

/** Without this, Neap would buy no Neuron types, and would boot its own image where the class has none. */
export function carryHardware(draft: Draft, { path, requirements }: Target, bootable: readonly Hardware[]): void {
  const all = hardwareAllowedBy(requirements);
  const [arch, other] = new Set(bootable.map(({ arch }) => arch));
  if (arch && !other && all.some((each) => each.arch !== arch))
    draft.set([...path, 'requirements', NEXT], { key: LABEL.arch, operator: 'In', values: [arch] });
  const kinds = [...new Set(bootable.flatMap(({ accelerator }) => accelerator ?? []))];
  const lacksNvidia = !kinds.includes('nvidia') && all.some(({ accelerator }) => accelerator === 'nvidia');
  if (lacksNvidia || kinds.includes('neuron')) draft.set([...path, 'aws', 'accelerators'], kinds);
}

/** What both kinds of class have. */
function carryShared(draft: Draft, nodeClass: Setting, { path, requirements }: Target): void {
  const [spec, aws] = [nodeClass.at('spec'), [...path, 'aws']];
  carryTerms(draft, nodeClass, aws, 'subnet');
  carryTerms(draft, nodeClass, aws, 'securityGroup');
  for (const [key, tag] of spec.at('tags').entries)
    if (KARPENTERS_TAG.test(key)) tag.drop('Karpenter would terminate an instance with this tag');
    else draft.carryEntry(tag, [...aws, 'tags', key]);
  for (const key of ['name', 'id']) draft.carry(spec.at('placementGroupSelector', key), [...aws, 'placementGroup']);
  // A profile uses what it selects, whereas a NodePool that does not allow `reserved` leaves its class's terms unused.
  const terms = spec.at('capacityReservationSelectorTerms');
  if (allowed(requirements, LABEL.capacityType, ['reserved']).length > 0) carryReservations(draft, terms, aws);
  else terms.settle();
}

export async function carryEc2NodeClass(draft: Draft, nodeClass: Setting, target: Target): Promise<void> {
  const [spec, aws] = [nodeClass.at('spec'), [...target.path, 'aws']];
  const { family, bootable } = carryImages(draft, nodeClass, aws, hardwareAllowedBy(target.requirements));
  carryHardware(draft, target, bootable);
  carryKubelet(draft, spec.at('kubelet'), target.path);
  carryShared(draft, nodeClass, target);
  draft.carry(spec.at('instanceProfile'), [...aws, 'instanceProfile']);
  const [role, generated] = [spec.at('role'), nodeClass.at('status', 'instanceProfile').text];
  role.drop(
    `Karpenter deletes the instance profile${generated && ` ${generated}`} along with this class, so Neap must not use it; ` +
      `run neap permissions --node-role ${role.text}, which gives the role an instance profile of Neap's own, ` +
      'or make one and name it in aws.instanceProfile',
  );
  carryMetadata(draft, spec.at('metadataOptions'), [...aws, 'metadata']);
  draft.carry(spec.at('associatePublicIPAddress'), [...aws, 'publicIp']);
  draft.carry(spec.at('detailedMonitoring'), [...aws, 'detailedMonitoring']);
  draft.carry(spec.at('instanceStorePolicy'), [...aws, 'instanceStore'], true);
  spec.at('networkInterfaces').drop('Neap lays out the interfaces itself; see aws.efa');
  spec.at('ipPrefixCount').drop('Neap leaves prefixes to the VPC CNI; see aws.prefixDelegation');
  carryDisks(draft, spec.at('blockDeviceMappings'), aws, family === 'bottlerocket');
  if (family && spec.at('amiFamily').text !== 'Custom') await carryUserData(draft, spec.at('userData'), aws);
}

export function carryAutoModeClass(draft: Draft, nodeClass: Setting, target: Target): void {
  const [spec, aws] = [nodeClass.at('spec'), [...target.path, 'aws']];
  // Auto Mode's own images, which only it can launch, are variants of Bottlerocket.
  draft.set([...aws, 'imageFamily'], 'bottlerocket');
  const bootable = hardwareAllowedBy(target.requirements).filter((each) => publishedImage('bottlerocket', each));
  carryHardware(draft, target, bootable);
  carryShared(draft, nodeClass, target);
  const disk = spec.at('ephemeralStorage');
  draft.carry(disk.at('size'), [...aws, 'diskGiB'], gibibytes(disk.at('size')));
  for (const [theirs, ours] of Object.entries({ iops: 'iops', throughput: 'throughput', kmsKeyID: 'kmsKey' }))
    draft.carry(disk.at(theirs), [...aws, 'disk', ours]);
  draft.carry(spec.at('advancedNetworking', 'associatePublicIPAddress'), [...aws, 'publicIp']);
  for (const key of ['role', 'instanceProfile'])
    spec.at(key).drop("a role for Auto Mode's nodes does not serve other nodes; neap permissions makes one that does");
  const network = spec.beyond({
    snatPolicy: 'Random',
    networkPolicy: 'DefaultAllow',
    networkPolicyEventLogs: 'Disabled',
  });
  for (const each of [
    ...Object.values(network),
    spec.at('podSubnetSelectorTerms'),
    spec.at('podSecurityGroupSelectorTerms'),
  ])
    each.drop("on Neap's nodes this is a setting of the VPC CNI add-on");
}
