/** Disks and boot data, which Karpenter and Luna both give much as EC2 takes them. */
import PostalMime from 'postal-mime';
import { isDiskForPods } from '../../model/clouds/aws/disks.ts';
import { parseQuantity } from '../../model/kubernetes/quantity.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import type { Setting } from './setting.ts';

const VOLUME_KEYS = {
  volumetype: 'type',
  iops: 'iops',
  throughput: 'throughput',
  kmskeyid: 'kmsKey',
  snapshotid: 'snapshot',
};

/** Karpenter writes `deviceName`, and EC2 `DeviceName`. */
const field = (holder: Setting, lowerCase: string) =>
  holder.at(holder.entries.find(([key]) => key.toLowerCase() === lowerCase)?.[0] ?? lowerCase);

/** EC2's size is a number of GiB, and Karpenter's a quantity. */
export function gibibytes({ value, text }: Setting): unknown {
  const bytes = /^\d+$/.test(text) ? undefined : parseQuantity('storage', text);
  return bytes === undefined ? value : Math.ceil(bytes / 2 ** 30);
}

export function carryDisks(draft: Draft, mappings: Setting, aws: ConfigPath, bottlerocket: boolean): void {
  for (const mapping of mappings.items) {
    const [device, ebs] = [field(mapping, 'devicename'), field(mapping, 'ebs')];
    const size = field(ebs, 'volumesize');
    const given = Object.entries(VOLUME_KEYS)
      .map(([theirs, ours]) => [ours, field(ebs, theirs)] as const)
      .filter(([, setting]) => setting.given);
    const volume = Object.fromEntries(given.map(([key, { value }]) => [key, value]));
    for (const setting of [device, size, ...given.map(([, each]) => each)]) setting.settle();
    for (const [key, fact] of Object.entries({
      encrypted: 'is encrypted',
      deleteontermination: 'ends with its machine',
    }))
      if (field(ebs, key).text === 'false') field(ebs, key).drop(`every volume of Neap's ${fact}`);
      else field(ebs, key).settle();

    if (isDiskForPods(device.text, bottlerocket)) {
      field(mapping, 'rootvolume').settle();
      draft.carry(size, [...aws, 'diskGiB'], gibibytes(size));
      for (const [key, setting] of given) draft.carry(setting, [...aws, 'disk', key]);
    } else {
      const sized = size.given && { sizeGiB: gibibytes(size) };
      draft.carry(device, [...aws, 'blockDevices', NEXT], { device: device.value, ...sized, ...volume });
    }
  }
}

async function partsOf(userData: string): Promise<string[]> {
  if (!/^\s*(MIME-Version|Content-Type):/i.test(userData)) return [userData];
  const { text, attachments } = await PostalMime.parse(userData.trimStart(), { attachmentEncoding: 'utf8' });
  return [text ?? '', ...attachments.map(({ content }) => content as string)].filter((part) => part.trim());
}

export async function carryUserData(draft: Draft, userData: Setting, aws: ConfigPath): Promise<void> {
  if (!userData.text) return;
  for (const part of await partsOf(userData.text)) draft.carry(userData, [...aws, 'userData', NEXT], part.trimStart());
  draft.notes.add("Neap records boot data in Temporal's history. Make sure that aws.userData holds no secret.");
}
