/** Reads the files given to `neap validate`. A mistake in one is a finding, and one that cannot be read is an error. */
import { type Config, configSchema, type LiveConfig } from '../../model/config/config.ts';
import { forLiveCluster, parseDocument } from '../../model/config/document.ts';
import { PROFILE_API } from '../../model/config/profiles/objects.ts';
import { check, describePath, type Problem } from '../../model/config/validation.ts';
import { UserError } from '../../model/text/errors.ts';
import { Input } from '../input/input.ts';
import { problemsOfManifest, type ProfileManifest } from '../input/profiles.ts';
import { configTextAt } from '../input/settings.ts';
import { sourcesAt } from '../input/sources.ts';
import { isMapping } from '../../model/collections/mapping.ts';

export interface Mistake {
  /** The file, and the object in it. */
  source?: string;
  /** Of the key. Absent if the file could not be parsed. */
  path?: string;
  message: string;
}

export const mistakesIn = (source: string, problems: readonly Problem[]): Mistake[] =>
  problems.map(({ path, message }) => ({ source, path: describePath(path), message }));

/** The message of such an error begins with its file. */
function asMistake(error: unknown): Mistake {
  if (error instanceof UserError) return { message: error.message };
  throw error;
}

/** With `isValues`, the file holds the chart's values, and is read as Helm reads it. */
export async function readConfiguration(
  path: string,
  isValues: boolean,
): Promise<{ config?: LiveConfig; mistakes: Mistake[] }> {
  const text = await configTextAt(path);
  let document: unknown;
  try {
    document = parseDocument(text, path, { asHelm: isValues }) ?? {};
  } catch (error) {
    return { mistakes: [asMistake(error)] };
  }
  if (!isValues && isMapping(document) && ('config' in document || 'apiVersion' in document)) {
    const hint = 'config' in document ? "a chart's values; give it with --values" : 'an object; give it with -f';
    return { mistakes: [{ source: path, message: `is not a configuration, and looks like ${hint}` }] };
  }
  const [root, written] = isValues && isMapping(document) ? [['config'], document.config ?? {}] : [[], document];
  const { data, problems } = check(configSchema, written);
  if (isMapping(written) && written.cluster === undefined)
    problems.unshift({ path: ['cluster'], message: "is missing; give the cluster's name in its cloud" });
  const rooted = problems.map(({ path, message }) => ({ path: [...root, ...path], message }));
  return {
    config: data && problems.length === 0 ? forLiveCluster(data, path) : undefined,
    mistakes: mistakesIn(path, rooted),
  };
}

/** With no `file`, they are checked only against the schema. */
export async function readProfileManifests(
  paths: readonly string[],
  file: Config | undefined,
): Promise<{ manifests: ProfileManifest[]; mistakes: Mistake[] }> {
  if (paths.length === 0) return { manifests: [], mistakes: [] };
  await sourcesAt(paths);
  const input = await Input.read(paths, { onlyProfiles: true }).catch(asMistake);
  if (!(input instanceof Input)) return { manifests: [], mistakes: [input] };

  const manifests = input.profiles;
  const byName = Map.groupBy(manifests, ({ name }) => name);
  const mistakes = manifests.flatMap((manifest) => {
    const { name, origin } = manifest;
    const [first = manifest] = name === '' ? [] : (byName.get(name) ?? []);
    const twice = first === manifest ? [] : [{ path: ['metadata', 'name'], message: `is taken by ${first.origin}` }];
    return mistakesIn(origin, [...twice, ...problemsOfManifest(manifest, file)]);
  });
  if (manifests.length === 0)
    mistakes.push({ source: paths.join(', '), message: `holds no ${PROFILE_API.kind} object` });
  return { manifests, mistakes };
}
