import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { pdbRecord } from '../../../../model/kubernetes/pdb.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { planRound } from '../../../../planner/round.ts';
import { withZonesCordoned } from '../../../../planner/snapshot/build-snapshot.ts';
import { L, when } from '../builders.ts';
import { chosen, HOUR, input, NOW, served } from './inputs.ts';

const MINUTE = 60_000;
const QUIET = { consolidation: 'WhenEmpty' };
const web = (count: number, more = {}) => Array.from({ length: count }, () => served('web', '500m', more));
const other = (cpu = '100m', more = {}) => served(`other-${cpu}`, cpu, more);
const cluster = (nodes, disruption = {}, more = {}) => input({ disruption: { ...QUIET, ...disruption } }, nodes, more);

/** The search that comes `ms` after the first. */
const after = (ms: number, given) =>
  planDisruptions({ ...given, nowMs: NOW + ms, history: planDisruptions(given).history });
const rebalances = (given, ms = 2 * MINUTE) =>
  after(ms, given).disruptions.filter(({ reason }) => reason === 'rebalance');
const whyNot = (given) =>
  after(2 * MINUTE, given)
    .stays.get('n0')
    .blockers.find(({ kind }) => kind === 'spread')?.detail;

const STACKED = [{ pods: web(4) }, { zone: 'b', pods: [other()] }];

describe('a stacked workload', () => {
  test('loses the fewest pods that mend it, after two minutes, and its node stays', () => {
    expect(rebalances(cluster(STACKED), MINUTE)).toEqual([]);
    expect(planDisruptions(cluster(STACKED)).lookAgainMs).toBe(NOW + 2 * MINUTE);
    expect(rebalances(cluster(STACKED))).toEqual([
      {
        reason: 'rebalance',
        why: 'Deployment default/web has 4 of its 4 replicas on node n0; moving 2 pods improves the spread',
        members: [{ machineId: 'i-0', nodeName: 'n0', profile: 'default', pods: ['n0-0', 'n0-1'] }],
        atOnce: 1,
        buy: [],
      },
    ]);
  });

  test('waits longer if it is only a little over half', () => {
    const given = cluster([{ pods: web(3) }, { zone: 'b', pods: web(1) }]);
    expect(rebalances(given, 19 * MINUTE)).toEqual([]);
    expect(rebalances(given, 20 * MINUTE)).toMatchObject([{ members: [{ pods: ['n0-0'] }] }]);
  });

  test('leaves consolidation the search after a rebalance, unless it is all in one place', () => {
    const searches = (given) => {
      const running = { reason: 'rebalance', members: [{ nodeName: 'gone', profile: 'default' }], atOnce: 1 };
      let { history } = planDisruptions({ ...given, disruptions: [running] });
      return [20, 21].map((minute) => {
        const found = planDisruptions({ ...given, nowMs: NOW + minute * MINUTE, history });
        ({ history } = found);
        return chosen(found);
      });
    };
    expect(searches(cluster([{ pods: web(3) }, { zone: 'b', pods: web(1) }]))).toEqual([[], ['rebalance n0']]);
    expect(searches(cluster(STACKED))[0]).toEqual(['rebalance n0']);
  });

  test('gets one node in another zone, which it shares with the other stacks of its node', () => {
    const api = [served('api', '250m'), served('api', '250m')];
    const [{ buy, members }] = rebalances(cluster([{ pods: [...web(2), ...api] }]));
    expect([buy.length, buy[0].zone === 'a', members[0].pods.length]).toEqual([1, false, 2]);
  });

  test('has the nodes of its zone tainted, where its pod would land again', () => {
    const [{ buy, members, alsoTainted }] = rebalances(cluster([{ pods: web(1) }, { type: L, pods: web(1) }]));
    expect([...members, ...(alsoTainted ?? [])].map(({ nodeName }) => nodeName).sort()).toEqual(['n0', 'n1']);
    expect([buy.length, buy[0].zone === 'a']).toEqual([1, false]);
  });

  test('takes an empty node before that is removed', () => {
    expect(chosen(after(2 * MINUTE, cluster([{ pods: web(2) }, { zone: 'b' }])))).toEqual(['rebalance n0']);
  });

  test('goes before one that is only in one zone', () => {
    const api = [served('api', '500m')];
    const nodes = [{ pods: api }, { pods: api }, { pods: web(2) }, { zone: 'b', type: L, pods: [other()] }];
    expect(chosen(after(2 * MINUTE, cluster(nodes)))).toEqual(['rebalance n2']);
  });

  test('is moved from beside a Job and a protected pod, which stay', () => {
    const job = other('100m', { spec: { restartPolicy: 'Never' } });
    const kept = other('50m', { metadata: { annotations: { 'neap.sh/do-not-evict': 'true' } } });
    expect(rebalances(cluster([{ pods: [...web(2), job, kept] }, STACKED[1]]))).toMatchObject([
      { members: [{ pods: ['n0-0'] }] },
    ]);
  });

  test('is planned for by its chosen pods alone while they move, and its node still counts for minNodes', () => {
    const given = input({ profiles: [{ name: 'default', minNodes: 2 }] }, STACKED);
    const { round } = planRound({ ...given, leavingGroups: [['n0']], onlyPods: new Map([['n0', ['n0-1']]]) });
    expect(round.leavingGroups).toMatchObject([
      { nodes: [], placements: [{ node: 'n1', pods: ['default/web-n0-1'] }] },
    ]);
    expect(round.minNodes.nodes).toEqual([]);
  });
});

