/** The Kubernetes objects in the files given to `neap plan`, checked and sorted by kind. */
import type { V1ObjectMeta } from '@kubernetes/client-node';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { SUPPORTING_KINDS } from '../../model/kubernetes/supporting-objects.ts';
import { validate } from '../../model/config/validation.ts';
import { CONTROLLER_SCHEMAS, GROUPS } from './controller-schemas.ts';
import { readManifests } from './documents.ts';
import { isProfileManifest, manifestOf, type ProfileManifest } from './profiles.ts';
import { RECORDING, type Recording, recordingSchema } from './recording.ts';
import { ANY_OBJECT, SCHEMAS } from './schemas.ts';
import { sourcesAt } from './sources.ts';
import { isMapping } from '../../model/collections/mapping.ts';

const MAX_OBJECTS = 1_000_000;

export interface InputObject<T> {
  /** For errors: `app.yaml: Deployment default/web`. */
  origin: string;
  namespace: string;
  name: string;
  object: T;
}

/** Kubernetes reads `key:` with nothing after it, which Helm charts often print, as no key at all. */
function dropNulls(value: unknown): void {
  if (Array.isArray(value)) return value.forEach(dropNulls);
  if (!isMapping(value)) return;
  for (const key in value) {
    if (value[key] === null) delete value[key];
    else dropNulls(value[key]);
  }
}

/** Empty for Kubernetes' own kinds. Other projects have a `Job` or a `Rollout` too, under a domain of their own. */
function projectOf(apiVersion: string): string {
  const [, group = ''] = /^(.*\..*)\//.exec(apiVersion) ?? [];
  return group.endsWith('.k8s.io') ? '' : group;
}

const ALL_SCHEMAS: typeof SCHEMAS = { ...SCHEMAS, ...CONTROLLER_SCHEMAS };

/** A misspelt kind would be skipped, and its pods would be missing from the price. */
const folded = (kind: string) => kind.normalize('NFKC').toLowerCase().replace(/\W/g, '');
const KINDS = new Map(Object.keys({ ...ALL_SCHEMAS, ...SUPPORTING_KINDS }).map((kind) => [folded(kind), kind]));

const asText = (value: unknown) => (typeof value === 'string' || typeof value === 'number' ? String(value) : '');

export class Input {
  /** How many objects of each kind were passed over. */
  readonly skipped = new Map<string, number>();
  /** The files of a folder that hold something other than Kubernetes objects. */
  readonly strayFiles: string[] = [];
  /** Set if the objects are those of a live cluster, so that nothing about it need be assumed. */
  recording: Recording | undefined;
  readonly profiles: ProfileManifest[] = [];
  #onlyProfiles = false;
  readonly #byKind = new Map<string, Map<string, InputObject<unknown>>>();
  #count = 0;

