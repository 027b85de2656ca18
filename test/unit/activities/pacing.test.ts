import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import * as fc from 'fast-check';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { evictPaced } from '../../../activities/kubernetes/drain/pacing.ts';
import { deployment, disruptionBudget, statefulSet } from '../../../lab/workloads.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { podTerm } from '../planner/builders.ts';
import { fakeWorkload } from './fake-workload.ts';

beforeEach(() => void jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] }));
afterEach(() => void jest.useRealTimers());

const minutesPass = (minutes) => jest.setSystemTime(Date.now() + minutes * 60_000);
const drainFromNow = (saving = false) => ({ sinceMs: Date.now(), saving });
const rolling = (maxUnavailable) => ({ strategy: { rollingUpdate: { maxUnavailable } } });

/** Its pods have been Ready for an hour, in turn on each of `nodes`. */
function running(replicas, { make = deployment, spec = {}, nodes = ['a'], annotations, podSpec, settings, kind } = {}) {
  const manifest = make('web', { replicas, annotations, spec: podSpec });
  const world = fakeWorkload(
    { ...manifest, kind: kind ?? manifest.kind, spec: { ...manifest.spec, ...spec } },
    settings,
  );
  for (let index = 0; index < replicas; index++) world.add(nodes[index % nodes.length]);
  minutesPass(60);
  return world;
}

test.each([
  ['a quarter of a Deployment, rounded down', 11, {}, 9],
  ['at least one pod', 3, { spec: rolling(0) }, 2],
  ['a number', 10, { spec: rolling(4) }, 6],
  ['a percentage', 10, { spec: rolling('59%') }, 5],
  ['never all the pods', 4, { spec: rolling('100%') }, 1],
  ['a quarter under Recreate', 8, { spec: { strategy: { type: 'Recreate' } } }, 6],
  ['a quarter of a ReplicaSet with no Deployment', 8, { kind: 'ReplicaSet' }, 6],
  ['one pod of a StatefulSet', 20, { make: statefulSet }, 19],
  ['a single replica', 1, {}, 0],
  ['the pods of a Job', 4, { kind: 'Job' }, 0],
  ['the pods of a workload that opts out', 4, { annotations: { 'neap.sh/pacing': 'false' } }, 0],
  ['any pod of a cluster that opts out', 4, { settings: { disruption: { pacing: false } } }, 0],
  [
    'any pod of a profile that opts out',
    4,
    { settings: { profiles: [{ name: 'default', disruption: { pacing: false } }] } },
    0,
  ],
  [
    'one pod of a workload that opts in',
    4,
    { annotations: { 'neap.sh/pacing': 'true' }, settings: { disruption: { pacing: false } } },
    3,
  ],
])('evicts %s, however many passes it makes', async (_what, replicas, options, left) => {
  const world = running(replicas, options);
  for (let passes = 0; passes < 3; passes++) await world.pass('a');
  expect(world.serving()).toBe(left);
});

test('leaves the pace to a PodDisruptionBudget', async () => {
  const world = running(4);
  world.budgets.push(disruptionBudget('web', { app: 'web', maxUnavailable: 4 }));
  expect([await world.pass('a'), world.serving()]).toEqual([[], 0]);
});

test('evicts a pod that is not Ready even when no other may go', async () => {
  const world = running(4);
  const sick = world.setReady(world.pods[3], false);
  expect(await world.pass('a')).toEqual(['paced']);
  expect(world.pods.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([sick]);
});

const claiming = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const selfAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [podTerm('web', 'kubernetes.io/hostname')] };

test.each([claiming('ReadWriteOnce'), { affinity: { podAffinity: selfAffinity } }])(
  'moves pods together that can run only on one node, but not for a saving (%#)',
  async (podSpec) => {
    const world = running(4, { podSpec });
    expect([await world.pass('a', drainFromNow(true)), world.serving()]).toEqual([['stuck'], 4]);
    expect([await world.pass('a'), world.serving()]).toEqual([[], 0]);
  },
);

