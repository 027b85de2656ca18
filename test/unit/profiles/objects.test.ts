/** Which Profile objects are accepted, and what is in force as they change. */
import { describe, expect, test } from '@jest/globals';
import { ownInstances } from '../../../activities/aws/defaults/choice.ts';
import { reasonNotToBuy } from '../../../model/catalog/disabled-profiles.ts';
import { profileCatalogsOf } from '../../../model/catalog/profile-catalogs.ts';
import { recordedSettingsOf, restoredSettings } from '../../../model/clouds/boot-data.ts';
import { poolName } from '../../../model/clouds/pool-provider.ts';
import { configSchema } from '../../../model/config/config.ts';
import { accept, MAX_PROFILE_OBJECTS, RELEASE_AFTER_MS } from '../../../model/config/profiles/acceptance.ts';
import { withStoredProfiles } from '../../../model/config/profiles/in-force.ts';
import { PRIVILEGES } from '../../../model/config/profiles/privileges.ts';
import { driftOf, settingsStamp } from '../../../model/disruption/drift.ts';
import { canonicalJson } from '../../../model/stored/canonical-json.ts';
import { readStoredProfiles } from '../../../model/stored/profiles.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { L, M, S } from '../planner/builders.ts';
import { chosen, input, served } from '../planner/disruption/inputs.ts';
import { configOf, read } from '../stored/files.ts';

const FILE = configSchema.parse({});
const GOOD = { labels: { team: 'a' }, minNodes: 2 };
const BAD = { labels: { team: 'b' }, minNodes: 2, replicas: 2 };

/** What a leader stores, as any process reads it back. */
function step(before, specs, { file = FILE, used = [], nowMs = 0 } = {}) {
  const objects = Object.entries(specs).map(([name, spec]) => ({ name, spec, generation: 1 }));
  const inUse = (name) => used.includes(name);
  const { stored, refusals } = accept({ file, objects, stored: before?.stored ?? [], inUse, nowMs });
  const { profiles } = withStoredProfiles(file, readStoredProfiles(canonicalJson(stored)));
  const reasons = Object.fromEntries([...refusals].map(([name, { reason }]) => [name, reason]));
  return { stored, reasons, profiles: Object.fromEntries(profiles.map((profile) => [profile.name, profile])) };
}

test('objects add to the implied default, which stays the same object, unless it is switched off', () => {
  const { profiles } = step(undefined, { a: GOOD });
  expect(Object.keys(profiles)).toEqual(['default', 'a']);
  expect(profiles.default).toBe(FILE.profiles[0]);
  expect(withStoredProfiles(FILE, [])).toBe(FILE);
  const file = configSchema.parse({ defaultProfile: false, placement: { binPacking: { capacityTypes: ['spot'] } } });
  expect(Object.keys(step(undefined, { a: GOOD }, { file }).profiles)).toEqual(['a']);
});

test('a file with no profile is still refused for a mistake in what the objects inherit', () => {
  const issues = (settings) =>
    configSchema.safeParse({ defaultProfile: false, ...settings }).error?.issues.map(({ path }) => path.join('.'));
  expect(issues({ aws: { userData: 'not a script' } })).toEqual([expect.stringMatching(/^aws.userData/)]);
  expect(issues({ aws: { accelerators: ['amd'] } })).toBeUndefined();
});

test('the machines of a held profile lend no other profile their role or network', () => {
  const members = [{ profile: 'default' }, { profile: 'a' }];
  const config = withStoredProfiles(FILE, [{ name: 'a', spec: { aws: { instanceProfile: 'admin' } } }]);
  expect(ownInstances(members, config, ({ instanceProfile }) => !instanceProfile)).toEqual([members[0]]);
});

test("a bad object leaves its last good spec in force, and the others' profiles as they are", () => {
  const first = step(undefined, { a: GOOD, b: {} });
  const second = step(first, { a: BAD, b: {}, c: BAD });
  expect(second.reasons).toEqual({ a: 'Invalid', c: 'Invalid' });
  expect(Object.keys(second.profiles)).toEqual(['default', 'a', 'b']);
  for (const name of ['a', 'b']) expect(second.profiles[name]).toBe(first.profiles[name]);
});

test('an object whose name the file has waits, and takes over with no write in between', () => {
  const { stored, reasons, profiles } = step(undefined, { default: GOOD }, { used: ['default'] });
  expect([reasons, profiles.default.labels]).toEqual([{ default: 'NameTaken' }, {}]);
  const file = configSchema.parse({ defaultProfile: false });
  expect(withStoredProfiles(file, stored).profiles).toMatchObject([{ name: 'default', labels: { team: 'a' } }]);
  expect(step({ stored }, {}, { used: ['default'] }).stored).toEqual([]);

  const bad = step(undefined, { default: BAD }, { used: ['default'] });
  expect(withStoredProfiles(file, bad.stored).profiles[0].held).toContain('refused');
});

