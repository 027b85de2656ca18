import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { load } from 'js-yaml';
import { getOrCreate } from '../../../model/collections/get-or-create.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';

/** When version 1 was written, by its own clock. */
export const WRITTEN_MS = Date.parse('2026-12-01T12:00:00Z');

/** The readers of one folder of `test/stored/`. */
export function storedFiles(version) {
  const pathOf = (file) => fileURLToPath(new URL(`../../stored/${version}/${file}`, import.meta.url));
  const textOf = (file) => readFileSync(pathOf(file), 'utf8');
  const [documents, configs] = [new Map(), new Map()];
  const read = (file) => getOrCreate(documents, file, () => load(textOf(file)));
  const named = (file, name) => read(file).find(({ metadata }) => metadata.name === name);
  const configOf = (name) =>
    getOrCreate(configs, name, () => forLiveCluster(parseConfig(textOf(`config/${name}.yaml`), name), name));
  return { pathOf, textOf, read, named, configOf };
}

export const { pathOf, textOf, read, named, configOf } = storedFiles('v1');
