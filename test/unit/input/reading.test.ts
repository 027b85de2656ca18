import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { readManifests } from '../../../cli/input/documents.ts';
import { sourcesAt } from '../../../cli/input/sources.ts';
import { fileOf, folderOf, object, planOf, template } from './files.ts';

const SPELLINGS = [
  'a:\n  b: [\n    1, 2\n  ]',
  'a:\n  b: [\n  "--port",\n8080,\n]',
  'a:\n- b: {\n  c: 1, # a comment\n  d: [e,\n  f]\n  }\n  g: 1',
  'a:\n  b: "one\n  two\n\nthree \\\n  four"\n  c: 1',
  `a:\n  b: '{\n  "c": 1\n}'`,
  'a: {\n\t"b":\t1\n}',
  'a: "b"# a comment',
  'a: [yes, No, ON, off, y, N, True, yEs, "yes"]',
  'a: [0644, 08, 0o17, 0x1F, 0b11, 1_000, +1, -010, 1:30, 1e3, .5, 1., 1.2.3, 12e999]',
  'a: [~, null, nULL, 2026-01-01, 2026-01-01T10:00:00Z, =]',
  'a: &b {c: 1}\nd:\n  <<: *b\n  e: 2\n  e: 3',
  'a: &b {c: 1, 80: 1}\nd:\n  c: own\n  e:\n  80: own\n  <<: [*b, {c: 2, e: 2, f: 2, 81: 2}]\n  f: own\n  81: own',
  'a: &b {c: 1, <<: {c: 2, d: 2}, e, "d" : 3, f: c}\ng:\n- <<: {c: 0}\n  <<: *b\n- &h c: 0\n  <<: *b\n  i: <<',
  'a: !Ref b\nc: !d [1]\ne: !f {g: 1}\nh: !!str 1\ni: !!int "1"',
  'a: |\n  f() {\n  }\nb: "{{ c }}"',
];

const MANIFESTS = SPELLINGS.map(
  (text, index) => `apiVersion: example.com/v1\nkind: Case\nmetadata: {name: c${index}, labels: {a: b}}\n${text}\n`,
).join('---\n');

async function documentsIn(path: string) {
  const documents: unknown[] = [];
  await readManifests((await sourcesAt([path]))[0]!, (document) => documents.push(document));
  return documents;
}

test.each([
  ['UTF-8', Buffer.from(MANIFESTS)],
  ['UTF-16 with CRLF', Buffer.from(`\uFEFF${MANIFESTS.replaceAll('\n', '\r\n')}`, 'utf16le')],
])('YAML in %s has the values that kubectl reads in it', async (_name, bytes) => {
  const [path, kubeconfig] = [fileOf(bytes), fileOf('apiVersion: v1\nkind: Config\n')];
  const command = ['--kubeconfig', kubeconfig, 'label', '--local', '--overwrite', '-f', path, 'a=b', '-o', 'json'];
  const theirs = await documentsIn(fileOf(execFileSync('kubectl', command)));
  expect(theirs).toHaveLength(SPELLINGS.length);
  expect(await documentsIn(path)).toEqual(theirs);
});

const WEB = object('Deployment', 'web', { template: template() });

test('what a folder holds beside its manifests is skipped and named', async () => {
  const strays = {
    'Chart.yaml': 'apiVersion: v2\nname: shop\n',
    'values.yaml': 'kind: DaemonSet\nreplicas: 3\n',
    'policy.json': { Version: '2012-10-17', Statement: [] },
    'hosts.yml': '- a\n- b\n',
    'settings.json': '{\n  // a comment\n  "a": "b" "c"\n}',
  };
  const { pods, notes } = await planOf(folderOf({ ...strays, 'empty.yaml': '---\n', 'web.json': WEB }));
  expect(pods).toEqual(['web-0']);
  const named = notes.find((note) => note.includes('not a Kubernetes object'))?.match(/\w+\.(ya?ml|json)/g);
  expect(named).toEqual(Object.keys(strays).sort());
});

test.each([
  ['a manifest that cannot be parsed', 'kind: Pod\nmetadata:\n\tname: a\n', /line 3/],
  ['a template that was not rendered', 'kind: Pod\nmetadata:\n  labels: {{ .Values.labels }}\n', /line 3.*rendering/],
  ['a manifest with no kind', 'apiVersion: v1\nmetadata: {name: a}\n', /has no kind/],
])('%s refuses its folder', async (_name, text, message) => {
  await expect(planOf(folderOf({ 'a.yaml': text, 'web.json': WEB }))).rejects.toThrow(message);
});

test('a file that was named must hold Kubernetes objects', async () => {
  await expect(planOf(fileOf('replicas: 3\n'))).rejects.toThrow('has no kind');
});

test("every kind that is skipped is named, and another project's by its group", async () => {
  const kinds = Array.from({ length: 12 }, (_, index) => `Kind${index}`);
  const foreign = { ...object('Rollout', 'a'), apiVersion: 'rollouts.kruise.io/v1beta1' };
  const { notes } = await planOf(fileOf([...kinds.map((kind) => object(kind, 'a')), foreign]));
  for (const kind of [...kinds, 'Rollout.rollouts.kruise.io']) expect(notes.at(-1)).toContain(`${kind} (1)`);
});

test('nothing is bought in a zone whose nodes have just failed together, as their conditions tell', async () => {
  const ZONE = 'topology.kubernetes.io/zone';
  const podsPlacedAfter = async (minutes: number) => {
    const lastTransitionTime = new Date(Date.now() - minutes * 60_000).toISOString();
    const node = (name: string, zone: string, status: string) => ({
      ...object('Node', name, {}, { labels: { [ZONE]: zone } }),
      status: { allocatable: { cpu: 2, pods: 29 }, conditions: [{ type: 'Ready', status, lastTransitionTime }] },
    });
    const nodes = [
      node('a', 'us-east-1a', 'Unknown'),
      node('b', 'us-east-1a', 'Unknown'),
      node('c', 'us-east-1b', 'True'),
    ];
    const pod = object('Pod', 'web', template({ nodeSelector: { [ZONE]: 'us-east-1a' } }).spec);
    return (await planOf(fileOf([...nodes, pod]))).pods;
  };
  expect([await podsPlacedAfter(2), await podsPlacedAfter(120)]).toEqual([[], ['web']]);
});
