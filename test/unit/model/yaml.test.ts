import { expect, test } from '@jest/globals';
import { load, YAML11_SCHEMA } from 'js-yaml';
import { toYaml } from '../../../activities/aws/boot/cloud-init.ts';
import { parseDocument } from '../../../model/config/document.ts';
import { formatYaml } from '../../../model/text/yaml.ts';

const read = (text) => parseDocument(text, 'neap.yaml');

test.each([
  ['only a comment', '# nothing', undefined],
  ['a key with no value', 'a:\nb: {c: null}', { b: {} }],
  ['a merge key', 'a: &x {b: 1}\nc: {<<: *x, d: 2}', { a: { b: 1 }, c: { b: 1, d: 2 } }],
  ['the tags of other tools', 'a: !x 1\nb: !x [1]\nc: !x {d: 1}', { a: '1', b: [1], c: { d: 1 } }],
  ['yes and dates, as text', 'a: yes\nb: 2026-01-01', { a: 'yes', b: '2026-01-01' }],
  ['a document that declares YAML 1.1', '%YAML 1.1\n---\na: yes', { a: true }],
  ['JSON that is indented with tabs', '{\n\t"a": [\n\t\t1\n\t]\n}', { a: [1] }],
  [
    'brackets that are closed under their keys, and leaves those in a script alone',
    'a: [\n  1,\n]\nb:\n  run: |\n    f() {\n      :\n    }\n  c: {\n    d:\n  }\n  e: [\n  ]',
    { a: [1], b: { run: 'f() {\n  :\n}\n', c: {}, e: [] } },
  ],
  ['a string that goes on under its key', 'a:\n  b: "c\n  d"', { a: { b: 'c d' } }],
  ['numbers as YAML 1.2 spells them', 'a: [010, 0o10, 0b1, 1_0, .5]', { a: [10, 8, '0b1', '1_0', 0.5] }],
])('a configuration may hold %s', (_name, text, expected) => {
  expect(read(text)).toStrictEqual(expected);
});

const doubling = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);

test.each([
  ['a: 1\n---\nb: 2', /several YAML documents/],
  ['a: b: hunter2', /needs quotes at line 1, column 5$/],
  ['a: *hunter2', /starts with \* needs quotes at line 1/],
  ['a: !hunter2!x y', /starts with ! needs quotes at line 1/],
  ['a: "hunter2\nb: 1', /unclosed quote .* at line 3/],
  ['a: 1\nb: {{ hunter2 }}', /starts with {{ needs quotes.* at line 2/],
  ['a: [\n  1\n]\na: 2', /must be unique at line 4, column 1$/],
  ['a: &a [*a]', /aliases expand/],
  [['a0: &a0 [x]', ...doubling].join('\n'), /aliases expand/],
])('bad YAML is refused with its cause, and is not quoted (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).not.toThrow('hunter2');
});

const TEXTS = [
  'yes',
  'on',
  'n',
  '010',
  '1e3',
  '1:30',
  '~',
  '',
  ' a',
  'a: b',
  '#',
  '*a',
  'a\n---\nb: 1\n',
  '\u2028é\x1b',
];

test.each([
  ['boot data', toYaml],
  ['an imported configuration', formatYaml],
])('in %s, text stays text for readers of YAML 1.1 and 1.2', (_name, write) => {
  const document = { values: TEXTS, keys: Object.fromEntries(TEXTS.map((text) => [text, text])) };
  expect(load(write(document), { schema: YAML11_SCHEMA })).toEqual(document);
  expect(load(write(document))).toEqual(document);
});

test('boot data keeps its exact layout, since launch templates are named by its hash', () => {
  const [shared, long] = [{ cpu: '70m' }, 'word '.repeat(30).trim()];
  expect(toYaml({ 'label+': [long], none: [], unset: undefined, maxPods: 29, a: shared, b: [shared] })).toBe(
    `label+:\n  - "${long}"\nnone: []\nmaxPods: 29\na:\n  cpu: "70m"\nb:\n  - cpu: "70m"\n`,
  );
});
