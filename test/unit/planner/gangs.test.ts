import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../model/config/config.ts';
import { pendingStateOf } from '../../../model/kubernetes/pods/pending-pod.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { conditionsAfter, requestRecord } from '../../../model/kubernetes/provisioning-request.ts';
import { taskGroupOf } from '../../../model/kubernetes/yunikorn.ts';
import { applicationsOf } from '../../../planner/gangs/applications.ts';
import { gangReadinessOf } from '../../../planner/gangs/readiness.ts';
import { isServed, ordinaryFromMs, reviewRequest } from '../../../planner/gangs/requests.ts';
import { planRound } from '../../../planner/round.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { CHECK, LACKS_NODE, member, placeholder, podTemplate, request } from '../../support/gangs.ts';
import { node, pod, pods, S, snapshot, profileCatalog } from './builders.ts';
import { chosen, input, NOW, served } from './disruption/inputs.ts';

const gang = (key, count, more = {}) => ({
  key,
  name: key,
  kind: 'buy',
  pods: pods(count, key, { cpu: '2' }),
  ...more,
});
const roundOf = (given, ...gangs) =>
  planRound({ snapshot: snapshot({ catalogs: [profileCatalog([S])], ...given }), leavingGroups: [], gangs, nowMs: 0 })
    .round;
const sizes = ({ nodes, placements, unschedulable }) => [nodes.length, placements.length, unschedulable.length];

describe('the stage', () => {
  test('a gang that a limit would cut buys nothing, and leaves the limit to the next', () => {
    const given = { nodes: [node('n', S)], limits: { cluster: { nodes: 3 }, profiles: {} } };
    const { gangs } = roundOf(given, gang('large', 5), gang('small', 4));
    expect([...gangs.values()].map(sizes)).toEqual([
      [0, 0, 1],
      [3, 1, 0],
    ]);
  });

  test('only its own gang counts on a held node, and it buys just the rest', () => {
    const given = { nodes: [node('held', S, { state: 'upcoming' })], pending: [pod('web', { cpu: '2' })] };
    const { pending, gangs } = roundOf(given, gang('other', 1), gang('owner', 3, { held: ['held'] }));
    expect([pending, ...gangs.values()].map(sizes)).toEqual([
      [1, 0, 0],
      [1, 0, 0],
      [2, 1, 0],
    ]);
  });

  test('a check counts neither on booked capacity nor on a node that is starting', () => {
    const nodes = [node('a', S), node('b', S), node('c', S, { state: 'upcoming' })];
    const check = (count) =>
      roundOf({ nodes }, gang('check', count, { kind: 'check' }), gang('had', 1, { kind: 'booked' }));
    expect([1, 2].map((count) => sizes(check(count).gangs.get('check')))).toEqual([
      [0, 1, 0],
      [0, 0, 1],
    ]);
  });

  test('neither a request nor headroom counts on a dedicated node', () => {
    const dedicated = node('d', S);
    const nodes = [{ ...dedicated, labels: { ...dedicated.labels, 'neap.sh/destination': 'v1-x' } }];
    const spare = [profileCatalog([S], { headroom: [{ pods: 1, requests: { cpu: 2 } }] })];
    const { gangs, headroom } = roundOf({ nodes, catalogs: spare }, gang('train', 1));
    expect([gangs.get('train'), headroom].map(sizes)).toEqual([
      [1, 0, 0],
      [1, 0, 0],
    ]);
  });

  test('a node is neither removed as empty nor consolidated while it is booked or swapping', () => {
    const nodes = [{}, {}, {}, { pods: [served('a', '100m')] }, { pods: [served('b', '100m')] }];
    const swaps = new Map(['n1', 'n3', 'n4'].map((name) => [name, 'spark']));
    const found = planDisruptions(input({}, nodes, { gangs: [gang('train', 1, { kind: 'booked' })], swaps }));
    expect(chosen(found)).toEqual(['empty n2']);
    expect(found.stays.get('n0').blockers[0].detail).toBe('its capacity is booked for train');
  });
});

describe('the verdict', () => {
  const claim = gang('g', 2);
  const on = (...names) => ({ nodes: [], placements: names.map((node) => ({ node, pods: [] })), unschedulable: [] });
  const cluster = [node('open', S), node('starting', S, { state: 'upcoming' })];
  const kindOf = (plan, held) =>
    gangReadinessOf(claim, plan, cluster, { held: new Map(Object.entries(held)), machines: 1 }).kind;

  test('is whole only once every node is usable', () => {
    expect(kindOf(on('open', 'own'), { own: true })).toBe('whole');
    expect(kindOf(on('open', 'own'), { own: false })).toBe('coming');
    expect(kindOf(on('starting', 'own'), { own: true })).toBe('coming');
  });

  test('stops buying once a second set of nodes has turned out not to hold the pods', () => {
    const buying = { ...on(), nodes: [{}] };
    expect([kindOf(buying, { a: true }), kindOf(buying, { a: true, b: true })]).toEqual(['coming', 'short']);
  });
});

