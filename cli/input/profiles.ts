/** The Profile objects among the input: manifests, and those that a cluster or a snapshot has. */
import * as z from 'zod';
import { topLevelCloudFields } from '../../model/clouds/blocks.ts';
import type { Config } from '../../model/config/config.ts';
import { withStoredProfiles } from '../../model/config/profiles/in-force.ts';
import {
  checkObject,
  PROFILE_API,
  PROFILE_API_VERSION,
  type ProfileObject,
} from '../../model/config/profiles/objects.ts';
import { PRIVILEGES } from '../../model/config/profiles/privileges.ts';
import { check, describeProblems, type Problem } from '../../model/config/validation.ts';
import { type StoredProfile, storedProfilesSchema } from '../../model/stored/profiles.ts';
import { UserError } from '../../model/text/errors.ts';
import { isMapping } from '../../model/collections/mapping.ts';

/** `redacted` says that its `spec` had keys that a snapshot leaves out. */
export const recordedProfilesSchema = z.array(
  storedProfilesSchema.element.extend({ redacted: z.boolean().optional() }),
);

export type RecordedProfile = z.output<typeof recordedProfilesSchema>[number];

/** These hold boot data and account details. What they mean for a plan is in the catalogs. */
const UNRECORDED = new Set([...Object.keys(topLevelCloudFields), 'sysctls', 'sysfs']);

/** A configuration or a profile, as a snapshot may hold it. */
export const recorded = (block: object): object =>
  Object.fromEntries(Object.entries(block).filter(([key]) => !UNRECORDED.has(key)));

export function recordedProfile<Entry extends { spec?: unknown }>(entry: Entry): Entry & { redacted?: boolean } {
  const { spec } = entry;
  const hasSome = isMapping(spec) && Object.keys(spec).some((key) => UNRECORDED.has(key));
  return hasSome ? { ...entry, spec: recorded(spec), redacted: true } : entry;
}

export interface ProfileManifest extends ProfileObject {
  /** For errors: `team.yaml: Profile batch`. */
  origin: string;
  /** It came out of a cluster, and so may be one that Neap has refused. */
  applied: boolean;
  /** Outside its `spec`. */
  problems: Problem[];
}

const manifestSchema = z.strictObject({
  apiVersion: z.literal(PROFILE_API_VERSION),
  kind: z.literal(PROFILE_API.kind),
  metadata: z.object({ name: z.string() }),
  spec: z.unknown().optional(),
  status: z.unknown().optional(),
});

/** Also one whose kind or group is misspelt, which would otherwise be skipped without a word. */
export const isProfileManifest = (kind: string, apiVersion: string): boolean =>
  apiVersion.startsWith(`${PROFILE_API.group}/`) || (kind === PROFILE_API.kind && !/\..*\//.test(apiVersion));

export function manifestOf(written: Record<string, unknown>, file: string, ordinal: number): ProfileManifest {
  const { name: given, uid } = isMapping(written.metadata) ? written.metadata : {};
  const name = typeof given === 'string' ? given : '';
  const origin = `${file}: ${name ? `${PROFILE_API.kind} ${name}` : `object ${ordinal}`}`;
  const { problems } = check(manifestSchema, written);
  return { origin, name, spec: written.spec ?? {}, applied: uid !== undefined, problems };
}

export const problemsOfManifest = (manifest: ProfileManifest, file?: Config): Problem[] =>
  manifest.problems.length > 0 ? manifest.problems : checkObject(manifest, file).problems;

export interface ProfileSources {
  recording?: { profiles?: readonly RecordedProfile[] };
  profiles?: readonly ProfileManifest[];
}

/** The accepted objects as they would be after `kubectl apply` of the manifests. */
export function afterApplying(stored: readonly StoredProfile[], manifests: readonly ProfileObject[]): StoredProfile[] {
  const all = [...stored, ...manifests.map(({ name, spec }) => ({ name, spec }))];
  return [...new Map(all.map((entry) => [entry.name, entry])).values()];
}

/** If the cluster's file is not known, and `file` only stands in for it, nothing is refused on its account. */
export function withProfileObjects(
  file: Config,
  { recording, profiles: given = [] }: ProfileSources,
  isKnown: boolean,
): { config: Config; notes: string[] } {
  const base = isKnown ? file : { ...file, profileObjects: { allow: [...PRIVILEGES] } };
  const asRead = <Entry extends ProfileObject>(entry: Entry) => (isKnown ? entry : recordedProfile(entry));
  const notes: string[] = [];
  const good = given.map(asRead).filter((manifest) => {
    const problems = problemsOfManifest(manifest, base);
    const refusal = `${manifest.origin}: ${describeProblems(problems)}`;
    if (problems.length > 0 && !manifest.applied) throw new UserError(refusal);
    if (problems.length > 0) notes.push(`Left out ${refusal}.`);
    return problems.length === 0;
  });
  const stored = afterApplying((recording?.profiles ?? []).map(asRead), good);
  if (stored.length === 0) return { config: file, notes };
  const config = withStoredProfiles(base, stored);
  for (const { name, held } of config.profiles) if (held) notes.push(`Profile ${name} buys no nodes: ${held}.`);
  for (const { name } of stored.filter((entry) => file.profiles.some((own) => own.name === entry.name)))
    notes.push(`The Profile object ${name} is not in force, since the configuration has a profile of that name.`);
  return { config, notes };
}
