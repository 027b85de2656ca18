/** Checks a configuration and Profile manifests, and compares them with a cluster if asked to. */
import { checkObject } from '../../model/config/profiles/objects.ts';
import { UserError } from '../../model/text/errors.ts';
import { keyThatNeedsRestart } from '../../workers/config-file.ts';
import type { ClusterOptions } from '../cluster.ts';
import { withProfileObjects } from '../input/profiles.ts';
import { readGiven } from '../input/settings.ts';
import { type Mistake, mistakesIn, readConfiguration, readProfileManifests } from './documents.ts';
import { type Impact, impactOf } from './impact.ts';
import { misspellingsIn } from './misspellings.ts';
import { type Change, compareWithCluster, compareWithSnapshot } from './sources.ts';

export interface Request extends ClusterOptions {
  config?: string;
  values?: string;
  filename?: string[];
  cluster?: boolean;
  snapshot?: string;
  previous?: string;
  catalog?: string;
  neapNamespace?: string;
}

export interface Validation {
  valid: boolean;
  problems: Mistake[];
  /** The names of those that would be in force. */
  profiles: string[];
  /** Only after a comparison. */
  impact?: Impact;
  notes: string[];
}

const invalid = (problems: Mistake[]): Validation => ({ valid: false, problems, profiles: [], notes: [] });
const namesIn = (profiles: readonly { name: string }[]) => profiles.map(({ name }) => name);

function checkRequest({ config, values, filename = [], cluster, snapshot, previous, catalog }: Request): void {
  const [path, compares] = [values ?? config, cluster === true || snapshot !== undefined];
  if (path === undefined && filename.length === 0)
    throw new UserError("give a configuration with --config, the chart's with --values, or Profile manifests with -f");
  if (path === undefined && (compares || previous !== undefined))
    throw new UserError('to compare, also give --config or --values: profiles inherit from the configuration');
  if (catalog !== undefined && !compares) throw new UserError('--catalog is for --cluster or --snapshot');
  if ([path, ...new Set(filename), snapshot, previous, catalog].filter((each) => each === '-').length > 1)
    throw new UserError('only one file can be read from standard input');
}

async function readPrevious({ previous, values }: Request): Promise<Change['previous']> {
  if (previous === undefined) return undefined;
  const { config } = await readConfiguration(previous, values !== undefined);
  if (!config) throw new UserError(`${previous}: the previous file is not valid; check it by itself`);
  return config;
}

async function compare(request: Request, change: Change): Promise<Validation> {
  const { snapshot, values, neapNamespace } = request;
  // The chart gives Neap the release's namespace, which the values do not name.
  const namespace = neapNamespace ?? (values === undefined ? change.file.namespace : undefined);
  const compared = await (snapshot === undefined
    ? compareWithCluster(change, request, namespace)
    : compareWithSnapshot(change, snapshot));
  const { settings, proposed, untouched } = compared;
  // Somebody else's object that the cloud refuses gets only a note. One that the file would forbid is this change's doing.
  const given = new Set(namesIn([...change.file.profiles, ...change.manifests]));
  const problems = [
    ...untouched
      .filter(({ deletedMs }) => deletedMs === undefined)
      .flatMap((entry) => mistakesIn(`the cluster: Profile ${entry.name}`, checkObject(entry, change.file).problems)),
    ...[...(settings.faults ?? [])]
      .filter(([name]) => given.has(name))
      .map(([name, message]) => ({ source: `the cloud: profile ${name}`, message })),
  ];
  if (problems.length > 0) return invalid(problems);
  const { impact, notes } = await impactOf(compared);
  const profiles = namesIn(proposed.config.profiles);
  return { valid: true, problems, profiles, impact, notes: [...settings.notes, ...compared.notes, ...notes] };
}

export async function validationOf(request: Request): Promise<Validation> {
  checkRequest(request);
  const path = request.values ?? request.config;
  const read = path === undefined ? undefined : await readConfiguration(path, request.values !== undefined);
  const { config: file, mistakes = [] } = read ?? {};
  const { manifests, mistakes: more } = await readProfileManifests(request.filename ?? [], file);
  if (mistakes.length + more.length > 0) return invalid([...mistakes, ...more]);
  if (!file) {
    const misspelt = misspellingsIn(manifests.flatMap((manifest) => checkObject(manifest).own ?? []));
    if (misspelt.mistakes.length > 0) return invalid(misspelt.mistakes);
    const note = 'Give --config or --values to check also what the cloud supports and what the configuration allows.';
    return { valid: true, problems: [], profiles: namesIn(manifests), notes: [...misspelt.notes, note] };
  }

  const { config, notes } = withProfileObjects(file, { profiles: manifests }, true);
  const misspelt = misspellingsIn(config.profiles, config.cloud);
  if (misspelt.mistakes.length > 0) return invalid(misspelt.mistakes);

  const previous = await readPrevious(request);
  const key = previous && keyThatNeedsRestart(previous, file);
  const restart = key ? [`${key} changes only when Neap restarts. Until then, a running Neap refuses this file.`] : [];
  if (request.cluster || request.snapshot !== undefined) {
    const { types } = await readGiven({ catalog: request.catalog });
    const result = await compare(request, { file, previous, manifests, types });
    return { ...result, notes: [...misspelt.notes, ...restart, ...result.notes] };
  }
  return {
    valid: true,
    problems: [],
    profiles: namesIn(config.profiles),
    notes: [...misspelt.notes, ...restart, ...notes],
  };
}
