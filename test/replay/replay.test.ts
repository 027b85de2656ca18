import { execFile } from 'node:child_process';
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { NODE_PHASES } from '../../model/kubernetes/node.ts';
import { RECORDED, recordedIn, stepsOf } from './recording.ts';

const recorded = recordedIn(RECORDED);

async function replayed(...bundle) {
  const { stdout } = await promisify(execFile)(process.execPath, ['test/replay/main.ts', 'replay', ...bundle]);
  return stdout.match(/^\{"workflowId.*/gm).map((line) => JSON.parse(line));
}

test('every recorded history replays on this code', async () => {
  const results = await replayed();
  expect([results.length, results.filter(({ error }) => error)]).toEqual([recorded.length, []]);
});

test('a workflow that loses a step does not replay', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'neap-replay-'));
  const bundle = readFileSync('dist/workflows/bundle.js', 'utf8').replace('.removeNode(', '.isNodeReady(');
  writeFileSync(join(folder, 'bundle.js'), bundle);
  const results = await replayed(join(folder, 'bundle.js')).finally(() => rmSync(folder, { recursive: true }));
  expect(results).toContainEqual({
    workflowId: expect.stringMatching(/^node/),
    error: expect.stringMatching(/determinis/i),
  });
});

test('there are histories of every workflow, and of a node in every phase', () => {
  const steps = recorded.flatMap(({ history }) => [...stepsOf(history)]);
  const types = readFileSync('workflows/index.ts', 'utf8').match(/(?<=export \{ )\w+/g);
  expect(steps).toEqual(
    expect.arrayContaining([
      ...types.map((type) => `${type} workflowExecutionStarted ${type}`),
      ...['fleet', 'node', 'pool'].map((type) => `${type} workflowExecutionStarted continued`),
      ...NODE_PHASES.map((phase) => `node upsertWorkflowSearchAttributes ${phase}`),
    ]),
  );
});

test('there is a history of every patch', () => {
  const source = globSync('workflows/**/*.ts')
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
  const idOf = (constant) => new RegExp(`const ${constant} = '(.+)'`).exec(source)[1];
  const patches = source.matchAll(/\bpatched\((?:'(.+?)'|(\w+))\)/g).map(([, id, constant]) => id ?? idOf(constant));
  const markers = recorded.flatMap(({ history }) =>
    [...stepsOf(history)].filter((step) => /markerRecorded/.test(step)),
  );
  expect(new Set(markers.map((step) => step.split(' ')[2]))).toEqual(new Set(patches));
});

test("the workflows load no library but Temporal's, since every running workflow has its own copy of each", () => {
  const modules = readFileSync('dist/workflows/bundle.js', 'utf8').matchAll(/^\/\*+\/ "[./]*node_modules\/([^/]+)/gm);
  expect(new Set(modules.map(([, name]) => name))).toEqual(new Set(['@temporalio', 'long', 'ms', 'nexus-rpc']));
});
