/** What users wrote for format version 2 means what it meant. */
import { expect, test } from '@jest/globals';
import { poolName } from '../../../../model/clouds/pool-provider.ts';
import { policyOf } from '../../../../model/config/config.ts';
import { accept } from '../../../../model/config/profiles/acceptance.ts';
import { withStoredProfiles } from '../../../../model/config/profiles/in-force.ts';
import { requirementsStamp, settingsStamp } from '../../../../model/disruption/drift.ts';
import { readStoredProfiles } from '../../../../model/stored/profiles.ts';
import { HOUR_MS, MINUTE_MS } from '../../../../model/text/duration.ts';
import { joinVersion } from '../../../../workers/dispatcher/backoff/profile-breaker.ts';
import { settingsKey } from '../../../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { CHART, helm } from '../../../support/helm.ts';
import { configOf, dataOf, pathOf, read, WRITTEN_MS } from './files.ts';

test.each([
  ['eks', 'general', 'v1-7bfe1b08cdc1', 'npklbp9u04cs', 'b7eec34e0d9c', 'general/2646c93b'],
  ['eks', 'training', 'v1-9a20212270b7', 'npxd1ycll5wq', 'b419bee523c6', 'training/cdd565c0'],
  ['gke', 'general', 'v1-586230423d92', 'npoucnbrvn8k', '9857cc8b00be', 'general/9acca908'],
  ['aks', 'general', 'v1-586230423d92', 'npoucnbrvn8k', '9857cc8b00be', 'general/9acca908'],
  ['clusterapi', 'general', 'v1-586230423d92', 'npoucnbrvn8k', '4922829a8adf', 'general/9acca908'],
  ['externalgrpc', 'general', 'v1-586230423d92', 'npoucnbrvn8k', '4922829a8adf', 'general/9acca908'],
])('%s.yaml opens, and its profile %s keeps its hashes', (file, name, stamp, pool, joins, key) => {
  const config = configOf(file);
  const profile = config.profiles.find((each) => each.name === name);
  expect({
    stamp: settingsStamp(profile),
    pool: poolName(config.cluster, profile, { instanceType: 'large', zone: 'a', capacityType: 'spot' }),
    joins: joinVersion(profile, config),
    key: settingsKey(profile),
  }).toEqual({ stamp, pool, joins, key });
});

test('a configuration keeps its units', () => {
  expect(configOf('eks')).toMatchObject({
    spot: { returnEvery: 10 * MINUTE_MS },
    disruption: { jobTimeout: 6 * HOUR_MS },
    zones: { cordonFor: 45 * MINUTE_MS },
    profiles: [{ hooks: { beforeUse: [{ name: 'images', timeout: 10 * MINUTE_MS }] } }, { aws: { efa: true } }],
  });
  expect(configOf('gke').commitments.committedUse).toMatchObject([{ cpu: 32_000, memory: 128 * 2 ** 30, gpus: 4 }]);
  expect(configOf('clusterapi').expander.timeout).toBe(2000);
  expect(configOf('externalgrpc').externalgrpc.refreshInterval).toBe(30_000);
});

test("a stored halt still names its profile's settings and requirements", () => {
  const [general] = configOf('lab').profiles;
  expect(JSON.parse(dataOf('neap-state').halts)).toMatchObject([
    { settings: settingsStamp(general), requirements: requirementsStamp(general) },
  ]);
});

test('a Profile object is still accepted as it was stored, and what was learned of it still applies', () => {
  const [file, { metadata, spec }] = [configOf('lab'), read('profile.yaml')];
  const stored = readStoredProfiles(dataOf('neap-profiles')['profiles.json']);
  const objects = [{ name: metadata.name, generation: metadata.generation, spec }];
  expect(accept({ file, objects, stored: [], inUse: () => true, nowMs: WRITTEN_MS })).toEqual({
    stored,
    refusals: new Map(),
  });

  const config = withStoredProfiles(file, stored);
  const team = config.profiles.find(({ name }) => name === 'team');
  expect(policyOf(config, 'team').jobTimeout).toBe(12 * HOUR_MS);
  const { joins, allocatable } = dataOf('neap-state');
  expect(JSON.parse(joins)).toContainEqual(expect.objectContaining({ version: joinVersion(team, config) }));
  expect(allocatable).toContain(`"${settingsKey(team)}/`);
});

test('the chart takes the values, and uses them', async () => {
  const text = await helm(['template', 'neap', CHART, '-f', pathOf('values.yaml')]);
  const used =
    'temporal:stored stored-class 25Gi stored-certificate 7Gi stored-provider provider.example.com:9000 "9s"';
  expect(used.split(' ').filter((value) => !text.includes(value))).toEqual([]);
});
