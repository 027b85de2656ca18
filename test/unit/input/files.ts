import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from '@jest/globals';
import { Input } from '../../../cli/input/input.ts';
import { settingsOf } from '../../../cli/input/settings.ts';
import { planFor } from '../../../cli/plan/assessment.ts';

const root = mkdtempSync(join(tmpdir(), 'neap-input-'));
afterAll(() => rmSync(root, { recursive: true }));

/** A new folder with these files. Objects are written as JSON. */
export function folderOf(files: Record<string, unknown>): string {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isText = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), isText ? content : JSON.stringify(content));
  }
  return folder;
}

export const fileOf = (content: unknown): string => join(folderOf({ 'input.yaml': content }), 'input.yaml');

export async function planOf(path: string, given = {}, consolidate = false) {
  const { report } = await planFor(await Input.read([path]), settingsOf(given), consolidate);
  return { ...report, pods: report.nodes.flatMap(({ pods }) => pods.map((pod) => pod.replace('default/', ''))).sort() };
}

export const template = (spec = {}) => ({
  spec: { containers: [{ name: 'main', resources: { requests: { cpu: '500m' } } }], ...spec },
});

export const object = (kind: string, name: string, spec: object = {}, metadata = {}) => ({
  kind,
  metadata: { name, ...metadata },
  spec,
});
