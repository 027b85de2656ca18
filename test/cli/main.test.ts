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
  [`cordon zone/a --for 1h --reason ${'x'.repeat(201)}`, 'Give 200 characters at most'],
  [`protect a --reason ${'x'.repeat(201)}`, 'Give 200 characters at most'],
])('neap %s is refused', (args, message) => {
  expect(neap(args.split(' '))).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

const SETUP = ['--release', '--neap-namespace', '--oidc-issuer', '--node-role', '--pass-role'];
const CLUSTER = ['--kubeconfig', '--context'];

test.each(
  [
    ['report --since 2d', ['--filename', '--catalog', '--config'], 'cannot be used with --since'],
    ['report', ['--neap-namespace'], 'needs --since'],
    ['migrate check -f none.json', CLUSTER, 'cannot be used with --filename'],
    ['validate --values none.yaml', ['--config'], 'cannot be used with --values'],
    ['validate -c none.yaml --cluster', ['--snapshot'], 'cannot be used with --cluster'],
    ['validate -c none.yaml --snapshot none.json', [...CLUSTER, '--neap-namespace'], 'needs --cluster'],
    ['permissions --values none.yaml', ['--config'], 'cannot be used with --values'],
    ['permissions -c none.yaml -o table', SETUP, 'is for -o setup'],
  ].flatMap(([args, flags, complaint]) => flags.map((flag) => [args, flag, complaint])),
)('neap %s refuses %s, which it would ignore', (args, flag, complaint) => {
  expect(neap([...args.split(' '), flag, 'none'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`neap: ${flag} ${complaint}`),
  });
});

test.each([
  ['report --since 2d', 'kubeconfig'],
  ['report -f none.json', 'none.yaml: cannot be read'],
  ['validate --values values.yaml', 'values.yaml: cannot be read'],
  ['permissions --values values.yaml -o json', 'values.yaml'],
])("neap %s is not refused for the variables that Neap's pods set", (args, nextError) => {
  const env = { NEAP_CONFIG: 'none.yaml', NEAP_NAMESPACE: 'neap', TEMPORAL_ADDRESS: '127.0.0.1:1' };
  expect(neap(args.split(' '), '', env).stderr).toContain(nextError);
});

test.each([
  ['pause --context none --temporal-address 127.0.0.1:1', 'neap: cannot'],
  ['why pod/a/b --temporal-namespace none', 'kubeconfig'],
  ['report -f none.json --context none', 'none.json: cannot be read'],
])('neap %s takes the flags that a script gives to every command', (args, nextError) => {
  expect(neap(args.split(' ')).stderr).toContain(nextError);
});

test('--version prints the version of the package', () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(neap(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n`, stderr: '' });
});
