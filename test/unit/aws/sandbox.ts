/** Runs boot scripts in a temporary folder, where the programs that would reach a network or the system only take notes. */
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach } from '@jest/globals';

const REAL = ['sh', 'cat', 'mkdir', 'chmod', 'install', 'base64', 'cp', 'readlink', 'sort'];
const roots: string[] = [];

afterEach(() => roots.splice(0).forEach((root) => rmSync(root, { recursive: true })));

/** `files` exist beforehand. `stubs` gives a stand-in something to do after it has noted its call. */
export function runScript(script: string, files: Record<string, string>, stubs: Record<string, string> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'neap-boot-'));
  roots.push(root);
  const put = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  for (const [path, text] of Object.entries({ '/calls': '', '/etc/sysctl.d/.keep': '', ...files })) put(path, text);
  for (const name of ['curl', 'systemctl', 'sysctl', 'mdadm', 'mkfs.xfs', 'mount'])
    put(`/bin/${name}`, `#!/bin/sh\necho "${name} $*" >>${root}/calls\n${stubs[name] ?? ''}\n`);
  for (const name of REAL)
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(root, 'bin', name));
  mkdirSync(join(root, 'cwd'));

  const moved = script.replace(/(?<![\w./])\/(etc|sys|var|dev\/disk|dev\/md)\//g, `${root}/$1/`);
  const options = { env: { PATH: join(root, 'bin') }, cwd: join(root, 'cwd'), encoding: 'utf8' } as const;
  const { status, stdout, stderr } = spawnSync(join(root, 'bin/sh'), ['-c', moved], options);
  const read = (path: string) => readFileSync(join(root, path), 'utf8').replaceAll(root, '');
  const calls = read('/calls').split('\n').filter(Boolean);
  return { status, output: stdout + stderr, root, read, calls, strayFiles: readdirSync(options.cwd) };
}