describe('a ProvisioningRequest', () => {
  const { gangs: settings } = configSchema.parse({});
  const stamp = (atMs) => ({ lastTransitionTime: new Date(atMs).toISOString() });
  const said = (stage, before = [], atMs = NOW) =>
    conditionsAfter(before, { stage, reason: 'R', message: stage }, stamp(atMs));
  const record = (manifest, conditions) =>
    requestRecord({
      ...manifest,
      metadata: { ...manifest.metadata, creationTimestamp: new Date(NOW) },
      status: { conditions },
    });
  const review = (manifest, { conditions, afterMs = 0, spec, objects = {}, gangs = {}, ...consumers } = {}) =>
    reviewRequest(
      record(manifest, conditions),
      { bound: [], pending: [], former: [], ...consumers },
      {
        settings: configSchema.parse({ gangs }).gangs,
        objects,
        nowMs: NOW + afterMs,
        templates: new Map([['default/r', podTemplate('r', { spec }).template]]),
      },
    );

  test('asks for pods as the API server would admit them, without their gates', () => {
    const spec = { containers: [{ name: 'c', resources: { limits: { cpu: '2' } } }], schedulingGates: [{ name: 'g' }] };
    const objects = { LimitRange: [{ namespace: 'default', defaultRequests: { cpu: '1', memory: '1Ki' } }] };
    const { pods } = review(request('r', 2), { spec, objects }).claim;
    expect(pods.map(({ shape, gates }) => [shape.requests.cpu, shape.requests.memory, gates])).toEqual(
      Array(2).fill([2000, 1024, undefined]),
    );
  });

  test.each([
    [request('r', 1, { ValidUntilSeconds: '30' }), 29_000, undefined],
    [request('r', 1, { ValidUntilSeconds: '30' }), 30_000, 'Expired'],
    [request('r', 1), 7 * 86_400_000, 'Expired'],
    [request('r', 1, { ValidUntilSeconds: '-1' }), 0, 'InvalidParameter'],
    [request('r', 1, { noRetry: 'yes' }), 0, 'InvalidParameter'],
    [request('r', 0), 0, 'FailedToCreatePods'],
    [request('absent', 1), 59_000, undefined],
    [request('absent', 1), 60_000, 'FailedToCreatePods'],
  ])('fails, or does not yet: case %#', (manifest, afterMs, reason) => {
    expect(review(manifest, { afterMs }).answer?.reason).toBe(reason);
  });

  test('fails after gangs.validFor, unless it names a time of its own', () => {
    const reason = (afterMs, parameters) =>
      review(request('r', 1, parameters), { afterMs, gangs: { validFor: '1m' } }).answer?.reason;
    expect([reason(59_000), reason(60_000), reason(60_000, { ValidUntilSeconds: '90' })]).toEqual([
      undefined,
      'Expired',
      undefined,
    ]);
  });

  test('fails if it asks for more pods than gangs.maxPods', () => {
    const [within, beyond] = [3, 4].map((pods) => review(request('r', pods), { gangs: { maxPods: 3 } }));
    expect(within.claim.pods).toHaveLength(3);
    expect(beyond.answer).toMatchObject({
      reason: 'FailedToCreatePods',
      message: expect.stringMatching(/maxPods is 3/),
    });
  });

  test('is served by the instance that it names', () => {
    const all = [
      {},
      { className: CHECK },
      { className: CHECK, processorInstance: 'x' },
      { className: 'other.example' },
    ];
    const servedBy = (more) => all.map((each) => isServed(record(request('r', 1, each)), { ...settings, ...more }));
    expect(servedBy({})).toEqual([true, true, false, false]);
    expect(servedBy({ processorInstance: 'x' })).toEqual([false, false, true, false]);
    expect(servedBy({ provisioningRequests: false })).not.toContain(true);
  });

  test('books what its consumers have not taken, and lets them buy no more than it asked for', () => {
    const booked = (count, more, className) => {
      const { claim, plannable: seated } = review(request('r', count, { className }), {
        conditions: said('provisioned'),
        ...more,
      });
      return [claim.pods.length, seated.length];
    };
    const two = pods(2, 'consumer', {});
    expect(booked(5, { bound: two, former: two })).toEqual([1, 0]);
    expect(booked(3, { bound: two, pending: two })).toEqual([0, 1]);
    expect(booked(3, { pending: two }, CHECK)).toEqual([3, 0]);
    expect(review(request('r', 1), { conditions: said('provisioned'), afterMs: 600_000 })).toEqual({
      answer: expect.objectContaining({ stage: 'expired' }),
    });
  });

  test('lets a running gang replace a pod after its booking, and starts none piecemeal', () => {
    const conditions = said('expired', said('provisioned'));
    const pending = pods(2, 'consumer', {});
    const seated = (bound) => review(request('r', 3), { conditions, pending, bound }).plannable?.length ?? 0;
    expect([seated([]), seated(pods(2, 'running', {}))]).toEqual([0, 1]);
  });

  test('asks for a gang of its real pods, up to its count, when all have lost their nodes after its booking', () => {
    const pending = pods(4, 'consumer', {});
    const expired = { conditions: said('expired', said('provisioned')), pending };
    const overdue = { conditions: said('provisioned'), afterMs: 600_000, pending };
    for (const given of [expired, overdue]) {
      expect(review(request('r', 3), given).claim).toMatchObject({
        subject: { kind: 'expired ProvisioningRequest', name: 'r' },
        kind: 'buy',
        pods: pending.slice(0, 3),
      });
    }
    expect(review(request('r', 3, { className: CHECK }), expired)).toEqual({});
  });

  test('that does not exist holds its pods back for a minute, or for ever if another autoscaler answers requests', () => {
    const fromMs = (more) => ordinaryFromMs({ createdMs: NOW }, { ...settings, ...more });
    expect([{}, { provisioningRequests: false }, { processorInstance: 'x' }].map(fromMs)).toEqual([
      NOW + 60_000,
      Infinity,
      Infinity,
    ]);
  });

  test('never goes back on an answer, and keeps the time of a status that has not changed', () => {
    const provisioned = said('provisioned', said('open'), NOW + 1000);
    expect(provisioned).toMatchObject([
      { type: 'Accepted', ...stamp(NOW) },
      { type: 'Provisioned', status: 'True', ...stamp(NOW + 1000) },
    ]);
    const late = [said('open', provisioned), said('failed', provisioned), said('provisioned', said('failed'))];
    expect([...late, said('expired'), said('open', said('open'))]).toEqual(Array(5).fill(undefined));
  });
});

