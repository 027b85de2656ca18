import { execFile } from 'node:child_process';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const CHART = fileURLToPath(new URL('../../charts/neap', import.meta.url));
export const IMAGE = { repository: 'registry.example.com/neap' };

/** With no `kubeconfig`, it has no cluster. `values` go in last. */
export async function helm(args, { values, kubeconfig = '/dev/null' } = {}) {
  const env = { PATH: process.env.PATH, HOME: tmpdir(), KUBECONFIG: kubeconfig };
  const running = promisify(execFile)('helm', [...args, '--namespace', 'neap', ...(values ? ['-f', '-'] : [])], {
    env,
  });
  running.child.stdin.end(values && JSON.stringify(values));
  return (await running).stdout;
}
