import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { dump, load } from 'js-yaml';
import { freePort } from '../../lab/processes/ports.ts';
import { waitFor } from '../../lab/wait.ts';
import { deployment } from '../../lab/workloads.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { fullTest } from '../support/tiers.ts';
import { PROGRAM, startWorld } from '../support/world.ts';

let world, lab, run;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  run = ['run', '--config', world.neap.configPath, '--listen', '127.0.0.1:0'];
});
beforeEach(() => world.configure());
afterAll(() => world?.stop());

async function refusal(args, env = {}) {
  const { code, stdout, stderr } = await world.neap.command(args, env);
  expect([code, stdout]).toEqual([2, expect.not.stringMatching(/"level":"(warn|error)"/)]);
  expect(stderr).toMatch(/^neap: .+\n$/);
  return stderr;
}

test('an invalid configuration is refused in one line, with its path and what is allowed', async () => {
  await world.configure({ profiles: [{ name: 'a', taints: [{ key: 'k', effect: 'Never' }] }] });
  expect(await refusal(run)).toContain(
    'profiles[0].taints[0].effect must be one of NoSchedule, PreferNoSchedule, NoExecute',
  );
});

test('an unreachable API server is one line', async () => {
  const server = `https://127.0.0.1:${await freePort()}`;
  const kubeconfig = join(lab.directory, 'unreachable');
  await writeFile(kubeconfig, (await readFile(lab.kubeconfig, 'utf8')).replace(lab.kube.server, server));
  expect(await refusal([...run, '--kubeconfig', kubeconfig])).toContain(
    `cannot use the Kubernetes API server at ${server}: connect ECONNREFUSED`,
  );
});

test('--context picks the cluster, and --neap-namespace the place to look in it', async () => {
  const server = `https://127.0.0.1:${await freePort()}`;
  const document = load(await readFile(lab.kubeconfig, 'utf8'));
  document.clusters.push({ name: 'other', cluster: { server } });
  document.contexts.push({ name: 'other', context: { cluster: 'other', user: 'admin' } });
  const KUBECONFIG = join(lab.directory, 'two-contexts');
  await writeFile(KUBECONFIG, dump(document));
  const status = (...args) => refusal(['status', ...args], { KUBECONFIG });
  expect(await status('--context', 'other')).toContain(`cannot use the Kubernetes API server at ${server}`);
  expect(await status('--context', 'mistyped')).toContain('no cluster for context "mistyped"');
  expect(await status('--neap-namespace', 'tools')).toContain('no dispatcher has published a status in tools');
});

fullTest('neap catalog lists the types of every profile, of one, or all that the cloud sells', async () => {
  const typed = (name, type) => ({ name, requirements: [{ key: LABEL.instanceType, operator: 'In', values: [type] }] });
  await world.configure({ profiles: [typed('small', 'm6i.large'), typed('large', 'm6i.xlarge')] });
  const catalog = ['catalog', '-c', world.neap.configPath, '-o', 'json'];
  const listed = async (...args) =>
    JSON.parse((await world.neap.command([...catalog, ...args])).stdout).instanceTypes.map(({ name }) => name);
  expect(await listed()).toEqual(['m6i.large', 'm6i.xlarge']);
  expect(await listed('--profile', 'large')).toEqual(['m6i.xlarge']);
  expect(await listed('--all')).toEqual(expect.arrayContaining(['m6i.large', 'm6i.xlarge', 'c6i.large']));
  expect(await refusal([...catalog, '--profile', 'medium'])).toContain('has no profile named medium');
});

fullTest('neap doctor -o json names the part that fails', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const doctor = ['doctor', '-c', world.neap.configPath, '-o', 'json', '--temporal-address', address];
  const { code, stdout } = await world.neap.command(doctor);
  const { healthy, findings } = JSON.parse(stdout);
  expect([code, healthy, findings.filter(({ outcome }) => outcome === 'failed')]).toEqual([
    1,
    false,
    [{ part: 'temporal', what: 'connect', outcome: 'failed', detail: expect.stringContaining(address) }],
  ]);
});