describe('a YuniKorn application', () => {
  const reported = (manifest) => ({ ...manifest, status: LACKS_NODE });
  const bound = (manifest) => ({ ...manifest, spec: { ...manifest.spec, nodeName: 'n' } });
  const applicationOf = (manifests, optedIn = true) =>
    applicationsOf(
      manifests.map((each) => ({ ...podRecord(each), optedIn })),
      ({ unschedulable }) => unschedulable !== undefined,
    )[0];
  const [first, second, third] = [0, 1, 2].map((index) => placeholder('app', index, 3));

  test('has one task group for a real pod and for placeholders with either marker', () => {
    const old = placeholder('app', 0, 1, { old: true });
    const annotated = { ...old.metadata, labels: { applicationId: 'app' } };
    expect([member('app', 0, 1).metadata, first.metadata, old.metadata, annotated].map(taskGroupOf)).toEqual(
      [false, true, true, true].map((placeholder) => ({ application: 'app', group: 'workers', placeholder })),
    );
  });

  test('is planned only once every member has a node or is reported to lack one', () => {
    expect(applicationOf([first, second, third]).claim).toBeUndefined();
    expect(applicationOf([reported(first), reported(second)]).claim.awaits).toMatch(/1 more placeholder/);
    expect(applicationOf([reported(first), second, third]).claim.awaits).toMatch(/2 more placeholders/);
    const { claim } = applicationOf([bound(first), reported(second), reported(third)]);
    expect([claim.pods.length, claim.awaits]).toEqual([2, undefined]);
    expect(applicationOf([first, second, third].map(reported), false).claim).toBeUndefined();
  });

  test('counts a real pod only if no placeholder is left for it', () => {
    const real = [0, 1, 2].map((index) => member('app', index, 2));
    const covered = (...manifests) => applicationOf(manifests).covered.length;
    expect(covered(bound(first), reported(second), ...real.map(reported))).toBe(2);
    expect(covered(bound(first), bound(second), real[0], real[1], reported(real[2]))).toBe(0);
  });

  test('is opted in by the name of its scheduler', () => {
    const manifest = reported(member('app', 0, 1));
    const demand = (more) =>
      pendingStateOf(manifest, podRecord(manifest), configSchema.parse({ pods: { labels: { a: 'b' }, ...more } }).pods);
    expect([demand({}), demand({ schedulerNames: ['yunikorn'] })]).toEqual([undefined, 'unschedulable']);
  });
});
