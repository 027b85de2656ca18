/** `neap validate`, and the Profile objects among the input of the other commands. */
import { globSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { permissionsText } from '../../../cli/permissions/command.ts';
import { planFor } from '../../../cli/plan/assessment.ts';
import { readFiles } from '../../../cli/plan/command.ts';
import { textOf } from '../../../cli/validate/text.ts';
import { validationOf } from '../../../cli/validate/validation.ts';
import { deployment } from '../../../lab/workloads.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { skuLabels } from '../../../model/clouds/azure/sku-labels.ts';
import { configSchema } from '../../../model/config/config.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import { readConfig } from '../../../workers/config-file.ts';
import { profileObject } from '../../support/profiles.ts';
import { HOUR, NOW, served } from '../planner/disruption/inputs.ts';
import { pathOf } from '../stored/files.ts';

const folder = mkdtempSync(join(tmpdir(), 'neap-validate-'));
afterAll(() => rmSync(folder, { recursive: true }));

let written = 0;
function file(content) {
  const path = join(folder, `${++written}.yaml`);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

const config = (settings = {}) => file({ cluster: 'c', ...settings });
const paths = async (request) => (await validationOf(request)).problems.map(({ path, message }) => path ?? message);

describe('offline', () => {
  test('it lists every mistake by its path, in a configuration and in values', async () => {
    const wrong = { limits: { cpu: 'x', nodes: -1, gpus: 'x', memory: 'x', other: 1 }, profiles: [{ name: 'A' }] };
    const expected = [
      'cluster',
      'limits.nodes',
      'limits.cpu',
      'limits.memory',
      'limits.gpus',
      'limits.other',
      'profiles[0].name',
    ];
    expect(await paths({ config: file(wrong) })).toEqual(expected);
    expect(await paths({ values: file({ config: wrong }) })).toEqual(expected.map((path) => `config.${path}`));
    expect(await paths({ config: file('a: [') })).toEqual([expect.stringContaining('unclosed')]);
    expect(await paths({ config: file({ config: {} }) })).toEqual([expect.stringContaining('--values')]);
  });

  test('it finds a misspelt capacity type or architecture, in the file and in an object', async () => {
    const requirements = [
      { key: 'neap.sh/capacity-type', values: ['spot', 'ondemand'] },
      { key: 'kubernetes.io/arch', operator: 'NotIn', values: ['aarch64'] },
    ];
    const own = config({ profiles: [{ name: 'web', requirements }] });
    const object = profileObject('batch', { requirements: [{ key: 'karpenter.sh/capacity-type', values: ['Spot'] }] });
    expect(textOf(await validationOf({ config: own, filename: [file(object)] })).split('\n')).toEqual([
      'profile web: requirements give neap.sh/capacity-type the value "ondemand", which no node has; use one of: on-demand, spot, reserved',
      'profile web: requirements give kubernetes.io/arch the value "aarch64", which no node has; use one of: amd64, arm64',
      expect.stringMatching(/^profile batch: .* "Spot"/),
      'Not valid: 3 problems.',
    ]);
  });

  test.each([
    ['node.kubernetes.io/instance-typ', 'node.kubernetes.io/instance-type'],
    ['neap.sh/capacity-typ', 'neap.sh/capacity-type'],
    ['karpenter.sh/capacityType', 'karpenter.sh/capacity-type'],
    ['topology.kuberentes.io/zone', 'topology.kubernetes.io/zone'],
    ['karpenter.k8s.aws/instance-gpu-cuont', 'karpenter.k8s.aws/instance-gpu-count'],
    ['kubernetes.io/zone', 'topology.kubernetes.io/zone'],
    ['neap.sh/arch', 'kubernetes.io/arch'],
    ['neap.sh/instance-families', 'neap.sh/instance-family'],
  ])('it takes the key %s for %s, in the file and in an object', async (key, nearest) => {
    const requirements = [{ key, operator: 'NotIn', values: ['a'] }];
    const filename = [file(profileObject('web', { requirements }))];
    for (const request of [
      { config: config({ profiles: [{ name: 'web', requirements }] }) },
      { config: config(), filename },
    ])
      expect(textOf(await validationOf(request)).split('\n')).toEqual([
        `profile web: requirements name the label ${key}, which no node has; the nearest known one is ${nearest}`,
        'Not valid: 1 problem.',
      ]);
  });

  test("it accepts every label of the sample's nodes, the profile's own, and those that a node group may have", async () => {
    const labels = { 'node.kubernetes.io/instance-types': 'a' };
    const others = ['team', 'example.com/zone', 'node.kubernetes.io/pool', 'kubernetes.io/role', 'neap.sh/efa'];
    const ofTypes = sampleInstanceTypes().map((type) => nodeLabels({ name: 'web', labels }, type, type.offerings[0]));
    const keys = new Set([...ofTypes.flatMap(Object.keys), ...others]);
    const requirements = [...keys].map((key) => ({ key, operator: 'Exists' }));
    expect(await paths({ config: config({ profiles: [{ name: 'web', labels, requirements }] }) })).toEqual([]);
  });

  const requiring = (...keys) => ({ requirements: keys.map((key) => ({ key, operator: 'Exists' })) });

  test("it accepts the clouds' own labels, and one that another profile sets", async () => {
    const sku = { name: 'Standard_NC4as_T4_v3', vcpus: 4, memoryMiB: 1, gpus: { count: 1, model: 't4' } };
    const keys = `topology.k8s.aws/zone-id topology.ebs.csi.aws.com/zone eks.amazonaws.com/capacityType
      topology.gke.io/zone cloud.google.com/gke-spot cloud.google.com/gke-accelerator cloud.google.com/machine-family
      disk-type.gke.io/pd-ssd topology.disk.csi.azure.com/zone kubernetes.azure.com/mode kubernetes.azure.com/os-sku
      oci.oraclecloud.com/fault-domain nvidia.com/gpu.present node.elotl.co/mode node.kubernetes.io/windows-build
      neap.sh/accelerator neap.sh/pod-eni node.kubernetes.io/zone`.split(/\s+/);
    const profiles = [
      { name: 'web', ...requiring(...keys, ...Object.keys(skuLabels(sku, true))) },
      { name: 'other', labels: { 'node.kubernetes.io/zone': 'dmz' } },
    ];
    expect(await validationOf({ config: config({ profiles }) })).toMatchObject({ problems: [], notes: [] });
  });

  test.each([
    ['Cluster API', { cloud: 'clusterapi' }],
    ['gRPC', { cloud: 'externalgrpc', externalgrpc: { cloudConfig: '/etc/neap/cloud/cloud-config' } }],
    ['a cloud that is not known', undefined],
  ])("on %s, a key that a group's template may set gets only a note", async (_, settings) => {
    const check = (...keys) =>
      validationOf({
        config: settings && config(settings),
        filename: [file(profileObject('web', requiring(...keys)))],
      });
    const { problems, notes } = await check('topology.kubernetes.io/node', 'node-restriction.kubernetes.io/zone');
    expect(problems).toEqual([]);
    expect(notes.filter((note) => note.endsWith('the nearest known one is topology.kubernetes.io/zone.'))).toHaveLength(
      2,
    );
    expect((await check('neap.sh/arch')).valid).toBe(false);
  });

  test('it accepts every stored configuration', async () => {
    const stored = globSync('test/stored/*/config/*.yaml');
    expect(stored.length).toBeGreaterThan(10);
    for (const path of stored) expect([path, await paths({ config: path })]).toEqual([path, []]);
  });

  test("a file that it accepts from PowerShell's redirection is one that Neap runs with", async () => {
    const path = file('');
    writeFileSync(path, '\ufeffcluster: shop\r\n', 'utf16le');
    expect([await paths({ config: path }), (await readConfig(path)).cluster]).toEqual([[], 'shop']);
  });

  test('it reads values as Helm does', async () => {
    const values = file('config: { cluster: c, defaultProfile: no }');
    expect(await validationOf({ values })).toMatchObject({ valid: true, profiles: [] });
    const merged = '{ cluster: c, profiles: [{ name: own, <<: { name: merged } }] }';
    expect((await validationOf({ values: file(`config: ${merged}`) })).profiles).toEqual(['merged']);
    expect((await validationOf({ config: file(merged) })).profiles).toEqual(['own']);
  });

  test('it checks manifests against the file, and overlooks none for a slip in its head', async () => {
    const good = profileObject('a', { aws: { subnets: ['subnet-1'] } });
    const check = (...objects) => paths({ filename: [file(objects)] });
    expect(await check(good, { kind: 'Deployment', apiVersion: 'apps/v1' })).toEqual([]);
    expect(await paths({ config: config(), filename: [file(good)] })).toEqual(['spec.aws.subnets']);
    expect(await check(good, good)).toEqual(['metadata.name']);
    expect(await check({ ...good, kind: 'Profiles' })).toEqual(['kind']);
    expect(await check({ ...good, apiVersion: 'v1alpha1' })).toEqual(['apiVersion']);
    expect(await check({ ...good, weight: 1 })).toEqual(['weight']);
    expect(await check(profileObject('a.b', { name: 'a' }))).toEqual(['metadata.name', 'spec.name']);
    expect(await check({ ...good, apiVersion: 'kubeflow.org/v1' })).toEqual(['holds no Profile object']);
  });

  test('a file that cannot be read is an error, not a finding', async () => {
    await expect(validationOf({ filename: [join(folder, 'none')] })).rejects.toThrow('cannot be read');
    await expect(validationOf({ config: config(), snapshot: file(deployment('a')) })).rejects.toThrow('neap snapshot');
  });

  test('it says when a change needs a restart', async () => {
    const { notes } = await validationOf({ config: config({ aws: { region: 'b' } }), previous: config() });
    expect(notes).toEqual([expect.stringMatching(/^aws.region changes only when Neap restarts/)]);
  });
});

test('neap permissions covers what objects set, and what they inherit from a file with no profile', async () => {
  const needs = async (settings, ...objects) =>
    JSON.parse(
      await permissionsText({
        config: config({ cloud: 'gke', ...settings }),
        profiles: objects.map(file),
        output: 'json',
      }),
    ).permissions.map(({ name }) => name);
  const gcp = { reservations: ['mine'] };
  expect(await needs({})).not.toContain('compute.reservations.list');
  expect(await needs({}, profileObject('a', { gcp }))).toContain('compute.reservations.list');
  expect(await needs({ gcp, defaultProfile: false })).toContain('compute.reservations.list');
});

describe('against a snapshot', () => {
  const type = (name, cpu, price) => ({
    name,
    arch: 'amd64',
    allocatable: { cpu, memory: '16Gi', pods: 110 },
    offerings: [{ zone: 'a', capacityType: 'on-demand', price }],
  });
  const catalog = file({ instanceTypes: [type('small', 2, 1), type('large', 8, 3)] });
  const TEAM = { labels: { team: 'a' }, aws: { diskGiB: 100 } };
  const ofType = (name) => [{ key: 'node.kubernetes.io/instance-type', values: [name] }];

  function node(name, profile, spec, pod = {}) {
    const [made] = configSchema.parse({ profiles: [{ name: profile, ...spec }] }).profiles;
    const labels = {
      ...spec.labels,
      ...{ 'neap.sh/profile': profile, 'neap.sh/settings': settingsStamp(made), 'neap.sh/capacity-type': 'on-demand' },
      ...{
        'node.kubernetes.io/instance-type': 'small',
        'topology.kubernetes.io/zone': 'a',
        'kubernetes.io/arch': 'amd64',
      },
    };
    const metadata = { name, labels, creationTimestamp: new Date(NOW - 48 * HOUR).toISOString() };
    const status = {
      allocatable: { cpu: 2, memory: '16Gi', pods: 110 },
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    const running = served(name, '1500m', {
      metadata: { name, uid: name, ...pod.metadata },
      spec: { nodeName: name, ...pod.spec },
    });
    return [
      { kind: 'Node', metadata, status },
      { kind: 'Pod', ...running },
    ];
  }

  const snapshotWith = (...nodes) =>
    file([
      ...nodes.flat(),
      {
        ...{ apiVersion: 'neap.sh/v1', kind: 'Snapshot', takenAt: new Date(NOW).toISOString() },
        profiles: [{ name: 'team', spec: { labels: TEAM.labels, limits: { nodes: 2 } }, redacted: true }],
      },
    ]);
  const snapshot = snapshotWith(
    node('d1', 'default', {}),
    node('d2', 'default', {}),
    node('t1', 'team', TEAM, { spec: { nodeSelector: { team: 'a' } } }),
  );
  const compare = (settings, more = {}) => validationOf({ config: config(settings), snapshot, catalog, ...more });
  const whys = (rows) => rows.map(({ name, why }) => `${name}: ${why}`);

  test('no change replaces nothing, also if the snapshot lacks some settings of an object', async () => {
    const { impact, notes } = await compare({});
    expect(impact).toEqual({
      nodes: 3,
      replace: [],
      blocked: [],
      buy: [],
      hourlyCost: { before: 3, after: 3, change: 0 },
    });
    expect(notes.join()).toContain('lacks some settings of the objects team');
    expect((await compare({}, { filename: [file(profileObject('team', TEAM))] })).impact.replace).toEqual([]);
  });

  test('it prices the replacements, within a limit that the old and the new would exceed together', async () => {
    const result = await compare({
      limits: { dollarsPerHour: 4 },
      profiles: [{ name: 'default', requirements: ofType('large') }],
    });
    expect(result.impact).toMatchObject({
      replace: [{ name: 'd1', price: 1, pods: 1 }, { name: 'd2' }],
      buy: [{ instanceType: 'large' }],
      hourlyCost: { before: 3, after: 4, change: 1 },
    });
    expect(textOf(result)).toContain(
      "It would buy 1 × large on-demand (default).\nNeap's nodes would cost $4.00/h in place of $3.00/h, which is $730.00 a month more.",
    );
  });

  test('with the previous file it names the keys, and leaves out what was due anyway', async () => {
    const changed = { aws: { diskGiB: 50, userData: '#!/bin/sh\nsecret\n', maxSpotPriceRatio: 0.5 } };
    expect(whys((await compare(changed, { previous: config() })).impact.replace)[0]).toBe(
      'd1: the settings of profile default have changed: aws.diskGiB, aws.userData',
    );
    const again = await compare(changed, { previous: config(changed) });
    expect([again.impact.replace, again.notes.at(-1)]).toEqual([[], expect.stringContaining('Left out: 2 nodes')]);
  });

  test('it finds a removed profile, expiry, a surplus and new spare nodes, and heeds drift: false', async () => {
    const reasons = async (settings) => (await compare(settings)).impact.replace.map(({ reason }) => reason);
    expect(whys((await compare({ defaultProfile: false })).impact.replace)[0]).toContain('no longer configured');
    expect(await reasons({ disruption: { expireAfter: '1d' } })).toEqual(['expiry', 'expiry', 'expiry']);
    expect(await reasons({ disruption: { expireAfter: '7d' } })).toEqual([]);
    expect(await reasons({ profiles: [{ name: 'default', replicas: 1 }] })).toEqual(['surplus']);
    expect(await reasons({ aws: { diskGiB: 50 }, disruption: { drift: false } })).toEqual([]);
    expect((await compare({ profiles: [{ name: 'default', minNodes: 5 }] })).impact.hourlyCost.change).toBe(3);
  });

  test('a node whose pod could go nowhere, or must not be evicted, is shown as blocked', async () => {
    const { impact } = await compare(
      {},
      { filename: [file(profileObject('team', { ...TEAM, labels: { team: 'b' } }))] },
    );
    expect(impact).toMatchObject({
      replace: [],
      blocked: [{ name: 't1', blocker: expect.stringContaining('no node') }],
      buy: [],
    });
    const pinned = snapshotWith(
      node('d1', 'default', {}, { metadata: { annotations: { 'neap.sh/do-not-evict': 'true' } } }),
    );
    expect((await compare({ aws: { diskGiB: 50 } }, { snapshot: pinned })).impact.blocked[0].blocker).toContain(
      'do-not-evict',
    );
  });

  test("an earlier release's snapshot shows no change under its own configuration", async () => {
    const { impact } = await validationOf({ config: pathOf('config/gke.yaml'), snapshot: pathOf('snapshot.json') });
    expect(impact).toMatchObject({ nodes: 1, replace: [], blocked: [] });
  });

  test('neap plan buys from the objects of a snapshot and of manifests, and refuses a bad manifest', async () => {
    const wanting = (team) => deployment(team, { cpu: 1.5, spec: { nodeSelector: { team } } });
    const plan = async (...objects) => {
      const { input, settings } = await readFiles({ filename: [snapshot, file(objects)], catalog });
      return (await planFor(input, settings)).made.nodes.map(({ profile }) => profile).sort();
    };
    const other = profileObject('other', { labels: { team: 'b' }, gcp: { diskGiB: 50 } });
    expect(await plan(wanting('a'), wanting('b'), other)).toEqual(['other', 'team']);
    await expect(plan(profileObject('bad', { weight: 'x' }))).rejects.toThrow('Profile bad: spec.weight must be');
  });
});