test.each([
  ['ReadWriteMany', ['a']],
  ['ReadWriteOnce', ['a', 'a', 'a', 'b']],
])('paces pods that share a %s claim on the nodes %j', async (mode, nodes) => {
  const world = running(4, { podSpec: claiming(mode), nodes });
  expect([await world.pass('a'), world.serving()]).toEqual([['paced'], 3]);
});

test('waits for minReadySeconds', async () => {
  const world = running(4, { spec: { minReadySeconds: 90 } });
  await world.pass('a');
  world.replace();
  minutesPass(1);
  await world.pass('a');
  expect(world.serving()).toBe(4);
  minutesPass(1);
  await world.pass('a');
  expect(world.serving()).toBe(3);
});

test('moves a StatefulSet whose pods each take ten minutes to start, while a second drain waits for hours', async () => {
  const world = running(20, { make: statefulSet });
  world.pods[0].spec.nodeName = 'b';
  const drain = drainFromNow();
  for (let moved = 0; moved < 18; moved++) {
    await world.pass('a', drain);
    minutesPass(0.1);
    const [successor] = world.replace({ ready: false });
    minutesPass(10);
    expect([await world.pass('a', drain), await world.pass('b', drain)]).toEqual([['paced'], ['paced']]);
    expect(world.serving()).toBe(19);
    world.setReady(successor, true);
  }
});

test('waits for a scale-up that takes longer than drain.timeout', async () => {
  const world = running(4);
  world.controller.spec.replicas = 12;
  const drain = drainFromNow();
  for (let added = 0; added < 5; added++) {
    world.add('new');
    minutesPass(10);
    expect([await world.pass('a', drain), world.serving()]).toEqual([['paced'], 5 + added]);
  }
});

test('takes no more from a Deployment that is being scaled down than from one that has been', async () => {
  const world = running(12);
  world.controller.spec.replicas = 4;
  await world.pass('a');
  expect(world.serving()).toBe(11);
});

test('leaves the allowance to a rollout, until that is stuck', async () => {
  const world = running(8);
  world.add('new', { hash: 'next', ready: false });
  expect([await world.pass('a'), world.serving()]).toEqual([['paced'], 8]);
  minutesPass(16);
  await world.pass('a');
  expect(world.serving()).toBe(6);
});

describe('a workload that was broken before the drain', () => {
  function broken(options?) {
    const world = running(4, { nodes: ['a', 'a', 'a', 'b'], ...options });
    world.setReady(world.pods[3], false);
    return world;
  }

  test('gets drain.timeout to recover, and then loses one pod at a time', async () => {
    const world = broken();
    expect([await world.pass('a'), world.serving()]).toEqual([['paced'], 3]);
    minutesPass(16);
    for (let moved = 0; moved < 3; moved++) {
      await world.pass('a');
      await world.pass('a');
      expect(world.serving()).toBe(2);
      minutesPass(1);
      world.replace();
    }
    expect(await world.pass('a')).toEqual([]);
  });

  test('gets as long as its own progressDeadlineSeconds', async () => {
    const world = broken({ spec: { progressDeadlineSeconds: 3600 } });
    minutesPass(50);
    expect([await world.pass('a'), world.serving()]).toEqual([['paced'], 3]);
  });

  test('does not hold the drain with a pod that is never created', async () => {
    const world = broken();
    world.pods.pop();
    const drain = drainFromNow();
    minutesPass(16);
    await world.pass('a', drain);
    expect(world.serving()).toBe(2);
  });

  test.each([
    [false, [], 0],
    [true, ['stuck'], 3],
  ])('whose successors fail too is drained, unless for a saving (%s)', async (saving, delays, left) => {
    const world = broken();
    const drain = drainFromNow(saving);
    for (let passes = 0; passes < 3; passes++) {
      minutesPass(16);
      await world.pass('a', drain);
      world.replace({ ready: false });
    }
    expect([await world.pass('a', drain), world.serving()]).toEqual([delays, left]);
  });

  test('loses no more pods to a saving than its rollout allows', async () => {
    const worlds = [broken(), broken({ make: statefulSet }), broken({ spec: rolling(2) })];
    minutesPass(16);
    for (const world of worlds) await world.pass('a', drainFromNow(true));
    expect(worlds.map((world) => world.serving())).toEqual([3, 3, 2]);
    expect(await worlds[0].pass('a', drainFromNow(true))).toEqual(['stuck']);
  });

  test('loses no pod to an eviction outside a drain', async () => {
    const { kube, config, pods, evicting } = broken();
    minutesPass(60);
    expect(
      await evicting((evictor) => evictPaced({ kube, config, profile: 'default' }, evictor, podRecord(pods[0]))),
    ).toMatch(/^Deployment default\/web to have/);
  });
});

