import { describe, expect, test } from '@jest/globals';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { NOT_ITS_TURN } from '../../../../planner/consolidation/blockers.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { L, S } from '../builders.ts';
import { chosen, HOUR, input, kinds, NOW, served } from './inputs.ts';

const MINUTE = 60_000;
const SAVING = { consolidateAfter: '0' };
const EXPIRING = { expireAfter: '1h' };

const job = (ageMs, { cpu = '500m', kind = 'Job', metadata, spec } = {}) =>
  served('batch', cpu, {
    metadata: {
      ownerReferences: [{ kind, name: 'batch', controller: true }],
      creationTimestamp: new Date(NOW - ageMs),
      ...metadata,
    },
    spec: { restartPolicy: 'Never', ...spec },
  });
const waiting = (reason, forMs, effect, more = {}) => ({
  jobWait: { reason, sinceMs: NOW - forMs },
  taints: effect ? [{ key: 'neap.sh/awaiting-jobs', effect }] : [],
  ...more,
});
const oversized = (pods, node) => ({ type: L, pods, node });
const roomy = { type: L, pods: [served('web', '1')], node: { protectedBy: 'neap.sh/do-not-remove' } };
const search = (disruption, nodes, more) => planDisruptions(input({ disruption }, nodes, more));
const marks = (...given) => search(...given).jobWaits.get('n0');

describe('a saving', () => {
  test.each([
    ['a Job', {}],
    ['a Job that restarts on failure', { spec: { restartPolicy: 'OnFailure' } }],
    ['a Job in a snapshot that has no restart policies', { spec: { restartPolicy: undefined } }],
    ['a step of a workflow', { kind: 'Workflow' }],
    ['a Spark executor', { kind: 'Pod' }],
  ])('spares %s, however old', (_what, options) => {
    const found = search(SAVING, [oversized([job(100 * HOUR, options)], waiting('consolidation', 99 * HOUR))]);
    expect([chosen(found), kinds(found, 'n0')]).toEqual([[], ['job']]);
  });

  test.each([
    ['evictJobs', { evictJobs: true }, {}],
    ['its own mark', {}, { metadata: { annotations: { 'neap.sh/safe-to-evict': 'true' } } }],
  ])('evicts a Job with %s', (_what, settings, options) => {
    expect(chosen(search({ ...SAVING, ...settings }, [oversized([job(HOUR, options)])]))).toEqual(['consolidation n0']);
  });

  test('takes the surplus node that has no Job, or waits on only as many nodes as are surplus', () => {
    const surplus = (...pods) =>
      planDisruptions(
        input(
          { profiles: [{ name: 'default', replicas: 1 }] },
          pods.map((own) => oversized(own)),
        ),
      );
    const found = surplus([job(HOUR)], [served('a', '1'), served('b', '1')]);
    expect([chosen(found), found.jobWaits.size]).toEqual([['surplus n1'], 0]);
    expect([...surplus([job(HOUR)], [job(HOUR)]).jobWaits.values()]).toEqual([
      { wait: { reason: 'surplus', sinceMs: NOW }, effect: 'PreferNoSchedule' },
    ]);
  });

  test('marks only a node that would go without its Jobs, and takes no budget for it', () => {
    expect(marks(SAVING, [{ type: S, pods: [job(HOUR, { cpu: '1500m' })] }])).toBeUndefined();
    const wait = { reason: 'consolidation', sinceMs: NOW };
    expect(marks(SAVING, [oversized([job(HOUR)])])).toEqual({ wait });
    expect(marks(SAVING, [oversized([job(HOUR)]), roomy])).toEqual({ wait, effect: 'PreferNoSchedule' });
    const closed = oversized([job(MINUTE)], waiting('consolidation', HOUR, 'NoSchedule'));
    expect(chosen(search({ ...SAVING, budgets: [{ nodes: 1 }] }, [closed, oversized([served('web', '1')])]))).toEqual([
      'consolidation n1',
    ]);
  });

  test.each([
    ['the Job that was there at first still runs', [2 * HOUR, MINUTE], undefined],
    ['short Jobs keep arriving', [10 * MINUTE, MINUTE], 'NoSchedule'],
    ['a Job has run for longer than the node had waited for it', [31 * MINUTE], undefined],
  ])('whether the node is closed after an hour, when %s', (_when, ages, effect) => {
    const node = oversized(
      ages.map((ageMs) => job(ageMs)),
      waiting('consolidation', HOUR),
    );
    expect(marks(SAVING, [node])).toEqual({ wait: node.node.jobWait, effect });
  });

  test('does not close a node whose pods have room elsewhere, nor open a closed one for that', () => {
    const node = oversized([job(MINUTE)], waiting('consolidation', HOUR));
    expect(marks(SAVING, [node, roomy]).effect).toBe('PreferNoSchedule');
    const closed = oversized([job(MINUTE)], waiting('consolidation', HOUR, 'NoSchedule'));
    expect(marks(SAVING, [closed, roomy]).effect).toBe('NoSchedule');
  });

  test('removes a closed node as soon as its last Job has ended, also under a new leader', () => {
    const closed = waiting('consolidation', HOUR, 'NoSchedule');
    expect(chosen(search({}, [oversized([served('web', '1')], closed)]))).toEqual(['consolidation n0']);
    expect(chosen(search({}, [{ ...oversized([], closed), lastUsedMs: NOW }]))).toEqual(['empty n0']);
    expect(kinds(search({}, [{ ...oversized([], waiting('consolidation', HOUR)), lastUsedMs: NOW }]), 'n0')).toEqual([
      'waiting',
    ]);
  });
});

