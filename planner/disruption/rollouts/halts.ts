/**
 * When a drift rollout is halted, and when it resumes. A halt is stored, because the unhealthy node that caused it is
 * repaired, and may leave no successor.
 */
import { policyOf, type Profile } from '../../../model/config/config.ts';
import { requirementsStamp, settingsStamp } from '../../../model/disruption/drift.ts';
import type { Halt } from '../../../model/stored/halt.ts';
import type { DisruptionInput } from '../input.ts';
import { hasFailed, hasPassed, type CanariesByProfile } from './canary-nodes.ts';

/** Only an image that is known, and is another one, counts. */
function isSuperseded({ profile, image, instanceType }: Halt, { images }: DisruptionInput): boolean {
  const byType = images?.get(profile);
  if (image === undefined || !byType) return false;
  const current = instanceType === undefined ? [...byType.values()] : [byType.get(instanceType)];
  return current.length > 0 && current.every((id) => id !== undefined && id !== image);
}

function haltsOfProfile(
  profile: Profile,
  input: DisruptionInput,
  canariesOf: CanariesByProfile,
  mayBegin: boolean,
): Halt[] {
  const { name } = profile;
  const stamps = { settings: settingsStamp(profile), requirements: requirementsStamp(profile) };
  const { canaryFor } = policyOf(input.config, name);
  const halts = (input.history?.halts ?? [])
    .filter((halt) => halt.profile === name)
    .map((halt) => ({ ...halt, requirements: halt.requirements ?? stamps.requirements }))
    .filter(({ settings, requirements }) => settings === stamps.settings && requirements === stamps.requirements)
    .filter(({ image }) => !hasPassed(canariesOf(name, image), canaryFor, input.nowMs));

  for (const [image, [own]] of Map.groupBy(mayBegin ? canariesOf(name).unhealthy : [], ({ image }) => image)) {
    if (!own || halts.some((halt) => halt.image === image) || !hasFailed(canariesOf(name, image))) continue;
    const machine = image !== undefined && { image, instanceType: own.instanceType };
    halts.push({ profile: name, node: own.node.name, ...stamps, ...machine });
  }
  return halts.filter((halt) => !isSuperseded(halt, input));
}

/** A halt lasts until its profile or image changes, or a node that is made alike stays healthy. */
export function haltsOf(input: DisruptionInput, canariesOf: CanariesByProfile): Halt[] {
  const { config, nodes, images } = input;
  // The pods of a drifted node may go to any profile. And a node whose current image is unknown may have drifted.
  const mayBegin = nodes.some(
    ({ drift, profile, image, instanceType = '' }) =>
      drift !== undefined || (image !== undefined && images?.get(profile)?.get(instanceType) === undefined),
  );
  return config.profiles.flatMap((profile) => haltsOfProfile(profile, input, canariesOf, mayBegin));
}
