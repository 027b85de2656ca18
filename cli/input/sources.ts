/** Turns the paths on the command line into text, a chunk at a time. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { text } from 'node:stream/consumers';
import { getSystemErrorMessage } from 'node:util';
import { decoderFor } from '../../model/text/decoder.ts';
import { UserError } from '../../model/text/errors.ts';
import { MIB } from '../../model/kubernetes/quantity.ts';

/** 150,000 pods, the most that Kubernetes supports, come to about 2 GiB as `kubectl get -o json` prints them. */
const MAX_INPUT_MIB = 8192;
const STANDARD_INPUT = '-';

export interface Source {
  /** For errors. */
  name: string;
  /** It was found in a folder, so nobody said that it holds Kubernetes objects. */
  found: boolean;
  text: AsyncGenerator<string, void>;
}

function unreadable(name: string, error: unknown): unknown {
  const { errno } = error as NodeJS.ErrnoException;
  return errno === undefined ? error : new UserError(`${name}: cannot be read: ${getSystemErrorMessage(errno)}`);
}

/** Counts bytes, and throws once they pass `maxMiB`. */
function byteCounter(what: string, maxMiB: number) {
  const max = maxMiB >= 1024 ? `${maxMiB / 1024} GiB` : `${maxMiB} MiB`;
  let total = 0;
  return (name: string, bytes: number): void => {
    total += bytes;
    if (total > maxMiB * MIB) throw new UserError(`${name}: too large; ${what} may be ${max} at most`);
  };
}

async function* decoded(path: string, name: string, count: ReturnType<typeof byteCounter>): Source['text'] {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  const stream = path === STANDARD_INPUT ? process.stdin : createReadStream(path, { highWaterMark: MIB });
  try {
    for await (const bytes of stream as AsyncIterable<Buffer>) {
      count(name, bytes.length);
      decoder ??= decoderFor(bytes);
      yield decoder.decode(bytes, { stream: true });
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  if (decoder) yield decoder.decode();
}

const nameOf = (path: string) => (path === STANDARD_INPUT ? 'standard input' : path);

async function manifestsIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder, { recursive: true })).filter(
    (name) => /\.(ya?ml|json)$/i.test(name) && !name.split(sep).some((step) => step.startsWith('.')),
  );
  if (names.length === 0) throw new UserError(`${folder}: holds no .yaml, .yml or .json file`);
  return names.sort().map((name) => join(folder, name));
}

async function filesAt(path: string): Promise<{ path: string; bytes: number }[]> {
  if (path === STANDARD_INPUT) return [{ path, bytes: 0 }];
  try {
    const paths = (await stat(path)).isDirectory() ? await manifestsIn(path) : [path];
    const found = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })));
    return found.filter(({ stats }) => !stats.isDirectory()).map(({ path, stats }) => ({ path, bytes: stats.size }));
  } catch (error) {
    throw unreadable((error as NodeJS.ErrnoException).path ?? path, error);
  }
}

/** Files that are too large are refused before any is read. A pipe has no size, so it is counted as it comes. */
export async function sourcesAt(paths: readonly string[], maxMiB = MAX_INPUT_MIB): Promise<Source[]> {
  const files = (await Promise.all([...new Set(paths)].map(filesAt))).flat();
  const [countStated, read] = [byteCounter('the input', maxMiB), byteCounter('the input', maxMiB)];
  for (const { path, bytes } of files) countStated(path, bytes);
  return files.map(({ path }) => ({
    name: nameOf(path),
    found: !paths.includes(path),
    text: decoded(path, nameOf(path), read),
  }));
}

/** The whole of one small file. */
export const textAt = (path: string, what: string, maxMiB: number): Promise<string> =>
  text(decoded(path, nameOf(path), byteCounter(what, maxMiB)));
