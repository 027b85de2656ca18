import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { NEAP, neap } from './rig.ts';

test('a Node that is too old gets one line', () => {
  const old = '--import=data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.11.0"})';
  expect(spawnSync(process.execPath, [old, NEAP, '--help'], { encoding: 'utf8' })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: 'neap: needs Node 24 or later, and this is 20.11.0; see https://nodejs.org\n',
  });
});

test.each([
  ['run -c none.yaml --catalog types.json', '--catalog needs --observe'],
  ['worker -c none.yaml --create-temporal-namespace 1h', 'a day or more'],
  ['migrate cancel --context other --temporal-address 127.0.0.1:1', "unknown option '--context'"],
  ['status --temporal-ui localhost:8233', 'an http or https URL'],
])('neap %s is refused', (args, message) => {
  expect(neap(args.split(' '))).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test('--version prints the version of the package', () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(neap(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n`, stderr: '' });
});
