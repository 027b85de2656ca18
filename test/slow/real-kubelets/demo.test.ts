import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, jest, test } from '@jest/globals';
import { findHierarchies } from '../../../lab/real-kubelets/cgroups.ts';
import { KERNEL_SETTINGS } from '../../../lab/real-kubelets/machine-files.ts';
import { waitFor } from '../../../lab/wait.ts';
import { useContainers } from '../../support/real-kubelets.ts';
import { PROGRAM } from '../../support/world.ts';

jest.setTimeout(600_000);
beforeAll(useContainers);

const read = (path) => readFileSync(path, 'utf8');
const DEFAULT_PATHS = [
  '/var/lib/kubelet',
  '/var/lib/containerd',
  '/var/lib/cni',
  '/var/log/pods',
  '/run/containerd',
  '/run/netns',
  '/opt/containerd',
  '/etc/cni',
  '/usr/libexec/kubernetes',
];

/** What a kubelet, containerd and CNI plugins change when they are left to their defaults. */
const hostState = () => ({
  settings: [...Object.keys(KERNEL_SETTINGS), 'net/ipv4/ip_forward'].map((name) => read(`/proc/sys/${name}`)),
  mounts: read('/proc/self/mountinfo'),
  interfaces: readdirSync('/sys/class/net'),
  routes: read('/proc/net/fib_trie'),
  paths: DEFAULT_PATHS.filter((path) => existsSync(path)),
  cgroups: findHierarchies().filter(({ mountPoint, parent }) =>
    [mountPoint, parent].some((path) => existsSync(join(path, 'kubepods'))),
  ),
});

/** The names of the processes that have the lab in their environment or in their cgroup. */
const processesOf = (lab) =>
  readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      try {
        const ours = ['environ', 'cgroup'].some((file) => read(`/proc/${pid}/${file}`).includes(lab));
        return ours && !/^State:\s+Z/m.test(read(`/proc/${pid}/status`)) ? [read(`/proc/${pid}/comm`).trim()] : [];
      } catch {
        return [];
      }
    });

test.each([
  ['its end', undefined, [0, null]],
  ['Ctrl-C', 'SIGINT', [130, null]],
  ['SIGKILL', 'SIGKILL', [null, 'SIGKILL']],
])('the demo changes nothing on the host, and leaves nothing behind after %s', async (_name, signal, exit) => {
  const before = hostState();
  const TMPDIR = mkdtempSync(join(tmpdir(), 'neap-demo-'));
  const demo = spawn(process.execPath, [PROGRAM, 'demo', '--kubelets', 'real', '--once'], {
    env: { ...process.env, TMPDIR },
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
  const exited = once(demo, 'exit');
  let output = '';
  demo.stdout.on('data', (chunk) => (output += chunk));
  try {
    const started = () => output.includes('Both containers run') || demo.exitCode !== null;
    await waitFor('the containers to run', started, { timeoutMs: 400_000 });
    const [lab] = readdirSync(TMPDIR);
    const cgroups = () => findHierarchies().filter(({ parent }) => existsSync(join(parent, lab)));
    expect(processesOf(lab)).toEqual(expect.arrayContaining(['etcd', 'kubelet', 'containerd', 'httpd']));
    expect(cgroups()).toEqual(findHierarchies());
    expect(hostState()).toEqual(before);

    // To the whole group, as a terminal sends it.
    if (signal) process.kill(-demo.pid, signal);
    expect(await exited).toEqual(exit);
    if (!signal) expect(output).toMatch(/4 pods answered [\d,]+ requests, and 0 were lost[^]*All of that was checked/);
    if (signal === 'SIGKILL') await waitFor('the clean-up', () => readdirSync(TMPDIR).length === 0);

    expect({ files: readdirSync(TMPDIR), cgroups: cgroups() }).toEqual({ files: [], cgroups: [] });
    await waitFor('the last process to end', () => processesOf(lab).length === 0);
    expect(hostState()).toEqual(before);
  } finally {
    demo.kill('SIGINT');
    await exited;
    rmSync(TMPDIR, { recursive: true, force: true });
  }
});

test('the lack of root, or of a program, is named in one line', async () => {
  const demo = [PROGRAM, 'demo', '--kubelets', 'real'];
  const run = promisify(execFile);
  await expect(run('setpriv', ['--bounding-set=-sys_admin', process.execPath, ...demo])).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^neap: real kubelets need root.*\n$/),
  });
  await expect(run(process.execPath, demo, { env: { PATH: dirname(process.execPath) } })).rejects.toMatchObject({
    code: 2,
    stderr: `neap: real kubelets need the program "containerd" on PATH; Debian's containerd has it\n`,
  });
});
