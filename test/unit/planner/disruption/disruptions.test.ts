import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../../model/config/config.ts';
import { pdbRecord } from '../../../../model/kubernetes/pdb.ts';
import { describeDrift, driftOf, settingsStamp } from '../../../../model/disruption/drift.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { L, M } from '../builders.ts';
import { chosen, input, HOUR, kinds, NOW, served } from './inputs.ts';

const busy = (count, more = {}) =>
  Array.from({ length: count }, (_, n) => ({ pods: [served(`app${n}`, '1500m')], ...more }));
const expiring = (more = {}) => ({ disruption: { expireAfter: '1h', ...more } });
const notReady = (hours) => ({
  ready: false,
  conditions: [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - hours * HOUR }],
});

describe('blockers', () => {
  const budget = (name, spec, disruptionsAllowed, currentHealthy, desiredHealthy, expectedPods) =>
    pdbRecord({
      metadata: { name },
      spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
      status: { disruptionsAllowed, currentHealthy, desiredHealthy, expectedPods },
    });
  const marked = (annotations, more = {}) => ({ metadata: { annotations, ...more.metadata }, spec: more.spec });
  const bare = { metadata: { ownerReferences: [] } };
  const disk = { spec: { volumes: [{ name: 'tmp', emptyDir: {} }] } };

  test.each(
    [
      ['a bare pod', bare, [], 'bare-pod'],
      ['a bare pod that is marked safe', marked({ 'neap.sh/safe-to-evict': 'true' }, bare), []],
      [
        "a third party's pod",
        { metadata: { ownerReferences: [{ kind: 'Rollout', name: 'x', controller: true }] } },
        [],
      ],
      ['an emptyDir', disk, []],
      ['a hostPath', { spec: { volumes: [{ name: 'tmp', hostPath: { path: '/x' } }] } }, []],
      ['an emptyDir in memory', { spec: { volumes: [{ name: 'tmp', emptyDir: { medium: 'Memory' } }] } }, []],
      [
        'an expendable emptyDir',
        marked({ 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes': 'a, tmp' }, disk),
        [],
      ],
      ['a protected pod', marked({ 'karpenter.sh/do-not-disrupt': 'true' }), [], 'protected'],
      [
        'two budgets with room',
        {},
        [budget('a', {}, 1, 2, 1, 2), budget('b', {}, 1, 2, 1, 2)],
        'pod-disruption-budget',
      ],
      ['a budget that is spent', {}, [budget('a', {}, 0, 1, 1, 2)], 'pod-disruption-budget'],
      [
        'an unready pod under AlwaysAllow',
        { ready: false },
        [budget('a', { unhealthyPodEvictionPolicy: 'AlwaysAllow' }, 0, 0, 1, 1)],
      ],
      ['an unready pod whose budget is met', { ready: false }, [budget('a', {}, 0, 1, 1, 2)]],
      [
        'an unready pod whose budget is not met',
        { ready: false },
        [budget('a', {}, 0, 0, 1, 2)],
        'pod-disruption-budget',
      ],
    ].map(([name, pod, budgets, kind]) => ({ name, pod, budgets, kind })),
  )('$name: $kind', ({ pod, budgets, kind }) => {
    const found = planDisruptions(input(expiring(), [{ pods: [served('web', '1', pod)] }], { budgets }));
    expect(kind ? kinds(found, 'n0') : chosen(found)).toEqual([kind ?? 'expiry n0']);
  });

  test('a node with only a finished pod is empty', () => {
    const done = input({}, [{ type: M, pods: [{ ...served('job', '3'), status: { phase: 'Succeeded' } }] }]);
    done.snapshot.bound = done.snapshot.bound.filter(Boolean);
    expect(chosen(planDisruptions(done))).toEqual(['empty n0']);
  });

  test('after a drain was given up, an empty node waits only if it was empty then too', () => {
    const gaveUp = (cause) => ({ node: { gaveUp: cause, noDrainBeforeMs: NOW + 1 } });
    const found = planDisruptions(input({}, [gaveUp('empty'), gaveUp('drift')]));
    expect([chosen(found), kinds(found, 'n0')]).toEqual([['empty n1'], ['retry']]);
    expect(chosen(planDisruptions(input(expiring(), [{ ...gaveUp('expiry'), lastUsedMs: NOW }])))).toEqual([]);
  });

  test('a hard deadline outranks budgets, windows and pods, and not protection', () => {
    const windows = [{ kind: 'freeze', schedule: '* * * * *', duration: '1h' }];
    const nodes = [
      { pods: [served('a', '1', bare)] },
      { node: { protectedBy: 'x' } },
      { pods: [served('b', '1', marked({ 'neap.sh/do-not-evict': '' }))] },
    ];
    const found = planDisruptions(
      input({ disruption: { forceExpireAfter: '1d5m', budgets: [{ nodes: 0 }], windows } }, nodes),
    );
    expect(found.disruptions).toMatchObject([{ members: [{ nodeName: 'n0' }], forceAtMs: NOW + 900_000 }]);
  });

  test('a hard deadline that is long past still leaves time for a replacement', () => {
    expect(planDisruptions(input({ disruption: { forceExpireAfter: '1h' } }, busy(1))).disruptions[0].forceAtMs).toBe(
      NOW + 900_000,
    );
  });
});

describe('pacing', () => {
  test('a percentage is rounded up, and disruptions under way count', () => {
    expect(planDisruptions(input(expiring(), busy(11))).disruptions).toHaveLength(2);
    const moves = [
      {
        reason: 'drift',
        atOnce: 1,
        members: [0, 1].map((n) => ({ machineId: `i-${n}`, nodeName: `n${n}`, profile: 'default' })),
      },
    ];
    expect(chosen(planDisruptions(input(expiring(), busy(11), { disruptions: moves })))).toEqual(['expiry n2']);
  });

  test("a budget holds only for its reasons, and a profile's beside the cluster's", () => {
    const profiles = [
      { name: 'default', disruption: { budgets: [{ nodes: 1, reasons: ['empty'] }] } },
      { name: 'other' },
    ];
    const nodes = [{}, {}, { profile: 'other' }, { profile: 'other' }];
    const found = planDisruptions(
      input({ profiles, disruption: { budgets: [{ nodes: 0, reasons: ['drift'] }] } }, nodes),
    );
    expect([chosen(found), kinds(found, 'n1')]).toEqual([['empty n0,n2,n3'], ['budget']]);
  });

  test('an allow window follows its time zone through a change of the clocks', () => {
    const windows = [{ kind: 'allow', schedule: '0 22 * * *', duration: '4h', timeZone: 'America/New_York' }];
    const at = (time) => planDisruptions(input(expiring({ windows }), busy(1), { nowMs: Date.parse(time) }));
    expect(at('2026-03-07T02:30:00Z').stays.get('n0').blockers[0].detail).toContain('opens at 2026-03-07T03:00:00Z');
    expect(chosen(at('2026-03-07T06:59:00Z'))).toEqual(['expiry n0']);
    expect(chosen(at('2026-03-10T02:30:00Z'))).toEqual(['expiry n0']);
    expect(chosen(at('2026-03-10T06:30:00Z'))).toEqual([]);
  });

  test('two disruptions never count on the same free capacity', () => {
    const nodes = [...busy(2), { bornMs: NOW, pods: [served('small', '100m')] }];
    const found = planDisruptions(input(expiring({ budgets: [] }), nodes));
    expect(found.disruptions.map(({ buy }) => buy.length)).toEqual([0, 1]);
  });

  test('a node whose replacement would cross a limit stays, and says so', () => {
    const found = planDisruptions(input({ ...expiring(), limits: { nodes: 1 } }, busy(1)));
    expect(found.stays.get('n0').blockers).toMatchObject([
      { kind: 'no-room', detail: expect.stringContaining('limits.nodes') },
    ]);
  });
});

describe('expiry', () => {
  const dueAt = (settings, ageMs) =>
    [
      ...planDisruptions(
        input({ disruption: { budgets: [{ nodes: 0 }], ...settings } }, busy(100, { bornMs: NOW - ageMs })),
      ).stays.values(),
    ].filter(({ due }) => due).length;

  test('is staggered over the last tenth of the age', () => {
    const [early, middle, late] = [89, 95, 100].map((hours) => dueAt({ expireAfter: '100h' }, hours * HOUR));
    expect([early, middle > 25 && middle < 75, late]).toEqual([0, true, 100]);
  });

  test('never comes before the launch deadline', () => {
    expect([14, 15].map((minutes) => dueAt({ expireAfter: '1m' }, minutes * 60_000))).toEqual([0, 100]);
  });
});

describe('repair', () => {
  test.each([0, 1, 2])('goes before a hundred expired nodes, in search %i', (searches) => {
    const nodes = [{ node: notReady(1), pods: [served('web', '1')] }, ...busy(100)];
    const given = input(expiring(), nodes);
    const history = { ...planDisruptions(given).history, searches };
    expect(chosen(planDisruptions({ ...given, history }))[0]).toBe('repair n0');
  });

  test('waits for its time, and removes a dead node even if its pods have nowhere to go', () => {
    const at = (hours) => planDisruptions(input({ limits: { nodes: 1 } }, busy(1, { node: notReady(hours) })));
    expect([chosen(at(0.1)), chosen(at(1))]).toEqual([[], ['repair n0']]);
  });

  test('a node that is cut off is not empty because its pods are being deleted', () => {
    const pods = [served('db', '1', { metadata: { deletionTimestamp: new Date(NOW) } })];
    expect(chosen(planDisruptions(input({ disruption: { repair: false } }, [{ node: notReady(1), pods }])))).toEqual(
      [],
    );
  });

  test('the brake also keeps nodes that look empty because they are cut off', () => {
    const found = planDisruptions(input({}, [{ node: notReady(1) }, { node: notReady(0.1) }, ...busy(3)]));
    expect([chosen(found), kinds(found, 'n0'), kinds(found, 'n1')]).toEqual([[], ['brake'], ['brake']]);
  });
});

describe('drift', () => {
  const profile = (written) => configSchema.parse({ profiles: [{ name: 'p', ...written }] }).profiles[0];
  const drifted = busy(3, { drift: { kind: 'settings', target: 'v1-new' } });
  const search = (canaries, more) =>
    planDisruptions(input({ disruption: { budgets: [] } }, [...drifted, ...canaries], more));

  test('stamps are pinned, so that a new release rolls nothing', () => {
    const full = {
      labels: { b: '2', a: '1' },
      taints: [{ key: 'gpu', effect: 'NoSchedule' }],
      kubelet: { maxPods: 50 },
      aws: { subnets: ['subnet-2', 'subnet-1'], securityGroups: ['sg-1'], instanceProfile: 'nodes', diskGiB: 40 },
    };
    expect([profile({}), profile(full)].map(settingsStamp)).toEqual(['v1-586230423d92', 'v1-30681be238ff']);
  });

  test('only what a running machine cannot follow counts', () => {
    const labels = {
      'neap.sh/settings': settingsStamp(profile({})),
      'kubernetes.io/arch': 'amd64',
      'neap.sh/capacity-type': 'on-demand',
    };
    expect(
      driftOf(
        labels,
        profile({ weight: 5, limits: { nodes: 3 }, aws: { tags: { a: 'b' } }, disruption: { emptyFor: '1h' } }),
      ),
    ).toBeUndefined();
    expect(driftOf({ ...labels, 'neap.sh/settings': 'v2-later' }, profile({}))).toBeUndefined();
    const said = (written) => describeDrift(driftOf(labels, profile(written)), 'p');
    expect(said({ labels: { a: '1' } })).toBe('the settings of profile p have changed');
    expect(said({ requirements: [{ key: 'kubernetes.io/arch', values: ['arm64'] }] })).toContain('now requires');
  });

  test('one node goes first, and the rest once a new one has proved itself', () => {
    expect(search([]).disruptions).toHaveLength(1);
    expect(search(busy(1, { node: { createdMs: NOW - 60_000 } })).disruptions).toHaveLength(0);
    expect(search(busy(1)).disruptions).toHaveLength(3);
    expect(search([{ lastUsedMs: NOW }]).disruptions).toHaveLength(1);
  });

  test('a halt outlasts the node that became unhealthy, and ends with the next change', () => {
    const { history } = search(busy(1, { node: notReady(0.1) }));
    expect(kinds(search([], { history }), 'n0')).toEqual(['canary']);
    const profiles = [{ name: 'default', labels: { changed: 'again' } }];
    expect(planDisruptions(input({ profiles }, drifted, { history })).disruptions).toHaveLength(1);
  });

  test.each([
    ['did not join', [], { joinFailures: new Map([['default', { lastMs: NOW, message: 'no Node' }]]) }],
    ['is unhealthy', busy(1, { node: notReady(0.1) }), {}],
    ['runs nothing', [{ pods: [served('web', '1500m', { ready: false })] }], {}],
  ])('halts when the new node %s', (_how, canaries, more) => {
    const found = search(canaries, more);
    expect([chosen(found), kinds(found, 'n0')]).toEqual([[], ['canary']]);
  });
});

describe('consolidation', () => {
  const roomy = (pod = {}) => [{ type: L, pods: [served('web', '1', pod)] }];
  const later = (first, minutes, next = first) =>
    planDisruptions({ ...next, history: planDisruptions(first).history, nowMs: NOW + minutes * 60_000 });

  test('waits until the load has been steady, which small changes leave it', () => {
    const withPods = (...sizes) => input({}, [{ type: L, pods: sizes.map((cpu) => served('web', cpu)) }]);
    expect(planDisruptions(withPods('1')).lookAgainMs).toBe(NOW + 600_000);
    expect(chosen(later(withPods('1'), 9))).toEqual([]);
    expect(chosen(later(withPods('1'), 10, withPods('1', '200m')))).toEqual(['consolidation n0']);
    expect(chosen(later(withPods('1'), 10, withPods('1', '2')))).toEqual([]);
  });

  test('a steady node waits for those that have just emptied, but not for ever', () => {
    const beside = (cpu) => input({}, [...roomy(), { type: L, pods: [served('api', cpu)] }]);
    const step = ({ history }, minutes, cpu) =>
      planDisruptions({ ...beside(cpu), history, nowMs: NOW + minutes * 60_000 });
    const emptied = step(planDisruptions(beside('8')), 30, '1');
    expect([chosen(emptied), chosen(step(emptied, 40, '1'))]).toEqual([[], ['consolidation n0,n1']]);
    expect(chosen(step(step(emptied, 38, '3'), 45, '1'))).toEqual(['consolidation n0']);
  });

  test("every node has its reason to stay when one profile's budget holds back a proposal across profiles", () => {
    const profiles = [{ name: 'default' }, { name: 'slow', disruption: { budgets: [{ nodes: 1 }] } }];
    const nodes = Array.from({ length: 30 }, (_, n) => ({
      type: L,
      profile: n % 3 === 0 ? 'slow' : 'default',
      pods: [served(`app${n}`, '100m')],
    }));
    const { disruptions: moves, stays } = later(input({ profiles }, nodes), 10);
    expect([moves.length, moves[0].members.length + stays.size]).toEqual([1, 30]);
  });

  test("a workload's cap is a share of its pods at their peak", () => {
    const evictions = [
      { workload: 'default/Deployment/web', firstMs: NOW - 5 * HOUR, lastMs: NOW - 5 * HOUR, count: 2 },
    ];
    const peak = input({}, [{ type: L, pods: [served('web', '1'), served('web', '10m')] }]);
    expect(chosen(later(peak, 10, input({}, roomy(), { evictions })))).toEqual(['consolidation n0']);
  });

  test('leaves a pod that a drain has moved, and a workload that has had its evictions for the day', () => {
    const record = (hours, count) => [
      { workload: 'default/Deployment/web', firstMs: NOW - hours * HOUR, lastMs: NOW - hours * HOUR, count },
    ];
    const fresh = roomy({ metadata: { creationTimestamp: new Date(NOW - HOUR / 4) } });
    expect(kinds(later(input({}, fresh, { evictions: record(0.25, 1) }), 10), 'n0')).toEqual(['cooldown']);
    expect(kinds(later(input({}, roomy(), { evictions: record(5, 2) }), 10), 'n0')).toEqual(['eviction-cap']);
    expect(chosen(later(input({}, roomy(), { evictions: record(25, 2) }), 10))).toEqual(['consolidation n0']);
  });
});
