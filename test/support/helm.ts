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

/** The variables that decide how much memory a role's process takes, as the chart sets them. */
export async function memorySettingsOf(role) {
  const [{ env }] = (await rendered(LEAST))('Deployment', `neap-${role}`).spec.template.spec.containers;
  const settings = env.filter(({ name }) => /^(NODE|MALLOC)_/.test(name)).map(({ name, value }) => [name, value]);
  return { NODE_COMPILE_CACHE: undefined, ...Object.fromEntries(settings) };
}
