/** Reads a source as JSON or as YAML. Neither is ever held whole, since a dump can be longer than a string may be. */
import { parseChunked } from '@discoveryjs/json-ext';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { someOf } from '../../model/text/wording.ts';
import type { Source } from './sources.ts';
import { readYaml } from './yaml-stream.ts';
import { isMapping } from '../../model/collections/mapping.ts';

/** Up to this length, text that is not quite JSON gets a second reading as YAML. */
const SHORT_CHARS = 16_000_000;

type Take = (document: unknown) => void;
type Chunks = Iterable<string> | AsyncIterable<string>;

/** A long List is handed over in parts while it is read, so that its items need not all be in memory. */
async function readJson(chunks: Chunks, take: Take): Promise<void> {
  let finished: unknown;
  let taken = 0;
  await parseChunked(chunks, {
    mode: 'jsonl',
    onRootValue(root: unknown) {
      take(isMapping(root) && Array.isArray(root.items) ? { ...root, items: root.items.slice(taken) } : root);
      [finished, taken] = [root, 0];
    },
    onChunk(_length, chunk, _pending, state) {
      const root: unknown = state.currentRootValue;
      if (root === finished) return;
      // The parser does not mind a file that was cut off right after a bracket.
      if (chunk === null) throw new SyntaxError('it ends before its last bracket is closed');
      if (!isMapping(root) || !Array.isArray(root.items)) return;
      // The last item is still being read, and the items of a typed list must wait for its kind.
      const items: unknown[] = root.items.slice(taken, -1);
      if (!isMapping(items[0]) || (items[0].kind ?? root.kind) === undefined) return;
      take({ ...root, items });
      root.items.fill(null, taken, (taken += items.length));
    },
  });
}

async function* joined(head: string, rest: AsyncIterable<string>) {
  yield head;
  yield* rest;
}

/** All of a short source, or the start of a long one. */
async function headOf({ text }: Source): Promise<string> {
  let head = '';
  while (head.length < SHORT_CHARS) {
    const next = await text.next();
    if (next.done) break;
    head += next.value;
  }
  return head;
}

async function readAfter(head: string, { name, text }: Source, take: Take): Promise<void> {
  if (!/^\s*[{[]/.test(head)) return readYaml(name, joined(head, text), take);

  if (head.length < SHORT_CHARS) {
    const documents: unknown[] = [];
    try {
      await readJson([head], (document) => documents.push(document));
    } catch {
      // As in kubectl. It may be YAML in flow style, and if it is not, YAML's error gives the line.
      return readYaml(name, [head], take);
    }
    return documents.forEach((document) => take(document));
  }
  await readJson(joined(head, text), take).catch((error: unknown) => {
    if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
    // The line that V8 names is a line of the chunk. The position is that in the file.
    throw new UserError(`${name}: not valid JSON: ${messageOf(error).replace(/ \(line \d+ column \d+\)/, '')}`);
  });
}

/** A chart's values may have a `kind` and its Chart.yaml has an `apiVersion`, so one such key is not enough. */
function holdsObjects(document: unknown): boolean {
  if (Array.isArray(document)) return document.some(holdsObjects);
  if (!isMapping(document)) return false;
  const keys = ['apiVersion', 'kind', 'metadata', 'spec', 'items'].filter((key) => key in document);
  return keys.length > 1 || holdsObjects(document.items);
}

/**
 * Hands each document to `take`, except what a folder holds beside its manifests, and says whether there was such. A
 * manifest that cannot be parsed is still an error, or its pods would be missing from the price.
 */
export async function readManifests(source: Source, take: Take, takeStray?: Take): Promise<{ stray: boolean }> {
  const head = await headOf(source);
  let [stray, objects] = [false, false];
  try {
    await readAfter(head, source, (document) => {
      if (source.found && !holdsObjects(document)) {
        stray ||= document !== null && document !== undefined;
        return takeStray?.(document);
      }
      objects = true;
      take(document);
    });
  } catch (error) {
    if (!source.found || objects || head.length >= SHORT_CHARS || /\bkind["']?\s*:/.test(head)) throw error;
    stray = true;
  }
  return { stray };
}

export const strayNote = (files: readonly string[]): string =>
  `Skipped what is not a Kubernetes object in ${someOf(files, 10)}.`;