describe('nothing is evicted', () => {
  const inZoneA = [{ pods: web(1) }, { pods: web(1) }];
  const hash = (value: string) => ({
    metadata: {
      labels: { app: 'web', [LABEL.templateHash]: value },
      ownerReferences: [{ kind: 'ReplicaSet', name: `web-${value}`, controller: true }],
    },
  });
  const cordoned = (given) => ({
    ...given,
    snapshot: withZonesCordoned(
      given.snapshot,
      ['b', 'c'].map((zone) => ({ zone, by: 'operator', untilMs: NOW + HOUR })),
    ),
  });
  const pinned = { spec: { nodeSelector: { [LABEL.zone]: 'a' } } };

  test.each([
    ['from a workload that is spread', cluster([{ pods: web(2) }, { zone: 'b', pods: web(1) }])],
    ['where it is turned off', cluster(STACKED, { rebalance: false })],
    [
      'where the profile turns it off',
      input({ profiles: [{ name: 'default', disruption: { rebalance: false } }] }, STACKED),
    ],
    [
      'from a workload that opts out',
      cluster([{ pods: web(2, { metadata: { annotations: { 'neap.sh/spread': 'false' } } }) }]),
    ],
    ['during a rollout', cluster([{ pods: [...web(2, hash('old')), ...web(1, hash('new'))] }, STACKED[1]])],
    ['while a replica is not Ready', cluster([{ pods: [...web(2), ...web(1, { ready: false })] }, STACKED[1]])],
    ['for zones, where the pods select one', cluster([{ pods: web(1, pinned) }, { pods: web(1, pinned) }])],
    ['for zones, where the others are out of use', cordoned(cluster(inZoneA))],
    [
      'for zones, where the profile allows one',
      input({ profiles: [{ name: 'default', requirements: [when(LABEL.zone, 'In', 'a')] }] }, inZoneA),
    ],
    ['where a limit allows no node', input({ limits: { nodes: 1 } }, [{ pods: web(2) }])],
    ['from a node that Neap does not own', { ...cluster(STACKED), nodes: cluster(STACKED).nodes.slice(1) }],
  ])('%s', (_name, given) => expect(rebalances(given, HOUR / 2)).toEqual([]));

  const evicted = (count: number, agoMs: number, rebalance = false) => ({
    evictions: [
      { workload: 'default/Deployment/web', firstMs: NOW - 25 * HOUR, lastMs: NOW - agoMs, count, rebalance },
    ],
  });
  const pdb = pdbRecord({
    metadata: { namespace: 'default', name: 'web' },
    spec: { selector: { matchLabels: { app: 'web' } }, maxUnavailable: 0 },
    status: { disruptionsAllowed: 0, currentHealthy: 4, desiredHealthy: 4, expectedPods: 4 },
  });
  const freeze = { kind: 'freeze', schedule: '0 0 * * *', duration: '23h', reasons: ['consolidation'] };

  test.each([
    [
      'a budget for consolidation',
      cluster(STACKED, { budgets: [{ nodes: 0, reasons: ['consolidation'] }] }),
      /budget of 0/,
    ],
    ['a window for consolidation', cluster(STACKED, { windows: [freeze] }), /freeze window/],
    ['a PodDisruptionBudget', cluster(STACKED, {}, { budgets: [pdb] }), /PodDisruptionBudget/],
    ['the cooldown', cluster(STACKED, {}, evicted(1, MINUTE, true)), /cooldown/],
    ['the cap on evictions', cluster(STACKED, {}, evicted(8, 2 * HOUR, true)), /evictions for the day/],
    ['protection', cluster([{ ...STACKED[0], node: { protectedBy: 'x' } }, STACKED[1]]), /protected/],
    [
      'a toleration of every taint',
      cluster([{ pods: web(2, { spec: { tolerations: [{ operator: 'Exists' }] } }) }]),
      /tolerates/,
    ],
    [
      'a protected node that would take the pod',
      cluster([inZoneA[0], { ...inZoneA[1], node: { protectedBy: 'x' } }]),
      /anywhere better/,
    ],
  ])('against %s, and the node says why', (_name, given, reason) => {
    expect(rebalances(given)).toEqual([]);
    expect(whyNot(given)).toMatch(reason);
  });

  test('except where a drain has just left all the pods in one place', () => {
    expect(rebalances(cluster(STACKED, {}, evicted(1, MINUTE)))).toHaveLength(1);
  });

  test('except where only savings have used up the cap on evictions', () => {
    expect(rebalances(cluster(STACKED, {}, evicted(8, 2 * HOUR)))).toHaveLength(1);
  });
});