test('no later drain takes more from a workload whose successors have failed', async () => {
  const world = running(4, { nodes: ['a', 'b', 'b', 'b'] });
  await world.pass('a');
  const [successor] = world.replace({ ready: false });
  for (let hours = 0; hours < 5; hours++) {
    minutesPass(60);
    expect([await world.pass('b'), world.serving()]).toEqual([['stuck'], 3]);
  }
  world.setReady(successor, true);
  expect([await world.pass('b'), world.serving()]).toEqual([['paced'], 3]);
});

test('passes that run at once never exceed the allowance, in whatever order their requests arrive', async () => {
  const nodes = ['a', 'b', 'c', 'd'];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(12), { minLength: 100, maxLength: 100 }), async ([...delays]) => {
      const world = running(12, { nodes: [...nodes, 'a', 'a', 'a'] });
      world.beforeRequest = async () => {
        for (let turns = delays.pop() ?? 0; turns > 0; turns--) await new Promise(setImmediate);
      };
      await Promise.all([...nodes, 'a'].map((node) => world.pass(node).then(() => world.pass(node))));
      expect(world.serving()).toBe(9);
    }),
    { seed: 15, numRuns: 60 },
  );
});

describe('an eviction that does not happen', () => {
  async function failingWith(error) {
    const world = running(4, { nodes: ['a', 'b'] });
    world.beforeRequest = async (request) => {
      if (request.endsWith('/eviction')) throw error;
    };
    await world.pass('a').catch(() => undefined);
    world.beforeRequest = async () => {};
    return world;
  }

  test('keeps the allowance from other nodes while it may still arrive', async () => {
    const world = await failingWith(new Error('no answer'));
    expect([await world.pass('b'), world.serving()]).toEqual([['paced'], 4]);
    minutesPass(3);
    await world.pass('b');
    expect(world.serving()).toBe(3);
  });

  test('is made again at once by the next pass over its node', async () => {
    const world = await failingWith(new Error('no answer'));
    await world.pass('a');
    expect(world.serving()).toBe(3);
  });

  test('frees the allowance if it was refused', async () => {
    const world = await failingWith(new ApiError(403, {}));
    await world.pass('b');
    expect(world.serving()).toBe(3);
  });
});

test('a pass that has stalled since it read the pods evicts none', async () => {
  const world = running(4);
  world.beforeRequest = async (request) => request.endsWith('/configmaps') && minutesPass(1);
  expect([await world.pass('a'), world.serving()]).toEqual([['paced'], 4]);
});

test('a pass that only waits for successors lists no pods and writes nothing', async () => {
  const world = running(4);
  await world.pass('a');
  world.controller.status.availableReplicas = 3;
  world.requests.length = 0;
  expect(await world.pass('a')).toEqual(['paced']);
  expect(world.requests.filter((request) => !/^get |poddisruptionbudgets$/.test(request))).toEqual([]);
});
