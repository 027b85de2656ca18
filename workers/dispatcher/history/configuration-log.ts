/** Records each change of the configuration in force, also one that was made while no dispatcher led. */
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatLimited } from '../../../model/catalog/limits.ts';
import type { Config } from '../../../model/config/config.ts';
import { canonicalJson } from '../../../model/stored/canonical-json.ts';
import { someOf } from '../../../model/text/wording.ts';
import type { TermContext } from '../context.ts';
import { isMapping } from '../../../model/collections/mapping.ts';

const MOST_LISTED = 12;
/** Short, so that a change is recorded ahead of what follows from it. */
const LOOK_MS = 200;

type Context = Pick<TermContext, 'config' | 'history' | 'now'>;
type Sections = Record<string, unknown>;
/** By section. */
type Hashes = Record<string, string>;

/** The top-level keys, and each profile by itself. */
const sectionsOf = ({ profiles, ...others }: Config): Sections => ({
  ...others,
  ...Object.fromEntries(profiles.map((profile) => [`profiles.${profile.name}`, profile])),
});

const hashesOf = (sections: Sections): Hashes =>
  Object.fromEntries(
    Object.entries(sections).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, hash('sha256', canonicalJson(value)).slice(0, 8)]],
    ),
  );

/** Only switches and limits are shown with their values. Any text may be a secret. */
function shown(path: readonly string[], value: unknown): string | undefined {
  if (typeof value === 'boolean') return String(value);
  return typeof value === 'number' && path.at(-2) === 'limits' ? formatLimited(path.at(-1) ?? '', value) : undefined;
}

function changesIn(before: unknown, after: unknown, path: readonly string[] = []): string[] {
  if (isMapping(before) && isMapping(after))
    return Object.keys({ ...before, ...after }).flatMap((key) => changesIn(before[key], after[key], [...path, key]));
  if (canonicalJson(before) === canonicalJson(after)) return [];
  const [name, from, to] = [path.join('.'), shown(path, before), shown(path, after)];
  if (after === undefined) return [`removed ${name}`];
  if (to !== undefined) return [`set ${name} to ${to}${from === undefined ? '' : ` from ${from}`}`];
  return [`${before === undefined ? 'added' : 'changed'} ${name}`];
}

export class ConfigurationLog {
  readonly #context: Context;
  readonly #save: (hashes: Hashes) => void;
  /** As the last leader left them. */
  readonly #stored: Hashes | undefined;
  #last?: Config;

  constructor(context: Context, stored: Hashes | undefined, save: (hashes: Hashes) => void) {
    this.#context = context;
    this.#stored = stored;
    this.#save = save;
  }

  /** Call it often. It does nothing until the configuration is another object. */
  review(): void {
    const { config, history, now } = this.#context;
    const [last, current] = [this.#last, config()];
    if (last === current) return;
    this.#last = current;
    const sections = sectionsOf(current);
    const hashes = hashesOf(sections);
    const changes = last ? changesIn(sectionsOf(last), sections) : changesIn(this.#stored ?? hashes, hashes);
    if (changes.length > 0 || (!last && !this.#stored)) this.#save(hashes);
    if (changes.length === 0) return;
    void history.record({
      atMs: now(),
      kind: 'configuration',
      what: last
        ? 'Loaded a new configuration'
        : "The new leader has another configuration, or another release's defaults",
      reason: someOf(changes, MOST_LISTED),
    });
  }
}

/** Ends only by throwing, when the term does. */
export async function keepConfigurationLogged(
  context: Context & Pick<TermContext, 'fleet' | 'store' | 'signal'>,
): Promise<void> {
  const { fleet, store, signal } = context;
  const log = new ConfigurationLog(context, fleet.takeover.stored.configuration, store.saver('configuration'));
  for (; ; await sleep(LOOK_MS, undefined, { signal })) log.review();
}
