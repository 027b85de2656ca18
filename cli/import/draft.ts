/**
 * The configuration being written. A value that the schema rejects is removed, and reported under its original name.
 */
import { type CloudName } from '../../model/clouds/names.ts';
import { type Config, configSchema } from '../../model/config/config.ts';
import { problemsIn, validate } from '../../model/config/validation.ts';
import type { Setting } from './setting.ts';

/** `NEXT` stands for the end of a list. */
export type ConfigPath = readonly (string | number)[];
export const NEXT = -1;

interface Entry {
  to: ConfigPath;
  value: unknown;
  from?: Setting;
}

type Holder = Record<string | number, unknown>;

/** Returns the path at which the value has landed. */
function put(document: Holder, to: ConfigPath, value: unknown): ConfigPath {
  let holder = document;
  return to.map((step, index) => {
    const key = step === NEXT ? (holder.length as number) : step;
    const next = to[index + 1];
    if (next === undefined) holder[key] = structuredClone(value);
    // A label may be named `__proto__`.
    else holder = (holder[key] ??= typeof next === 'number' ? [] : Object.create(null)) as Holder;
    return key;
  });
}

const overlap = (a: readonly PropertyKey[], b: readonly PropertyKey[]) =>
  a.every((step, index) => index >= b.length || step === b[index]);

/**
 * Where to look for the cause of an error. A cloud's error names the profile, even for a setting that the profile
 * inherits from the top level. An error about a key that was not given is caused by another of its block.
 */
const placesOf = (path: readonly PropertyKey[]) =>
  path[0] === 'profiles' && path.length > 3 ? [path, path.slice(2), path.slice(0, 3)] : [path];

export class Draft {
  /** What the reader should know, although nothing was lost. */
  readonly notes = new Set<string>();
  /** Where Neap's defaults differ from those of the other autoscaler. */
  readonly defaults: string[] = [];
  readonly cloud: CloudName;
  readonly #profiles = new Set<string>();
  #entries: Entry[] = [];

  constructor(cloud: CloudName, cluster: string | undefined) {
    this.cloud = cloud;
    if (cluster !== undefined) this.set(['cluster'], cluster);
    this.set(['cloud'], cloud);
  }

  get hasProfiles(): boolean {
    return this.#profiles.size > 0;
  }

  /** Its name is the nearest to `wanted` that is valid and free. */
  addProfile(wanted: string): { name: string; path: ConfigPath } {
    const valid = (wanted.toLowerCase().match(/[a-z0-9]([-a-z0-9]*[a-z0-9])?/g) ?? ['nodes']).join('-');
    const cut = (length: number) => valid.slice(0, length).replace(/-+$/, '');
    let name = cut(63);
    for (let number = 2; this.#profiles.has(name); number++) name = `${cut(56)}-${number}`;
    const path = ['profiles', this.#profiles.size];
    this.#profiles.add(name);
    this.set([...path, 'name'], name);
    return { name, path };
  }

  /** For a value that comes from no imported setting. It must be valid. */
  set(to: ConfigPath, value: unknown): void {
    this.#entries.push({ to, value });
  }

  /** Does nothing if the setting is not given. */
  carry(from: Setting, to: ConfigPath, value = from.value): void {
    if (from.given) this.carryEntry(from, to, value);
  }

  /** For a label or a tag, which counts even if its value is empty. */
  carryEntry(from: Setting, to: ConfigPath, value: unknown = from.value ?? ''): void {
    from.settle();
    this.#entries.push({ to, value, from });
  }

  /** Key by key, so that one bad key does not take the others with it. */
  carryEach(from: Setting, to: ConfigPath): void {
    for (const [key, each] of from.entries) this.carryEntry(each, [...to, key]);
  }

  finish(): { document: object; config: Config } {
    for (;;) {
      const document: Holder = {};
      const landed = new Map(this.#entries.map((entry) => [entry, put(document, entry.to, entry.value)]));
      const [problem] = problemsIn(configSchema, document);
      const sourcesOf = (path: readonly PropertyKey[]) =>
        this.#entries.filter((entry) => entry.from && overlap(landed.get(entry)!, path));
      const [guilty = []] = problem
        ? placesOf(problem.path)
            .map(sourcesOf)
            .filter(({ length }) => length > 0)
        : [];
      if (guilty.length === 0)
        return { document, config: validate(configSchema, document, 'the imported configuration') };
      for (const { from } of guilty) from!.drop(`in Neap, ${problem!.text}`);
      this.#entries = this.#entries.filter((entry) => !guilty.includes(entry));
    }
  }
}
