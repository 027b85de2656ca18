/** Requirements that no node can meet because a value is misspelt. Neap runs with them, and buys less than was meant. */
import { type Arch, CAPACITY_TYPES } from '../../model/catalog/offering.ts';
import type { Profile } from '../../model/config/profiles/profile.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Mistake } from './documents.ts';

const VALUES = new Map<string, readonly string[]>([
  [LABEL.capacityType, CAPACITY_TYPES],
  [LABEL.karpenterCapacityType, CAPACITY_TYPES],
  [LABEL.arch, ['amd64', 'arm64'] satisfies Arch[]],
]);

export const misspellingsIn = (profiles: readonly Profile[]): Mistake[] =>
  profiles.flatMap(({ name, requirements }) =>
    requirements.flatMap(({ key, values }) => {
      const known = VALUES.get(key);
      const unknown = known ? values.filter((value) => !known.includes(value)) : [];
      return unknown.map((value) => ({
        source: `profile ${name}`,
        path: 'requirements',
        message: `give ${key} the value ${JSON.stringify(value)}, which no node has; use one of: ${known?.join(', ')}`,
      }));
    }),
  );
