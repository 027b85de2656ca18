// The files of the image, outside a container and away from the checkout's node_modules.
import { execFile } from 'node:child_process';
import { globSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { HOST_ARCH } from '../../lab/real-kubelets/image.ts';
import { deployment } from '../../lab/workloads.ts';
import { CLOUDS } from '../../model/clouds/names.ts';
import { EXTERNAL } from '../../scripts/external-packages.js';
import { startWorld } from '../support/world.ts';

const SCRIPT = fileURLToPath(new URL('../../scripts/image-files.js', import.meta.url));
/** `e_machine` in an ELF header. */
const MACHINES = { amd64: 62, arm64: 183 };

const folder = mkdtempSync(join(tmpdir(), 'neap-image-files-'));
const own = join(folder, HOST_ARCH);
const node = (args, cwd?) => promisify(execFile)(process.execPath, args, { cwd });

beforeAll(() => Promise.all(Object.keys(MACHINES).map((arch) => node([SCRIPT, join(folder, arch), arch]))));
afterAll(() => rmSync(folder, { recursive: true }), 120_000);

test.each(Object.entries(MACHINES))('the only native code for %s is for that architecture', (arch, machine) => {
  const binaries = globSync('**/*.node', { cwd: join(folder, arch) });
  expect(binaries.map((path) => readFileSync(join(folder, arch, path)).readUInt16LE(18))).toEqual([machine]);
});

test('another architecture is refused', async () => {
  await expect(node([SCRIPT, join(folder, 's390x'), 's390x'])).rejects.toMatchObject({
    stderr: 'The image is built for amd64 and arm64, and not for "s390x".\n',
  });
});

test('every part of the program loads, and so does every package that is not bundled', async () => {
  // The entry points start working when they are loaded.
  const parts = globSync('dist/cli/*.js', { cwd: own }).filter(
    (path) => !/\/(main|program|planner-entry|gateway)\b/.test(path),
  );
  const all = [...EXTERNAL, ...parts.map((path) => `./${path}`)];
  const script = `for (const each of ${JSON.stringify(all)}) await import(each); console.log('loaded');`;
  expect(parts.length).toBeGreaterThan(CLOUDS.length);
  expect((await node(['--input-type=module', '--eval', script], own)).stdout).toBe('loaded\n');
});

test.each(CLOUDS)('on %s, it buys a node and removes it', async (cloud) => {
  const world = await startWorld({ cloud, program: join(own, 'dist/cli/main.js') });
  try {
    const { logs } = await world.start('run');
    await world.deploy(deployment('web', { cpu: 1 }));
    await world.backToZero();
    expect(world.cloud.instances()).toHaveLength(1);
    expect(logs.filter(({ level }) => level === 'error')).toEqual([]);
  } finally {
    await world.stop();
  }
});
