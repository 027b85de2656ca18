import { describe, expect, test } from '@jest/globals';
import { settingsStamp } from '../../../../model/disruption/drift.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { noHistory } from '../../../../planner/disruption/history.ts';
import { L } from '../builders.ts';
import { chosen, input, HOUR, NOW, served } from './inputs.ts';
import { storedState } from '../../../../model/stored/state.ts';

const MINUTE = 60_000;
const UNHEALTHY = { ready: false, conditions: [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - MINUTE }] };
const busy = (more = {}) => ({ pods: [served('web', '1500m')], ...more });
const three = (more) => [busy(more), busy(more), busy(more)];
const search = (nodes, more = {}, settings = {}) =>
  planDisruptions(input({ ...settings, disruption: { budgets: [], ...settings.disruption } }, nodes, more));
const why = ({ stays }, name) => stays.get(name).blockers.find(({ kind }) => kind === 'canary')?.detail;
/** As the next leader reads them. */
const restored = (halts) => noHistory(storedState({ data: { halts: JSON.stringify(halts) } }).halts);

describe('a profile that is renamed or removed', () => {
  const old = { profile: 'old', drift: { kind: 'profile-removed' } };
  const [, ...rest] = three(old).map((node, n) => ({ ...node, machineId: `i-${n}` }));
  const fresh = (more = {}) => busy({ machineId: 'i-new', node: { createdMs: NOW }, ...more });
  /** The search `minutes` after the first node was seen to be gone. */
  const afterFirst = (others, minutes) => {
    const { history } = search([...rest, ...others], { history: search(three(old)).history });
    return search([...rest, ...others], { history, nowMs: NOW + minutes * MINUTE });
  };

  test('loses one node, and the rest after canaryFor', () => {
    expect(chosen(search(three(old)))).toEqual(['drift n0']);
    expect([9, 10].map((minutes) => afterFirst([fresh()], minutes).disruptions.length)).toEqual([0, 2]);
  });

  test('waits as long when the pods go to a profile that has been running for a day', () => {
    const veteran = fresh({ node: {} });
    expect(chosen(search([...three(old), veteran]))).toEqual(['drift n0']);
    expect(why(afterFirst([veteran], 9), 'n0')).toContain('have to run elsewhere for 10m');
    expect(afterFirst([veteran], 10).disruptions).toHaveLength(2);
  });

  test('begins with one node again if the first was rolled back', () => {
    const { history } = search(three(old));
    expect(search([...three(old), fresh({ node: {} })], { history, nowMs: NOW + HOUR }).disruptions).toHaveLength(1);
  });

  test('waits for the new node under a new leader too', () => {
    expect(why(search([...rest, fresh()]), 'n0')).toContain('has to stay healthy for 10m');
  });

  test.each([
    ['is unhealthy', fresh({ node: UNHEALTHY }), 'the rollout is halted'],
    ['runs nothing', fresh({ pods: [served('web', '1500m', { ready: false })] }), 'no pod is Ready'],
  ])('keeps its nodes if the new one %s', (_how, node, said) => {
    const found = afterFirst([node], 10);
    expect(chosen(found).filter((move) => move.startsWith('drift'))).toEqual([]);
    expect([why(found, 'n0'), why(found, 'n1')]).toEqual([
      expect.stringContaining(said),
      expect.stringContaining(said),
    ]);
  });

  test('stays halted once the unhealthy node has gone', () => {
    const history = restored(afterFirst([fresh({ node: UNHEALTHY })], 1).history.halts);
    expect(why(search(rest, { history }), 'n0')).toContain('the rollout is halted');
  });

  test('keeps its nodes while machines of the new profile fail to join', () => {
    const joinFailures = new Map([['default', { lastMs: NOW, message: 'no Node' }]]);
    expect(why(search(three(old), { joinFailures }), 'n0')).toContain('no Node');
  });
});

test('pods that a change drives into a new profile wait for its canary', () => {
  const profiles = [{ name: 'default', taints: [{ key: 'kept', effect: 'NoSchedule' }] }, { name: 'other' }];
  const nodes = [...three({ drift: { kind: 'settings' } }), busy({ profile: 'other', node: { createdMs: NOW } })];
  expect(
    [0, 10].map((minutes) => search(nodes, { nowMs: NOW + minutes * MINUTE }, { profiles }).disruptions.length),
  ).toEqual([0, 1]);
});