fullTest('--log-level warn leaves out all that goes well', async () => {
  const [port, lines] = [await freePort(), []];
  const args = ['worker', '-c', world.neap.configPath, '--listen', `127.0.0.1:${port}`, '--log-level', 'warn'];
  const neap = lab.spawn('quiet', process.execPath, [PROGRAM, ...args], { onLine: (line) => lines.push(line) });
  await waitFor('the worker', async () => (await fetch(`http://127.0.0.1:${port}/readyz`).catch(() => undefined))?.ok);
  await writeFile(world.neap.configPath, 'cloud: none');
  await waitFor('a complaint', () => lines.length > 0);
  await neap.stop();
  expect(lines).toEqual([expect.stringMatching(/"level":"(warn|error)".*cloud must be one of/)]);
});

test('state that was restored from another cluster is one line, which names neap rebind', async () => {
  const configMaps = '/api/v1/namespaces/kube-system/configmaps';
  const binding = { uid: 'another', cluster: 'lab', location: 'us-east-1', former: [], generation: 1 };
  await lab.kube.create(configMaps, { metadata: { name: 'neap-state' }, data: { binding: JSON.stringify(binding) } });
  const refused = await refusal(run).finally(() => lab.kube.delete(`${configMaps}/neap-state`));
  expect(refused).toMatch(/belongs to another Kubernetes cluster \(kube-system UID another, not .* neap rebind/);
});

test('a cluster that the cloud does not know is one line', async () => {
  await world.configure({ cluster: 'mistyped' });
  expect(await refusal(run)).toContain('mistyped');
});

test('an unreachable Temporal, or a missing namespace, is one line', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  expect(await refusal(run, { TEMPORAL_ADDRESS: address })).toContain(`cannot reach Temporal at ${address}`);
  expect(await refusal(['pause', '--temporal-namespace', 'nope'])).toContain('has no namespace "nope"');
});

fullTest('with no Temporal address, run starts a local server, but not inside a cluster', async () => {
  expect(await refusal(run, { TEMPORAL_ADDRESS: '', KUBERNETES_SERVICE_HOST: '127.0.0.1' })).toContain(
    'set TEMPORAL_ADDRESS',
  );

  const database = join(lab.directory, 'local', 'temporal.db');
  const lines = [];
  const neap = lab.spawn('local', process.execPath, [PROGRAM, ...run, '--temporal-db', database], {
    env: { TEMPORAL_ADDRESS: '' },
    onLine: (line) => lines.push(line),
  });
  await world.deploy(deployment('web', { cpu: 1 }));
  const logs = lines.map((line) => JSON.parse(line));
  expect(logs.find(({ event }) => event === 'Started').msg).toContain('capped at $25 per hour');
  expect(existsSync(database)).toBe(true);

  neap.kill('SIGINT');
  expect(await neap.exited).toMatchObject({ code: 0 });
  const { address } = logs.find(({ event }) => event === 'LocalTemporal');
  expect(await world.neap.command(['pause', '--temporal-address', address])).toMatchObject({
    code: 2,
    stdout: expect.not.stringMatching(/"level":"(warn|error)"/),
    stderr: expect.stringMatching(/^neap: cannot reach Temporal at .+\nSet TEMPORAL_ADDRESS .+\n$/),
  });
});

fullTest('logs are plain lines on a terminal', async () => {
  const lines = [];
  const onTerminal = '--import=data:text/javascript,process.stdout.isTTY=true';
  const neap = lab.spawn('terminal', process.execPath, [onTerminal, PROGRAM, 'worker', ...run.slice(1)], {
    onLine: (line) => lines.push(line),
  });
  const line = await waitFor('a line', () => lines.find((text) => text.includes('Running the worker')));
  await neap.stop();
  expect(line).toMatch(/^\[\d\d:\d\d:\d\d\] .*INFO/);
});