  /** With `onlyProfiles`, objects of other kinds are skipped unchecked. */
  static async read(paths: readonly string[], { onlyProfiles = false } = {}): Promise<Input> {
    const input = new Input();
    input.#onlyProfiles = onlyProfiles;
    for (const source of await sourcesAt(paths)) {
      let seen = 0;
      const place = () => ({ file: source.name, ordinal: ++seen });
      try {
        const { stray } = await readManifests(source, (document) => input.#addAll(document, '', place));
        if (stray) input.strayFiles.push(source.name);
      } catch (error) {
        // The stack runs out on JSON that is nested thousands deep.
        throw error instanceof RangeError ? new UserError(`${source.name}: nested too deeply`) : error;
      }
    }
    return input;
  }

  static ofCluster(objects: readonly object[], state: Pick<Recording, 'cordonedZones' | 'profiles'> = {}): Input {
    const input = new Input();
    input.#addAll(objects, '', () => ({ file: 'the cluster', ordinal: 0 }));
    input.recording = { ...RECORDING, takenAt: new Date().toISOString(), ...state };
    return input;
  }

  /** The time at which schedules in the configuration are evaluated. */
  get nowMs(): number {
    return this.recording ? Date.parse(this.recording.takenAt) : Date.now();
  }

  get isEmpty(): boolean {
    return this.#count + this.skipped.size + this.profiles.length === 0;
  }

  /** `T` is the type of that kind. */
  all<T>(kind: string): InputObject<T>[] {
    return [...(this.#byKind.get(kind)?.values() ?? [])] as InputObject<T>[];
  }

  get<T>(kind: string, namespace: string, name: string): InputObject<T> | undefined {
    return this.#byKind.get(kind)?.get(`${namespace}/${name}`) as InputObject<T> | undefined;
  }

  has(kind: string, namespace: string, name: string): boolean {
    return this.get(kind, namespace, name) !== undefined;
  }

  #addAll(value: unknown, impliedKind: string, place: () => { file: string; ordinal: number }): void {
    if (value === null || value === undefined) return;
    if (Array.isArray(value)) return value.forEach((item) => this.#addAll(item, impliedKind, place));
    const kind = isMapping(value) ? asText(value.kind) || impliedKind : '';
    const items = isMapping(value) ? value.items : undefined;
    // The API server leaves the kind out of the items of a PodList. A part of a long List may have none yet.
    if ((kind === '' || kind.endsWith('List')) && (Array.isArray(items) || items === null)) {
      return this.#addAll(items, kind.replace(/List$/, ''), place);
    }
    const { file, ordinal } = place();
    this.#take(value, kind, file, ordinal);
  }

  #take(value: unknown, kind: string, file: string, ordinal: number): void {
    if (!isMapping(value)) throw new UserError(`${file}: object ${ordinal} is plain text, not a Kubernetes object`);
    if (kind === '') throw new UserError(`${file}: object ${ordinal} has no kind`);
    if (kind === 'List' && 'items' in value) throw new UserError(`${file}: the items of a List must be a list`);
    if (kind === RECORDING.kind && asText(value.apiVersion).startsWith('neap.sh/')) return this.#record(value, file);
    if (isProfileManifest(kind, asText(value.apiVersion)))
      return void this.profiles.push(manifestOf({ ...value, kind }, file, ordinal));
    const [known, project] = [KINDS.get(folded(kind)), projectOf(asText(value.apiVersion))];
    if (known === undefined || this.#onlyProfiles) this.#skip(kind);
    else if (project !== '' && project !== GROUPS[known]) this.#skip(`${kind}.${project}`);
    else if (known === kind) this.#add(kind, value, file, ordinal);
    else throw new UserError(`${file}: object ${ordinal}: the kind "${kind}" must be spelt ${known}`);
  }

  #skip(kind: string): void {
    this.skipped.set(kind, (this.skipped.get(kind) ?? 0) + 1);
  }

  #record(written: object, file: string): void {
    if (this.recording) throw new UserError(`${file}: a second snapshot; give one at a time`);
    this.recording = validate(recordingSchema, written, `${file}: ${RECORDING.kind}`);
  }

  #add(kind: string, written: Record<string, unknown>, file: string, ordinal: number): void {
    if (++this.#count > MAX_OBJECTS) {
      throw new UserError(`${file}: too large; the input may hold ${MAX_OBJECTS.toLocaleString('en')} objects at most`);
    }
    const metadata = isMapping(written.metadata) ? written.metadata : {};
    const generated = asText(metadata.generateName) && `${asText(metadata.generateName)}${this.#count}`;
    const name = asText(metadata.name) || generated;
    if (!name) throw new UserError(`${file}: object ${ordinal}, a ${kind}: metadata.name is missing`);
    const given = asText(metadata.namespace);
    const origin = `${file}: ${kind} ${given && `${given}/`}${name}`;
    const namespace = given || 'default';

    dropNulls(written);
    const object = validate(ALL_SCHEMAS[kind] ?? ANY_OBJECT, written, origin) as { metadata: V1ObjectMeta };
    Object.assign(object.metadata, { name, namespace });
    // Of two objects with the same name the later one wins, as it would after `kubectl apply`.
    const ofKind = this.#byKind.get(kind) ?? new Map<string, InputObject<unknown>>();
    this.#byKind.set(kind, ofKind.set(`${namespace}/${name}`, { origin, namespace, name, object }));
  }
}

/** The schemas leave rare fields unchecked. An error that such a field causes is reported with the object's name. */
export function blaming<T>({ origin }: InputObject<unknown>, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UserError(`${origin}: is malformed: ${messageOf(error)}`);
  }
}