describe('the taint NoSchedule', () => {
  const closed = (more) => oversized([job(MINUTE)], waiting('consolidation', HOUR, 'NoSchedule', more));

  test.each(
    [
      ['protection', SAVING, { protectedBy: 'neap.sh/do-not-remove' }],
      ['a pause', SAVING, { paused: true }],
      ['the policy WhenEmpty', { consolidation: 'WhenEmpty' }],
      ['a budget of no nodes', { budgets: [{ nodes: 0 }] }],
      ['a freeze', { windows: [{ kind: 'freeze', schedule: '0 0 * * *', duration: '24h' }] }],
      ['a saving that has become too small', { minSavingPercent: 99 }],
    ].map(([what, settings, node]) => ({ what, settings, node })),
  )('ends with $what', ({ settings, node }) => {
    expect(marks(SAVING, [closed()]).effect).toBe('NoSchedule');
    expect(marks(settings, [closed(node)]).effect).toBeUndefined();
  });

  test('stays after the last Job while the removal has yet to be simulated', () => {
    const settings = { minSavingPercent: 99 };
    const node = oversized([served('web', '1')], waiting('consolidation', HOUR, 'NoSchedule'));
    const { history } = search(settings, [node]);
    history.lastSimulation.results.get('n0').blocker = NOT_ITS_TURN;
    // The history is copied on its way to the planner's thread.
    const found = search(settings, [node], { history: structuredClone(history) });
    expect(found.stays.get('n0').blockers).toEqual([NOT_ITS_TURN]);
    expect(found.jobWaits.get('n0')).toEqual({ wait: node.node.jobWait, effect: 'NoSchedule' });
  });

  test('gives way to a pod that can run nowhere else', () => {
    const given = input({ disruption: SAVING }, [closed()]);
    const pinned = served('pinned', '100m', { spec: { nodeSelector: { 'kubernetes.io/hostname': 'n0' } } });
    given.snapshot.pending = [podRecord({ ...pinned, metadata: { ...pinned.metadata, name: 'pinned' } })];
    expect(planDisruptions(given).jobWaits.get('n0')).toEqual({ wait: closed().node.jobWait });
  });

  test('is on a tenth of the nodes at most, and stays where it is', () => {
    const nodes = Array.from({ length: 15 }, (_, n) =>
      oversized([job(MINUTE)], waiting('expiry', HOUR + (n === 3 ? 1 : 0), n === 12 ? 'NoSchedule' : undefined)),
    );
    const tainted = [...search(EXPIRING, nodes).jobWaits].filter(([, { effect }]) => effect === 'NoSchedule');
    expect(tainted.map(([name]) => name).sort()).toEqual(['n12', 'n3']);
  });
});

