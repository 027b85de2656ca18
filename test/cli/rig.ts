import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';

export const NEAP = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), 'neap-plan-'));
afterAll(() => rmSync(folder, { recursive: true }));

const textOf = (content) => (typeof content === 'string' ? content : JSON.stringify(content));

/** Gives the name back: commands run in `folder`. */
export function file(name, content) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), textOf(content));
  return name;
}

export const neap = (args, input = '', env = {}) =>
  spawnSync(process.execPath, [NEAP, ...args], {
    cwd: folder,
    env: { ...process.env, KUBECONFIG: '/dev/null', ...env },
    input: textOf(input),
    encoding: 'utf8',
    maxBuffer: Infinity,
  });

export const neapPlan = (args, input = '') => neap(['plan', ...args], input);

export const type = (name, cpu, price, more = {}) => ({
  name,
  arch: 'amd64',
  allocatable: { cpu, memory: `${cpu * 4}Gi`, pods: 110 },
  offerings: ['a', 'b'].map((zone) => ({ zone, capacityType: 'on-demand', price })),
  ...more,
});

export const CATALOG = file('catalog.json', { instanceTypes: [type('small', 2, 1), type('large', 8, 3)] });

export const list = (...items) => ({ apiVersion: 'v1', kind: 'List', items });

/** The plan for `input`, which is text or objects. It must succeed. */
export function planned(input, ...args) {
  const { status, stdout, stderr } = neapPlan(['-f', '-', '--catalog', CATALOG, '-o', 'json', ...args], input);
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

export const podsIn = ({ nodes }) => nodes.flatMap(({ pods }) => pods).sort();
export const typesIn = ({ nodes }) => nodes.map(({ instanceType }) => instanceType).sort();

export const asking = (cpu, more = {}) => ({
  containers: [{ name: 'main', resources: { requests: { cpu } } }],
  ...more,
});

export const object = (kind, name, body = {}, metadata = {}) => ({ kind, metadata: { name, ...metadata }, ...body });

export const workload = (kind, name, spec = {}, podSpec = asking(1), metadata = {}) =>
  object(kind, name, { spec: { template: { metadata: { labels: { app: name } }, spec: podSpec }, ...spec } }, metadata);

export const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });
