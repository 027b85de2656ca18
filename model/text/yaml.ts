/**
 * Reads and writes YAML. `cli/input/yaml-stream.ts` cuts a large dump of a cluster into parts before it comes here.
 *
 * js-yaml 4 does the reading. Like kubectl and Helm, and unlike js-yaml 5, it does not mind how the lines inside
 * brackets or quotes are indented.
 */
import { dump } from 'js-yaml';
import { loadAll, type LoadOptions, type Mark, type State, YAMLException } from 'js-yaml-4';
import { messageOf } from './errors.ts';
import { YAML_SCHEMAS } from './yaml-schemas.ts';

const MAX_ALIASED_VALUES = 1_000_000;
const MERGE_TAG = 'tag:yaml.org,2002:merge';

type Listener = (event: string, state: State) => void;

/** How many values `value` holds once its aliases are written out. Infinite if it holds itself. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (!sizes.has(value)) {
    sizes.set(value, Infinity);
    sizes.set(
      value,
      Object.values(value).reduce((sum: number, child) => sum + expandedSize(child, sizes), 1),
    );
  }
  return sizes.get(value)!;
}

/** A few lines of aliases that refer to each other can stand for billions of values, and whatever walks them hangs. */
function checkAliases(text: string, parsed: unknown): void {
  if (text.includes('&') && expandedSize(parsed, new Map()) > text.length + MAX_ALIASED_VALUES)
    throw new YAMLException(`its aliases expand to more than ${MAX_ALIASED_VALUES.toLocaleString('en')} values`);
}

/** An unrendered `{{ value }}` is a mapping whose key is a mapping, and js-yaml would turn that key into text. */
function refuseMappingAsKey(event: string, { kind, result, line, position, lineStart }: State): void {
  if (event !== 'close' || kind !== 'mapping' || !Object.hasOwn((result as object | null) ?? {}, '[object Object]'))
    return;
  throw new YAMLException('a mapping as a key; a value that starts with {{ needs quotes, or rendering', {
    line,
    column: position - lineStart,
  } as Mark);
}

/**
 * In kubectl and Helm, what `<<` brings overrides the keys before it. In YAML a mapping's own keys always win, and
 * js-yaml has no setting for that, so each such mapping's entries are assigned again in their order.
 */
function mergingInOrder(): Listener {
  const open: { node: unknown; isKey: boolean; isMerge: boolean }[][] = [];
  const colon = /[ \t]*:/y;
  return (event, state) => {
    if (event === 'open') return void open.push([]);
    const [children, node] = [open.pop()!, state.result as object];
    colon.lastIndex = state.position;
    open.at(-1)?.push({ node, isKey: colon.test(state.input), isMerge: 'tag' in state && state.tag === MERGE_TAG });
    if (state.kind !== 'mapping' || children.findLastIndex(({ isMerge }) => isMerge) < 1) return;
    for (let index = 0; index < children.length - 1; index++) {
      const key = children[index]!;
      if (!key.isKey) continue;
      const value = children[++index]!.node;
      Object.assign(node, ...(key.isMerge ? [value].flat().reverse() : [{ [String(key.node)]: value }]));
    }
  };
}

interface Options extends Pick<LoadOptions, 'schema' | 'json'> {
  mergesInOrder?: boolean;
}

export function loadDocuments(text: string, { mergesInOrder = false, ...options }: Options): unknown[] {
  const listeners: Listener[] = text.includes('{{') ? [refuseMappingAsKey] : [];
  if (mergesInOrder && /<< *:/.test(text)) listeners.push(mergingInOrder());
  const tellAll: Listener = (event, state) => listeners.forEach((each) => each(event, state));
  const listener = listeners.length > 0 ? tellAll : undefined;
  const all = { ...options, listener, maxTotalMergeKeys: MAX_ALIASED_VALUES };
  const documents = loadAll(text, null, all);
  checkAliases(text, documents);
  return documents;
}

/** One document, or undefined if there is none. The message of an error quotes the text, so show `describeYamlError`. */
export function parseYaml(text: string, { mergeKeys = true, asHelm = false } = {}): unknown {
  const version = asHelm || /^%YAML +1\.1\b/m.test(text) ? 'kubectl' : mergeKeys ? 'merging' : 'plain';
  const documents = loadDocuments(text, { schema: YAML_SCHEMAS[version], mergesInOrder: asHelm });
  if (documents.length > 1) throw new YAMLException('holds several YAML documents; give one, with no --- after it');
  return documents[0];
}

/** For those of js-yaml's messages that mislead, or that quote a part of the document. */
const REWORDED: [message: RegExp, plainer: string][] = [
  [/^duplicated mapping key/, 'a key is duplicated; map keys must be unique'],
  [
    /^end of the stream or/,
    'a line that is no `key: value`, such as stray text or a key with no space after its colon',
  ],
  [/^bad indentation/, 'bad indentation, a stray character, or a value that needs quotes'],
  [/^unexpected end of the .* within/, 'an unclosed quote or bracket, still open'],
  [/^missed comma/, 'a missing comma, an unclosed bracket, or a value that needs quotes'],
  [/alias "/, 'an alias with no anchor before it; a value that starts with * needs quotes'],
  [/\btag\b/, 'a tag that cannot be used; a value that starts with ! needs quotes'],
];

export const problemOf = ({ reason }: YAMLException): string =>
  REWORDED.find(([message]) => message.test(reason))?.[1] ?? reason;

/** The problem and its position. It quotes nothing of the document, which may hold a secret there. */
export function describeYamlError(error: unknown): string {
  if (!(error instanceof YAMLException)) return messageOf(error);
  const [problem, { mark }] = [problemOf(error), error];
  return mark ? `${problem} at line ${mark.line + 1}, column ${mark.column + 1}` : problem;
}

/** Strings such as `yes` are quoted, so that YAML 1.1 and 1.2 both read them as text. */
export const formatYaml = (document: unknown): string =>
  dump(document, { noRefs: true, quoteStyle: 'double', lineWidth: -1 });