describe('expiry and drift', () => {
  const drift = { kind: 'settings' };

  test.each([
    ['expiry', EXPIRING, {}],
    ['drift', {}, { drift }],
  ])('%s waits for jobTimeout from the time on the Node, not from the start of the Job', (reason, settings, own) => {
    const after = (node) => search(settings, [{ pods: [job(100 * HOUR)], node, ...own }]);
    expect(after().jobWaits.get('n0')).toEqual({ wait: { reason, sinceMs: NOW } });
    expect(after().stays.get('n0').outdated).toBe(reason);
    const { remedy } = after(waiting(reason, 23 * HOUR)).stays.get('n0').blockers[0];
    expect(remedy).toContain('2026-03-04T13:00:00Z');
    expect(chosen(after(waiting(reason, 24 * HOUR)))).toEqual([`${reason} n0`]);
    expect(after(waiting('consolidation', 50 * HOUR)).jobWaits.get('n0').wait).toEqual({ reason, sinceMs: NOW });
  });

  test('a Job that came late gets half of the time, and closes the node', () => {
    const late = (ageMs, options) =>
      search(EXPIRING, [{ pods: [job(ageMs, options)], node: waiting('expiry', 30 * HOUR) }]);
    expect([chosen(late(11 * HOUR)), chosen(late(12 * HOUR))]).toEqual([[], ['expiry n0']]);
    expect(chosen(late(HOUR, { spec: { tolerations: [{ operator: 'Exists' }] } }))).toEqual(['expiry n0']);
    const beside = (...pods) =>
      marks(EXPIRING, [{ pods: [job(50 * HOUR), ...pods], node: waiting('expiry', 12 * HOUR) }]);
    expect([beside().effect, beside(job(HOUR)).effect]).toEqual([undefined, 'NoSchedule']);
  });

  test('the wait keeps its start under protection, and while the current image is not known', () => {
    const protectedNode = waiting('expiry', HOUR, 'NoSchedule', { protectedBy: 'neap.sh/do-not-remove' });
    expect(marks(EXPIRING, [{ pods: [job(MINUTE)], node: protectedNode }])).toEqual({ wait: protectedNode.jobWait });
    const node = waiting('drift', HOUR);
    const nodes = [{ pods: [job(MINUTE)], node, image: 'old', instanceType: S.name }];
    expect(marks({}, nodes)).toEqual({ wait: node.jobWait });
    expect(marks({}, nodes, { images: new Map([['default', new Map([[S.name, 'old']])]]) })).toEqual({});
  });

  test('no wait begins for a node that cannot be replaced, and that is said', () => {
    const found = planDisruptions(input({ disruption: EXPIRING, limits: { nodes: 1 } }, [{ pods: [job(HOUR)] }]));
    expect([found.jobWaits.size, kinds(found, 'n0')]).toEqual([0, ['job', 'no-room']]);
  });
});

test.each([
  ['expiry', { ...EXPIRING, jobTimeout: '0' }, {}],
  ['expiry', { forceExpireAfter: '1h' }, {}],
  ['maintenance', {}, { notice: { kind: 'maintenance', detail: 'a reboot' } }],
  [
    'repair',
    { repairBrake: 1 },
    { ready: false, conditions: [{ type: 'Ready', status: 'False', sinceMs: NOW - HOUR / 2 }] },
  ],
])('%s with %j does not wait for a Job', (reason, settings, node) => {
  expect(chosen(search(settings, [{ pods: [job(HOUR)], node }]))).toEqual([`${reason} n0`]);
});
