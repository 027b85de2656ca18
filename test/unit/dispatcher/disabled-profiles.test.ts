import { expect, test } from '@jest/globals';
import { parseConfig } from '../../../model/config/document.ts';
import { disabledByRefusals, reasonNotToDrift, reasonNotToBuy } from '../../../model/catalog/disabled-profiles.ts';
import { UserError } from '../../../model/text/errors.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { DisabledProfiles } from '../../../workers/dispatcher/state/disabled-profiles.ts';
import { CatalogLoader } from '../../../workers/dispatcher/state/profile-catalogs.ts';
import { plan } from '../../../planner/plan.ts';
import { fillFloor } from '../../../planner/capacity/floor.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { pods, reasons, snapshot, profileCatalog } from '../planner/builders.ts';
import { chosen, input, served } from '../planner/disruption/inputs.ts';

const configOf = (...profiles) => parseConfig(JSON.stringify({ profiles }), 'test');
const causesIn = (supplies) => supplies.map(({ disabled }) => disabled?.cause);

/** The test sets what the cloud answers, and the time. */
function start(patienceMs?) {
  const types = sampleInstanceTypes();
  const state = { nowMs: 0, reads: 0, read: async () => types, check: async () => undefined };
  const cloud = { instanceTypes: () => (state.reads++, state.read()), checkProfile: () => state.check() };
  const catalogs = new CatalogLoader(cloud, () => state.nowMs, patienceMs);
  const config = configOf({ name: 'a' });
  const round = async () => causesIn(await catalogs.catalogs(config, []))[0];
  /** The first round asks the cloud again, and the second sees its answer. */
  const later = async () => {
    state.nowMs += 10_000;
    await round();
    await new Promise(setImmediate);
    return round();
  };
  return Object.assign(state, { types, round, later });
}

test('without prices a round gets its answer, the cloud is not asked in every round, and prices that return are used', async () => {
  const cloud = start();
  cloud.read = () => Promise.reject(new Error('down'));
  expect([await cloud.round(), await cloud.round()]).toEqual(['catalog', 'catalog']);
  const { reads } = cloud;
  await cloud.round();
  expect(cloud.reads).toBe(reads);
  cloud.read = async () => cloud.types;
  expect(await cloud.later()).toBeUndefined();
});

test('a cloud that does not answer holds up no round', async () => {
  const cloud = start(1);
  const answer = Promise.withResolvers();
  cloud.read = () => answer.promise;
  expect([await cloud.round(), await cloud.later()]).toEqual(['loading', 'loading']);
  answer.resolve(cloud.types);
  expect(await cloud.later()).toBeUndefined();
});

test('a check that cannot be made neither disables nor enables, and one that passes again enables', async () => {
  const cloud = start();
  const [throttled, broken] = [new Error('throttled'), new UserError('no subnet')];
  const seen = [];
  for (const error of [throttled, broken, throttled, undefined, throttled]) {
    cloud.check = () => (error ? Promise.reject(error) : Promise.resolve());
    seen.push(await cloud.later());
  }
  expect(seen).toEqual([undefined, 'configuration', 'configuration', undefined, undefined]);
});

test('an outage is told once whatever its errors say, again before its Event expires, and once when it ends', () => {
  const profiles = new DisabledProfiles();
  const [profile] = configOf({ name: 'a' }).profiles;
  const told = (disabled, nowMs = 0) => profiles.news([{ profile, disabled }], nowMs).map(({ reason }) => reason);
  expect([told({ cause: 'loading', message: '' }), told(undefined)]).toEqual([[], []]);
  expect(told({ cause: 'catalog', message: 'HTTP 503' })).toEqual(['ProfileDisabled']);
  expect(told({ cause: 'catalog', message: 'no answer' })).toEqual([]);
  expect(told({ cause: 'catalog', message: 'no answer' }, 31 * 60_000)).toEqual(['ProfileDisabled']);
  expect([told(undefined), told(undefined)]).toEqual([['ProfileEnabled'], []]);
});

const disabled = { cause: 'configuration', message: 'it has no subnet' };

test('a disabled profile buys for no pod and no floor, says why, and leaves the pods to another profile', () => {
  const broken = { ...profileCatalog(undefined, { name: 'broken', weight: 9, minNodes: 1 }), disabled };
  const pending = pods(1, 'web', { cpu: '1' });
  const alone = snapshot({ pending, catalogs: [broken] });
  expect(reasons(plan(alone))).toEqual(['disabled: profile broken is disabled: it has no subnet']);
  const floor = fillFloor(alone, 'minNodes');
  expect([floor.nodes, floor.short.get('broken')]).toEqual([[], expect.stringContaining('it has no subnet')]);
  const { nodes } = plan(snapshot({ pending, catalogs: [broken, profileCatalog(undefined, { name: 'sound' })] }));
  expect(nodes.map(({ profile }) => profile)).toEqual(['sound']);
});

test("a disabled profile's nodes are not replaced for drift, though their pods have room elsewhere", () => {
  const drifted = { pods: [served('web', '500m')], drift: { kind: 'settings', target: 'v1-other' } };
  const sound = input({}, [drifted, { pods: [served('api', '500m')] }]);
  expect(chosen(planDisruptions(sound))).toEqual(['drift n0']);
  const catalogs = sound.snapshot.catalogs.map((each) => ({ ...each, disabled }));
  const found = planDisruptions({ ...sound, snapshot: { ...sound.snapshot, catalogs } });
  expect(chosen(found)).toEqual([]);
  expect(found.stays.get('n0').blockers[0].detail).toContain('profile default is disabled');
});

test('refused settings hold drift at once, and disable the profile, as a last resort, when they recur', () => {
  const own = profileCatalog();
  const { name } = own.profile;
  const judged = (scope, guess, cause = 'configuration') => {
    const backoffs = [{ scope: { profile: name, capacityType: 'on-demand', ...scope }, cause, guess, message: 'no' }];
    const found = disabledByRefusals(own, backoffs);
    return [
      reasonNotToDrift({ catalogs: [found], backoffs }, name) !== undefined,
      found.disabled?.cause,
      reasonNotToBuy(found),
    ];
  };
  expect(judged({}, 1)).toEqual([true, undefined, undefined]);
  expect(judged({}, 2)).toEqual([true, 'refused', undefined]);
  const others = [judged({ family: 'g5' }, 2), judged({ capacityType: 'spot' }, 2), judged({ profile: 'other' }, 2)];
  for (const found of [...others, judged({}, 2, 'capacity')]) expect(found).toEqual([false, undefined, undefined]);
});
