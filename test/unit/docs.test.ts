import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { configSchema } from '../../model/config/config.ts';
import { parseDocument } from '../../model/config/document.ts';
import { check } from '../../model/config/validation.ts';

const read = (path) => readFileSync(path, 'utf8');
const PAGES = globSync(['*.md', 'docs/**/*.md']);
const SOURCE = globSync('{model,planner,workflows,activities,workers,cli}/**/*.ts').map(read).join('\n');
const found = (text, pattern) => [...new Set(text.matchAll(pattern).map(([, name]) => name))];

const anchorsOf = (page) =>
  found(read(page), /^#+ (.*)$/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file and a heading that exist', () => {
  const broken = PAGES.flatMap((page) =>
    found(read(page), /\]\((?!https?:)([^)]+)\)/g)
      .filter((link) => {
        const [path, anchor] = link.split('#');
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  expect(PAGES.filter((page) => page !== 'README.md' && !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the manual names the metrics that exist, and no others', () => {
  const manual = PAGES.map(read).join('\n');
  expect(found(manual, /`(neap_\w+)/g).sort()).toEqual(found(SOURCE, /'(neap_\w+)'/g).sort());
});

test('the manual names every flag', () => {
  const manual = PAGES.map(read).join('\n');
  const commands = globSync('cli/commands/*.ts').map(read).join('\n');
  const flags = found(commands, /ption\(\s*'((?:-\w, )?--[\w-]+)/g).map((names) => names.replace(', ', '|'));
  expect(flags.length).toBeGreaterThan(50);
  expect(flags.filter((names) => !new RegExp(`[ \`](${names})(?![\\w-])`).test(manual))).toEqual([]);
});

test('every example of a configuration is valid', () => {
  const keys = Object.keys(configSchema.in.shape);
  const examples = PAGES.flatMap((page) =>
    found(read(page), /^```yaml\n(.*?)^```/gms)
      .filter((text) => keys.includes(/^\w+/.exec(text)?.[0]))
      .map((text) => ({ page, text })),
  );
  const mistakes = examples.flatMap(({ page, text }) => {
    const { problems } = check(configSchema, parseDocument(text, page));
    return problems.map(({ path, message }) => `${page}: ${path.join('.')} ${message}`);
  });
  expect(examples.length).toBeGreaterThan(20);
  expect(mistakes).toEqual([]);
});
