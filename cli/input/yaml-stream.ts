/** Parses YAML of any length, by cutting it between documents and between the items of a List. */
import { YAMLException } from 'js-yaml-4';
import { UserError } from '../../model/text/errors.ts';
import { loadDocuments, problemOf } from '../../model/text/yaml.ts';
import { YAML_SCHEMAS } from '../../model/text/yaml-schemas.ts';

const PIECE_CHARS = 4_000_000;
/** The API server takes no object above 3 MiB. */
const MAX_OBJECT_CHARS = 64_000_000;
const schema = YAML_SCHEMAS.kubectl;

const linesIn = (text: string) => text.split('\n').length - 1;

function parse(name: string, text: string, linesBefore: number): unknown[] {
  try {
    // Helm charts do repeat keys, and the last one counts. A second `kind`, though, means that a `---` is missing.
    const documents = loadDocuments(text, { schema, json: true, mergesInOrder: true });
    if ((text.match(/^kind:/gm)?.length ?? 0) > documents.filter(Boolean).length) loadDocuments(text, { schema });
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const place = error.mark ? ` line ${linesBefore + error.mark.line + 1}, column ${error.mark.column + 1}:` : '';
    throw new UserError(`${name}:${place} ${problemOf(error)}`);
  }
}

/** The last place where `text` can be cut, and the opening of the List that the rest then needs. */
function lastCut(text: string): { at: number; opening: string } | undefined {
  const marker = [...text.matchAll(/\n---\s/g)].at(-1);
  if (marker) return { at: marker.index + 1, opening: '' };
  const list = /^items:\s*\n( *)-\s/m.exec(text);
  if (!list) return undefined;
  const dash = `\n${list[1]}- `;
  const [first, last] = [text.indexOf(dash, list.index), text.lastIndexOf(dash)];
  return last > first ? { at: last + 1, opening: text.slice(0, first + 1) } : undefined;
}

export async function readYaml(
  name: string,
  chunks: Iterable<string> | AsyncIterable<string>,
  take: (document: unknown) => void,
): Promise<void> {
  let [text, linesBefore, cutAfter] = ['', 0, PIECE_CHARS];
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length < cutAfter) continue;
    const cut = lastCut(text);
    if (cut) {
      const piece = text.slice(0, cut.at);
      // Parsed strings are views of the text. Without the copy, those that are kept would keep all of it alive.
      for (const document of structuredClone(parse(name, piece, linesBefore))) take(document);
      linesBefore += linesIn(piece) - linesIn(cut.opening);
      text = cut.opening + text.slice(cut.at);
    } else if (text.length > MAX_OBJECT_CHARS) {
      throw new UserError(`${name}: line ${linesBefore + 1}: too large; one object may be 64 MB at most`);
    }
    cutAfter = text.length + PIECE_CHARS;
  }
  for (const document of parse(name, text, linesBefore)) take(document);
}
