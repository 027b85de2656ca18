/** Requirements with a misspelt key or value. Neap runs with them, and buys less than was meant, or more. */
import { ACCELERATOR_LABEL } from '../../model/catalog/accelerators.ts';
import { type Arch, CAPACITY_TYPES } from '../../model/catalog/offering.ts';
import { CLOUD_DEFINITIONS, type CloudName, hasNodeGroups } from '../../model/clouds/names.ts';
import type { Profile } from '../../model/config/profiles/profile.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { CLOUD_LABELS } from '../import/requirements.ts';
import type { Mistake } from './documents.ts';

const KEYS: readonly string[] = [
  ...Object.values(LABEL),
  ACCELERATOR_LABEL,
  ...CLOUD_LABELS,
  ...CLOUD_DEFINITIONS.flatMap(({ awaitedResources = {} }) => Object.values(awaitedResources)),
];

const VALUES = new Map<string, readonly string[]>([
  [LABEL.capacityType, CAPACITY_TYPES],
  [LABEL.karpenterCapacityType, CAPACITY_TYPES],
  [LABEL.arch, ['amd64', 'arm64'] satisfies Arch[]],
]);

const MAX_EDITS = 2;

/** The Levenshtein distance. */
function editsBetween(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++)
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length]!;
}

const nameOf = (key: string) => key.split('/').at(-1);
const isOfNeap = (key: string) => key.startsWith('neap.sh/');
const isOfKubernetes = (key: string) => /(^|\.)kubernetes\.io\//.test(key);

/**
 * The known key that `key` stands for, if it is a slip. Clouds, node groups and catalog files bring labels of their own,
 * so it is not enough that a key is unknown, except under `neap.sh`.
 */
function keyMeantBy(key: string): string | undefined {
  if (KEYS.includes(key)) return undefined;
  const ranked = KEYS.map((known) => ({ known, edits: editsBetween(key, known) }))
    .sort((a, b) => a.edits - b.edits)
    .map(({ known }) => known);
  const [nearest, namesakes] = [ranked[0]!, ranked.filter((known) => nameOf(known) === nameOf(key))];
  if (isOfNeap(key)) return namesakes[0] ?? nearest;
  if (editsBetween(key, nearest) <= MAX_EDITS) return nearest;
  return isOfKubernetes(key) ? namesakes.find(isOfKubernetes) : undefined;
}

function wrongValues({ key, values }: Profile['requirements'][number]): string[] {
  const known = VALUES.get(key);
  if (!known) return [];
  return values
    .filter((value) => !known.includes(value))
    .map(
      (value) => `give ${key} the value ${JSON.stringify(value)}, which no node has; use one of: ${known.join(', ')}`,
    );
}

/**
 * A node group's template may have any label outside `neap.sh`. So with node groups, or if `cloud` is not known, a key
 * that only looks like a slip gets a note.
 */
export function misspellingsIn(
  profiles: readonly Profile[],
  cloud?: CloudName,
): { mistakes: Mistake[]; notes: string[] } {
  const mayHaveGroups = cloud === undefined || hasNodeGroups(cloud);
  const ownKeys = new Set(profiles.flatMap(({ labels }) => Object.keys(labels)));
  const [mistakes, notes] = [[] as Mistake[], [] as string[]];
  for (const { name, requirements } of profiles) {
    const refuse = (message: string) => mistakes.push({ source: `profile ${name}`, path: 'requirements', message });
    for (const requirement of requirements) {
      const { key } = requirement;
      const meant = ownKeys.has(key) ? undefined : keyMeantBy(key);
      const hint = `the nearest known one is ${meant}`;
      if (!meant) wrongValues(requirement).forEach(refuse);
      else if (!mayHaveGroups || isOfNeap(key)) refuse(`name the label ${key}, which no node has; ${hint}`);
      else notes.push(`Profile ${name} names the label ${key}, which only a node group's template could set; ${hint}.`);
    }
  }
  return { mistakes, notes };
}