describe('a new image', () => {
  const x86 = (image, more = {}) => ({ image, instanceType: 'x86', ...more });
  const outdated = (target, more) => three(x86('ami-1', { drift: { kind: 'image', image: 'ami-1', target }, ...more }));
  const arm = busy({ image: 'ami-arm', instanceType: 'arm' });
  const current = (byType) => new Map([['default', new Map(Object.entries(byType))]]);
  const images = current({ x86: 'ami-bad', arm: 'ami-arm' });
  const halted = () => search([...outdated('ami-bad'), busy(x86('ami-bad', { node: UNHEALTHY }))], { images }).history;

  test('stays halted through a time when no image is known, and a change of leader', () => {
    const unknown = search(three(x86('ami-1')), { history: halted(), images: current({ x86: undefined }) });
    const found = search(outdated('ami-bad'), { history: restored(unknown.history.halts), images });
    expect([chosen(found), why(found, 'n0')]).toEqual([[], expect.stringContaining('the image ami-bad')]);
  });

  test('is halted by a node that turns unhealthy while no image is known', () => {
    const nodes = [...three(x86('ami-1')), busy(x86('ami-bad', { node: UNHEALTHY }))];
    const { history } = search(nodes, { images: current({ x86: undefined }) });
    expect(chosen(search(outdated('ami-bad'), { history, images }))).toEqual([]);
  });

  test('stays halted through a failure to join, and whichever old nodes are left', () => {
    const joinFailures = new Map([['default', { lastMs: NOW, message: 'no Node' }]]);
    const { history } = search(outdated('ami-bad'), { history: halted(), images, joinFailures });
    const older = outdated('ami-bad', { image: 'ami-0', drift: { kind: 'image', image: 'ami-0', target: 'ami-bad' } });
    expect(chosen(search(older, { history, images }))).toEqual([]);
  });

  test('is tried again once it has been superseded, and goes on once another node with it stays healthy', () => {
    const history = halted();
    const next = search(outdated('ami-3'), { history, images: current({ x86: 'ami-3' }) });
    expect([chosen(next), next.history.halts]).toEqual([['drift n0'], []]);
    expect(search([...outdated('ami-bad'), busy(x86('ami-bad'))], { history, images }).disruptions).toHaveLength(3);
  });

  test("is neither proven nor released by another architecture's image", () => {
    expect(chosen(search([...outdated('ami-bad'), arm], { images }))).toEqual(['drift n0']);
    const newArm = current({ x86: 'ami-bad', arm: 'ami-arm2' });
    expect(chosen(search([...outdated('ami-bad'), arm], { history: halted(), images: newArm }))).toEqual([]);
  });

  test('is not rolled out by expiry or consolidation while it is halted', () => {
    const settings = { disruption: { expireAfter: '1h', consolidateAfter: '0' } };
    const nodes = outdated('ami-bad', { type: L });
    expect(chosen(search(nodes, { history: halted(), images }, settings))).toEqual([]);
  });

  test('stays halted by what release 0.1.0 stored, until it is superseded', () => {
    const stamp = settingsStamp(input({}, []).config.profiles[0]);
    const version = `${stamp} its image, ami-1, has been superseded by ami-bad`;
    const history = restored([{ profile: 'default', version, node: 'sick' }]);
    expect(history.halts).toMatchObject([{ settings: stamp, image: 'ami-bad' }]);

    const unknown = search(three(x86('ami-1')), { history, images: current({ x86: undefined }) });
    const rewritten = { history: restored(unknown.history.halts) };
    expect(why(search(outdated('ami-bad'), { ...rewritten, images }), 'n0')).toContain('halted: sick');
    expect(chosen(search(outdated('ami-3'), { ...rewritten, images: current({ x86: 'ami-3' }) }))).toEqual([
      'drift n0',
    ]);
  });
});

test('a halt for new requirements ends when they change again', () => {
  const allowing = (...values) => ({
    profiles: [{ name: 'default', requirements: [{ key: 'topology.kubernetes.io/zone', values }] }],
  });
  const nodes = three({ drift: { kind: 'requirement', target: { key: 'k', operator: 'Exists', values: [] } } });
  const { history } = search([...nodes, busy({ node: UNHEALTHY })], {}, allowing('a', 'b'));
  expect(
    [allowing('b', 'a'), allowing('a')].map((settings) => search(nodes, { history }, settings).disruptions.length),
  ).toEqual([0, 1]);
});
