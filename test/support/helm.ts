import { execFile } from 'node:child_process';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { loadAll } from 'js-yaml';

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

/** Renders the chart, and returns a function that finds an object by its kind and name. */
export async function rendered(values, ...args) {
  const objects = loadAll(await helm(['template', 'neap', CHART, ...args], { values }));
  return (kind, name) => objects.find((it) => it?.kind === kind && it.metadata.name === name);
}

export const LEAST = { image: IMAGE, config: { cluster: 'test' } };

/** The options that the chart gives Node.js in a role's pods, as an environment. */
export async function nodeOptionsOf(role) {
  const [{ env }] = (await rendered(LEAST))('Deployment', `neap-${role}`).spec.template.spec.containers;
  return { NODE_OPTIONS: env.find(({ name }) => name === 'NODE_OPTIONS').value };
}
