/** The input of an import: Kubernetes objects, or else Helm values. */
import { MIB } from '../../model/kubernetes/quantity.ts';
import { UserError } from '../../model/text/errors.ts';
import { readManifests, strayNote } from '../input/documents.ts';
import { type Source, sourcesAt } from '../input/sources.ts';
import { Setting } from './setting.ts';
import { isMapping } from '../../model/collections/mapping.ts';

const MAX_SETTINGS_MIB = 4;
const MAX_NODE_CHARS = 64 * 1024;
/** With the Nodes of the largest cluster. */
const MAX_INPUT_MIB = 320;

/** By kind, the API group. Other projects have a `NodePool` too. */
const GROUPS = new Map(
  Object.entries({
    NodePool: 'karpenter.sh',
    NodeOverlay: 'karpenter.sh',
    EC2NodeClass: 'karpenter.k8s.aws',
    AKSNodeClass: 'karpenter.azure.com',
    NodeClass: 'eks.amazonaws.com',
    MachineDeployment: 'cluster.x-k8s.io',
    MachineSet: 'cluster.x-k8s.io',
    MachinePool: 'cluster.x-k8s.io',
    Node: 'v1',
    ConfigMap: 'v1',
    Deployment: 'apps',
  }),
);

type Mapping = Record<string, unknown>;

/** Merges two values files, as Helm does. */
const overlaid = (under: unknown, over: unknown): unknown =>
  isMapping(under) && isMapping(over)
    ? {
        ...under,
        ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, overlaid(under[key], value)])),
      }
    : over;

export class Objects {
  /** The documents that are not Kubernetes objects, laid over each other. */
  values: unknown;
  readonly #objects = new Map<string, Setting>();
  readonly #skippedKinds = new Set<string>();
  readonly #strays = new Set<Source>();
  #chars = 0;

  static async read(paths: readonly string[]): Promise<Objects> {
    const objects = new Objects();
    for (const source of await sourcesAt(paths, MAX_INPUT_MIB)) {
      const take = (document: unknown) => objects.#add(document, source);
      const { stray } = await readManifests({ ...source, text: objects.#counted(source) }, take, take);
      if (stray) objects.#strays.add(source);
    }
    if (objects.#chars > MAX_SETTINGS_MIB * MIB + objects.ofKind('Node').length * MAX_NODE_CHARS)
      throw new UserError(`too large; without its Nodes, the input may be ${MAX_SETTINGS_MIB} MiB at most`);
    const named = objects.#strays.values().find(({ found }) => !found);
    if (named && objects.hasObjects)
      throw new UserError(`${named.name}: the input mixes Kubernetes objects with a document that has no kind`);
    return objects;
  }

  get hasObjects(): boolean {
    return this.#objects.size + this.#skippedKinds.size > 0;
  }

  ofKind(kind: string): Setting[] {
    return [...this.#objects.values()].filter((object) => object.at('kind').text === kind);
  }

  /** About what was passed over. `used` are the objects that the import has read. */
  notes(used: readonly Setting[]): string[] {
    const read = new Set(used);
    const unused = [...this.#objects.values()].filter((each) => !read.has(each)).map((each) => each.at('kind').text);
    const kinds = [...new Set([...this.#skippedKinds, ...unused])];
    return [
      ...(kinds.length > 0 ? [`Kinds that were skipped: ${kinds.join(', ')}.`] : []),
      ...(this.#strays.size > 0 ? [strayNote([...this.#strays].map(({ name }) => name))] : []),
    ];
  }

  async *#counted({ text }: Source): Source['text'] {
    for await (const chunk of text) {
      this.#chars += chunk.length;
      yield chunk;
    }
  }

  #add(document: unknown, source: Source): void {
    if (document === null || document === undefined) return;
    if (Array.isArray(document)) return document.forEach((item) => this.#add(item, source));
    if (!isMapping(document)) {
      if (source.found) return;
      throw new UserError(`${source.name}: holds plain text, not Kubernetes objects or Helm values`);
    }
    if (Array.isArray(document.items)) return this.#add(document.items, source);
    if (document.kind !== undefined && (!source.found || (document.metadata ?? document.apiVersion)))
      return this.#addObject(document, source);
    this.values = overlaid(this.values, document);
    this.#strays.add(source);
  }

  #addObject(document: Mapping, source: Source): void {
    const object = new Setting(document, '');
    const [kind, name] = [object.at('kind').text, object.at('metadata', 'name').text];
    const [group] = object.at('apiVersion').text.split('/');
    if (!kind) throw new UserError(`${source.name}: an object has no kind`);
    if (!GROUPS.has(kind)) return void this.#skippedKinds.add(kind);
    if (group && group !== GROUPS.get(kind)) return void this.#skippedKinds.add(`${kind}.${group}`);
    if (!name) throw new UserError(`${source.name}: a ${kind} has no metadata.name`);
    const setting = new Setting(document, `${kind} ${name}`);
    for (const key of ['apiVersion', 'kind', 'metadata', 'status']) setting.at(key).settle();
    // Of two objects with the same name the later one wins, as it would after `kubectl apply`.
    this.#objects.set(`${kind} ${name}`, setting);
  }
}
