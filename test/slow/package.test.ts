// Installs from the npm registry that this machine is set up for.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { deployment } from '../../lab/workloads.ts';
import { startWorld } from '../support/world.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'neap-package-'));
const source = join(folder, 'source');
const run = (cwd, program, args, env = process.env) => promisify(execFile)(program, args, { cwd, env });

beforeAll(async () => {
  cpSync(ROOT, source, {
    recursive: true,
    filter: (path) => !/\/(node_modules|dist|\.git|\.tools|\.cache)$/.test(path),
  });
  const git = (...args) => run(source, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args]);
  await git('init');
  await git('add', '.');
  await git('commit', '--message', 'All');
  mkdirSync(join(folder, 'only-node'));
  symlinkSync(process.execPath, join(folder, 'only-node', 'node'));
});
afterAll(() => rmSync(folder, { recursive: true }), 120_000);

const SOURCES = {
  async 'npm pack'() {
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    const { stdout } = await run(source, 'npm', ['pack', '--silent', '--pack-destination', folder]);
    return join(folder, stdout.trim().split('\n').at(-1));
  },
  'a git URL': () => `git+file://${source}`,
};

describe.each(Object.keys(SOURCES))('installed from %s', (name) => {
  const prefix = join(folder, name.replaceAll(' ', '-'));
  const neap = (args, env?) => run(prefix, join(prefix, 'node_modules/.bin/neap'), args, env);

  beforeAll(async () => {
    mkdirSync(prefix);
    writeFileSync(join(prefix, 'package.json'), '{}');
    await run(prefix, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', await SOURCES[name]()]);
  }, 900_000);

  test('it has the workflow bundle and the chart, and plans', async () => {
    for (const path of ['dist/workflows/bundle.js', 'charts/neap/Chart.yaml'])
      expect(existsSync(join(prefix, 'node_modules/neap', path))).toBe(true);
    writeFileSync(join(prefix, 'web.json'), JSON.stringify(deployment('web', { cpu: 1, replicas: 3 })));
    expect((await neap(['plan', '-f', 'web.json'])).stdout).toMatch(/new nodes? for 3 pods/);
  });

  test('it runs, and says how to install a Temporal that it lacks', async () => {
    const world = await startWorld({ program: join(prefix, 'node_modules/.bin/neap') });
    try {
      const bare = { PATH: join(folder, 'only-node'), TEMPORAL_ADDRESS: undefined };
      expect(await world.neap.command(['run', '-c', world.neap.configPath], bare)).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/^neap: the program "temporal" is not on PATH; .*temporalio-cli.*\n$/),
      });
      await world.start('run');
      await world.deploy(deployment('web', { cpu: 1 }));
    } finally {
      await world.stop();
    }
  });

  test('it shows the demo, or says how to install what that needs', async () => {
    await expect(neap(['demo', '--once'], { PATH: join(folder, 'only-node') })).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^neap: the program "\w+" is not on PATH; .*kubernetes-server.*\n$/),
    });
    expect((await neap(['demo', '--once'])).stdout).toContain('All of that was checked.');
  }, 400_000);
});
