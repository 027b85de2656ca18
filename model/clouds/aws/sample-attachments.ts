/** The EBS and EFA figures of the sample catalog's types, as EC2 describes them. */
import type { Attachments } from './attachments.ts';

const EFA_TYPES =
  /^([cmr]6a\.48|[cmr]6id?\.32|[cmr]7g\.16|[cmr]7[ai]\.48|g4dn\.(8|12)|g[56]\.(8|12|48)|p4d\.24|p5\.48)xlarge$/;
const NETWORK_CARDS: Record<string, number> = { 'p4d.24xlarge': 4, 'p5.48xlarge': 32 };

/** The types with a limit that is for volumes alone, and that grows with their size. */
const DEDICATED = /^([cmr](7[ai]|8g)|g6)\./;
const DEDICATED_BY_VCPUS: Record<number, number> = { 64: 48, 96: 64, 128: 88, 192: 128 };

/** Local disks and GPUs take some of the usual 27. The first match counts. */
const SHARED: [types: RegExp, attachments: number][] = [
  [/\.metal/, 31],
  [/^g5\.48/, 9],
  [/^(g4dn|g5)\.12/, 22],
  [/^m6id\.(24|32)/, 23],
  [/^(g4dn\.|g5\.|m6id\.(12|16))/, 25],
  [/^m6id\./, 26],
];

function ebsOf(name: string, vcpus: number): Attachments['ebs'] {
  if (name.startsWith('p')) return { attachments: name.startsWith('p4d') ? 28 : 64, shared: false };
  if (DEDICATED.test(name)) return { attachments: DEDICATED_BY_VCPUS[vcpus] ?? 32, shared: false };
  return { attachments: SHARED.find(([types]) => types.test(name))?.[1] ?? 27, shared: true };
}

export function sampleAttachmentsOf(name: string, vcpus: number): Attachments {
  const networkCards = NETWORK_CARDS[name] ?? 1;
  return { ebs: ebsOf(name, vcpus), networkCards, efaInterfaces: EFA_TYPES.test(name) ? networkCards : undefined };
}