test("a rebalance's evictions start no cooldown for consolidation", () => {
  const record = { workload: 'default/Deployment/web', firstMs: NOW - 25 * HOUR, lastMs: NOW, count: 1 };
  const search = (rebalance: boolean) =>
    planDisruptions(
      input({ disruption: { consolidateAfter: '0s' } }, [{ type: L, pods: web(1) }], {
        evictions: [{ ...record, rebalance }],
      }),
    );
  expect([chosen(search(true)), chosen(search(false))]).toEqual([['consolidation n0'], []]);
});

test('consolidation waits for a node whose budget a rebalance has just used up', () => {
  const spent = pdbRecord({
    metadata: { name: 'web' },
    spec: { selector: { matchLabels: { app: 'web' } }, maxUnavailable: 1 },
    status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2 },
  });
  const search = (agoMs: number, sinceMs?: number) => {
    const record = { workload: 'default/Deployment/web', firstMs: NOW - agoMs, lastMs: NOW - agoMs, count: 1 };
    const nodes = [web(1), [other()]].map((pods) => ({ type: L, pods }));
    const given = input({}, nodes, { budgets: [spent], evictions: [{ ...record, rebalance: true }] });
    const { history } = planDisruptions({ ...given, evictions: [], nowMs: NOW - HOUR });
    return chosen(planDisruptions({ ...given, history: { ...history, deferral: sinceMs && { sinceMs } } }));
  };
  expect([search(5000), search(3 * MINUTE)]).toEqual([[], ['consolidation n1']]);
  // The wait for the rebalance itself has not used this one up, but there is a limit to both.
  expect([search(5000, NOW - 16 * MINUTE), search(5000, NOW - HOUR)]).toEqual([[], ['consolidation n1']]);
});

describe('after a rebalance', () => {
  /** What each search chooses. `n0` has been rebalanced, and rests in the first. */
  function searches(nodes, minutes: number[]) {
    const given = input({}, nodes);
    let { history } = planDisruptions({ ...given, nowMs: NOW - HOUR });
    history = { ...history, wasRebalancing: true };
    return minutes.map((minute) => {
      const nodes = given.nodes.map((own, n) => ({ ...own, resting: n === 0 && minute === 0 }));
      const found = planDisruptions({ ...given, nodes, nowMs: NOW + minute * MINUTE, history });
      ({ history } = found);
      return chosen(found);
    });
  }

  test('consolidation waits until the resting node can be part of its set', () => {
    const nodes = ['100m', '200m', '300m'].map((cpu) => ({ type: L, pods: [other(cpu)] }));
    const [resting, waiting, together] = searches(nodes, [0, 1, 11]);
    expect([resting, waiting]).toEqual([[], []]);
    expect(together).toEqual([expect.stringMatching(/^consolidation .*n0/)]);
  });

  test('a lesser rebalance waits for as long as consolidation does', () => {
    const nodes = [[other()], web(3), web(1)].map((pods, n) => ({ type: L, zone: n === 2 ? 'b' : 'a', pods }));
    expect(searches(nodes, [0, 1, 2])).toEqual([[], [], []]);
  });
});

describe('a drifted node', () => {
  const nodes = (node = {}) => [
    { pods: web(1), drift: { kind: 'settings', target: 'v1-x' }, node },
    { zone: 'b', pods: web(1) },
  ];

  test("is replaced in another zone than its pod's peer, whose node is tainted meanwhile", () => {
    const [{ reason, alsoTainted, buy }] = planDisruptions(cluster(nodes())).disruptions;
    expect([reason, alsoTainted?.[0].nodeName, buy.length, buy[0].zone === 'b']).toEqual(['drift', 'n1', 1, false]);
  });

  test('goes all the same where the spread cannot be kept', () => {
    const { disruptions } = planDisruptions(input({ limits: { nodes: 2 } }, nodes()));
    expect(disruptions).toMatchObject([{ reason: 'drift', buy: [] }]);
    expect(disruptions[0].alsoTainted).toBeUndefined();
  });
});
