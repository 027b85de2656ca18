import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { parseConfig } from '../../../model/config/document.ts';
import { AllocatableLearner, settingsKey } from '../../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { PodShapeBackoffs } from '../../../workers/dispatcher/backoff/pod-shapes.ts';

const MINUTE = 60_000;
beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

describe('allocatable', () => {
  const config = parseConfig('', 'test');
  const [profile] = config.profiles;
  const sized = (name, memory) => ({
    name,
    capacity: { cpu: 2, memory },
    allocatable: { cpu: 1, memory: memory * 0.8, 'nvidia.com/gpu': 8 },
  });
  const instanceTypes = [sized('m', 1000), sized('sibling', 1000), sized('larger', 2000)];
  const launch = { reservation: { profile: profile.name, instanceType: 'm' }, settingsKey: settingsKey(profile) };
  const taught = (...reports) => {
    const learner = new AllocatableLearner([], () => undefined);
    for (const allocatable of reports) learner.learn([{ launch, instanceType: 'm', node: { allocatable } }], config);
    return learner;
  };
  const believed = (learner, of = profile) =>
    learner.correct({ profile: of, instanceTypes }).instanceTypes[0].allocatable;

  test.each([760, 840])('replaces the estimate with the %i that a node reports', (memory) => {
    expect(believed(taught({ memory })).memory).toBe(memory);
  });

  test('keeps the least memory that was seen, and does not go by a machine with a GPU missing', () => {
    const learner = taught({ memory: 790, 'nvidia.com/gpu': 7 }, { memory: 795, 'nvidia.com/gpu': 0 });
    expect(believed(learner)).toMatchObject({ memory: 790, 'nvidia.com/gpu': 8 });
  });

  test('expects the same shortfall of other types of that size', () => {
    const { instanceTypes: corrected } = taught({ memory: 760 }).correct({ profile, instanceTypes });
    expect(corrected.map(({ allocatable }) => allocatable.memory)).toEqual([760, 760, 1600]);
  });

  test('goes back to the estimate when the kubelet settings change, and after a week', () => {
    const learner = taught({ memory: 760 });
    expect(believed(learner, { ...profile, kubelet: { maxPods: 20 } }).memory).toBe(800);
    jest.advanceTimersByTime(8 * 24 * 60 * MINUTE);
    learner.learn([], config);
    expect(believed(learner).memory).toBe(800);
  });

  test('is stored under a key that stays the same', () => {
    expect(settingsKey(profile)).toBe('default/9acca908');
    const keyWith = (sysctls) => settingsKey({ ...profile, sysctls });
    expect(keyWith({ a: '1', b: '2' })).toBe(keyWith({ b: '2', a: '1' }));
  });
});

describe('a shape that does not run on its nodes', () => {
  const shape = new Set(['web']);
  let serial = 0;
  /** Buys `count` nodes together for the shape, and finds these pods on each. */
  function attempt(fruitless, { count = 1, found = [], expects = false } = {}) {
    jest.advanceTimersByTime(1);
    const launch = { trackedSinceMs: Date.now() };
    jest.advanceTimersByTime(1);
    const nodes = Array.from({ length: count }, () => ({ name: `node-${++serial}`, uid: `${serial}` }));
    fruitless.watch(nodes.map((node) => ({ launch, node, plannedPods: { web: 1 } })));
    const podsOn = () => found.map((key) => ({ shape: { key } }));
    fruitless.judge({ podsOn, pending: shape, buying: shape, refused: new Set(), expects: () => expects }, MINUTE);
    return fruitless.isBackedOff('web');
  }
  const fresh = () => new PodShapeBackoffs([], () => undefined);

  test('gets a second try, however many nodes the first bought, and then waits ever longer', () => {
    const fruitless = fresh();
    expect([attempt(fruitless, { count: 5 }), attempt(fruitless)]).toEqual([false, true]);
    jest.advanceTimersByTime(MINUTE);
    expect([fruitless.isBackedOff('web'), attempt(fruitless)]).toEqual([false, true]);
    jest.advanceTimersByTime(MINUTE);
    expect(fruitless.isBackedOff('web')).toBe(true);
  });

  test('is not blamed when other pods took the room, or while the node still suits it', () => {
    const fruitless = fresh();
    const tries = [{ found: ['other'] }, { found: ['other'] }, { expects: true }, { expects: true }];
    expect(tries.map((outcome) => attempt(fruitless, outcome))).not.toContain(true);
  });

  test('is forgiven when its pods run after all, as under a taint that lifts by itself', () => {
    const fruitless = fresh();
    attempt(fruitless);
    const podsOn = () => [{ shape: { key: 'web' } }];
    fruitless.judge(
      { podsOn, pending: new Set(), buying: new Set(), refused: new Set(), expects: () => false },
      MINUTE,
    );
    expect(attempt(fruitless)).toBe(false);
  });

  test('starts afresh once one of its pods runs', () => {
    const fruitless = fresh();
    expect([attempt(fruitless), attempt(fruitless, { found: ['web'] }), attempt(fruitless)]).not.toContain(true);
  });
});
