import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';
import { noImportCycle } from './scripts/no-import-cycle.js';

const FOLDERS = ['model', 'planner', 'workflows', 'activities', 'workers', 'cli', 'lab', 'test'];
const into = (folder) => `^(\\.\\./)+${folder}/`;
const NO_IO = { regex: '^node:(?!crypto$)', message: 'This folder does no I/O.' };

/** Lets `files` import the `allowed` folders of ours and no others. */
function imports(files, allowed, ...more) {
  const message = `This code may import only: ${allowed.join(', ')}.`;
  const closed = FOLDERS.filter((folder) => !allowed.includes(folder)).map(into);
  const patterns = [...closed.map((regex) => ({ regex, message })), ...more];
  const dynamic = patterns.map(({ regex }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2f')}/]`,
    message,
  }));
  return {
    files: [files],
    rules: { 'no-restricted-imports': ['error', { patterns }], 'no-restricted-syntax': ['error', ...dynamic] },
  };
}

const PRODUCT = ['model', 'planner', 'workflows', 'activities', 'workers'];

export default defineConfig(
  { ignores: ['.tools', '.parts', '.cache', '.neap', 'dist'] },
  js.configs.recommended,
  { files: ['**/*.js'], languageOptions: { globals: { process: 'readonly', URL: 'readonly' } } },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      complexity: ['error', { max: 20, variant: 'modified' }],
      'max-depth': ['error', 4],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['**/*.ts'],
    plugins: { neap: { rules: { 'no-import-cycle': noImportCycle } } },
    rules: { 'neap/no-import-cycle': 'error' },
  },
  imports('model/**', ['model'], NO_IO),
  imports('planner/**', ['model', 'planner'], NO_IO),
  imports('workflows/**', ['model', 'workflows', 'activities'], {
    regex: into('activities'),
    allowTypeImports: true,
    message: 'Workflows may import only the types of activities.',
  }),
  imports('activities/**', ['model', 'activities']),
  imports('workers/**', PRODUCT),
  imports('cli/**', [...PRODUCT, 'cli']),
  imports('cli/demo.ts', [...PRODUCT, 'cli', 'lab']),
  imports('lab/**', ['model', 'lab', 'activities'], {
    regex: `${into('activities')}(?!kubernetes/api/(client|watch)\\.ts$)`,
    message: 'Of the activities, the lab may import only the Kubernetes client and watch.',
  }),
);
