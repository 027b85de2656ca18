import { hasNodeGroups } from '../clouds/names.ts';
import { isMapping } from '../collections/mapping.ts';
import { type Config, configSchema, DEFAULT_DOLLARS_PER_HOUR, type LiveConfig } from './config.ts';
import { UserError } from '../text/errors.ts';
import { describeYamlError, parseYaml } from '../text/yaml.ts';
import { validate } from './validation.ts';

export const MAX_CONFIG_BYTES = 1024 * 1024;

/** A key with nothing after it, as is left when its children are commented out, counts as absent. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value ?? undefined;
  const present = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(present.map(([key, child]) => [key, withoutNulls(child)]));
}

/** One document of YAML or JSON, not yet checked. `source` names it in errors. */
export function parseDocument(text: string, source: string, { asHelm = false } = {}): unknown {
  try {
    return withoutNulls(parseYaml(text, { asHelm }));
  } catch (error) {
    throw new UserError(`${source}: ${describeYamlError(error)}`);
  }
}

export function parseConfig(text: string, source: string): Config {
  const document = parseDocument(text, source) ?? {};
  if (isMapping(document) && 'config' in document)
    throw new UserError(`${source}: looks like the chart's values; give a file with only what is under its key config`);
  return validate(configSchema, document, source);
}

/** Adds what a configuration needs before it may spend money. */
export function forLiveCluster(config: Config, source: string): LiveConfig {
  const { cluster, limits } = config;
  if (cluster === undefined) throw new UserError(`${source}: cluster is missing; give the cluster's name in its cloud`);
  // Node groups are capped by their own maximum sizes, and their prices may be mere estimates.
  const defaultCap = hasNodeGroups(config.cloud) ? undefined : DEFAULT_DOLLARS_PER_HOUR;
  return {
    ...config,
    cluster,
    limits: { ...limits, dollarsPerHour: limits.dollarsPerHour ?? defaultCap },
  };
}