test('a deleted object is held while it has nodes, and keeps spare ones for an hour', () => {
  const used = ['a'];
  const deleted = step(step(undefined, { a: GOOD }), {}, { used, nowMs: 5 });
  expect(deleted.profiles.a).toMatchObject({ held: expect.stringContaining('deleted'), minNodes: 2 });
  expect(step(deleted, {}, { used, nowMs: 4 + RELEASE_AFTER_MS }).profiles.a.minNodes).toBe(2);
  expect(step(deleted, {}, { used, nowMs: 5 + RELEASE_AFTER_MS }).profiles.a.minNodes).toBeUndefined();
  expect(step(deleted, { a: BAD }, { used }).profiles.a.held).toBeDefined();
  expect(step(deleted, { a: GOOD }, { used }).profiles.a.held).toBeUndefined();
  expect(step(deleted, {}).stored).toEqual([]);
});

test('objects that are in force keep their places when there are too many, or too large ones', () => {
  const many = Object.fromEntries(Array.from({ length: MAX_PROFILE_OBJECTS }, (_, n) => [`z${n}`, {}]));
  expect(step(step(undefined, many), { a: {}, ...many }).reasons).toEqual({ a: 'TooMany' });

  const sized = (kib) => ({ requirements: [{ key: 'a', operator: 'NotIn', values: ['x'.repeat(kib * 1024)] }] });
  expect(step(undefined, { huge: sized(64) }).reasons).toEqual({ huge: 'Invalid' });
  const large = Object.fromEntries(Array.from({ length: 13 }, (_, n) => [`z${n}`, sized(60)]));
  const full = step(step(undefined, { ...large, a: {} }), { ...large, a: sized(60), b: {} });
  expect([full.reasons, full.profiles.a.requirements[0].key]).toEqual([{ a: 'TooMany' }, 'neap.sh/capacity-type']);
});

describe('the nodes of a held profile', () => {
  const SETTINGS = { disruption: { consolidateAfter: '0s', expireAfter: '1h', forceExpireAfter: '2h' } };
  const spec = { aws: { instanceProfile: 'x' } };

  /** One has a small pod that `default` would run for less, and one is empty. */
  async function outcome(stored) {
    const nodes = [{ type: L, profile: 'a', pods: [served('web', '100m')] }, { profile: 'a' }];
    const given = input(SETTINGS, nodes);
    const config = withStoredProfiles(given.config, stored);
    const catalogs = await profileCatalogsOf(config, () => [S, M, L], []);
    const profile = config.profiles.find(({ name }) => name === 'a');
    const drift = driftOf({ ...given.nodes[0].node.labels, 'neap.sh/settings': 'v1-old' }, profile);
    const own = given.nodes.map((node) => ({ ...node, drift }));
    const plan = planDisruptions({ ...given, config, nodes: own, snapshot: { ...given.snapshot, catalogs } });
    return { chosen: chosen(plan), buys: catalogs.map((catalog) => !reasonNotToBuy(catalog)), aws: profile?.aws };
  }

  test.each([
    ['was deleted', { name: 'a', spec: {}, deletedMs: 0 }],
    ['has no good spec', { name: 'a' }],
    ['sets what the file no longer allows', { name: 'a', spec }],
    ['has a key of a later release', { name: 'a', spec: { later: true } }],
  ])('stay while they have pods, if its object %s', async (_, entry) => {
    expect(await outcome([entry])).toEqual({ chosen: ['empty n1'], buys: [true, false], aws: {} });
  });

  test('would go if the profile were missing', async () => {
    expect((await outcome([])).chosen.join()).toContain('n0');
  });
});

test.each(['eks', 'rke2', 'gke', 'aks', 'oke'])('on %s a profile is the same in the file and as an object', (cloud) => {
  const { profiles: written, ...rest } = read(`config/${cloud}.yaml`);
  const file = configSchema.parse({
    ...rest,
    maxNodeSize: {},
    defaultProfile: false,
    profileObjects: { allow: PRIVILEGES },
  });
  const { profiles, reasons } = step(undefined, Object.fromEntries(written.map(({ name, ...spec }) => [name, spec])), {
    file,
  });
  expect(reasons).toEqual({});
  const offering = { instanceType: 'large', zone: 'a', capacityType: 'spot' };
  const hashesOf = (profile) => [settingsStamp(profile), poolName('c', profile, offering), profile.requirements];
  for (const profile of configOf(cloud).profiles) {
    expect(hashesOf(profiles[profile.name])).toEqual(hashesOf(profile));
    expect(restoredSettings(recordedSettingsOf(profile), Object.values(profiles))).toBeDefined();
  }
});
