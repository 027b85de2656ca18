import { describe, expect, test } from '@jest/globals';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { readCordonedZones } from '../../../cli/live/cordoned-zones.ts';
import { zonesSchema } from '../../../model/config/zones.ts';
import { reviewCordons } from '../../../model/disruption/zone-failures.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { cordonsInForce, withCordon, withoutCordon } from '../../../model/stored/zone-cordon.ts';
import { zoneTaintFor } from '../../../workers/dispatcher/zones/cordons.ts';

const [NOW, MINUTE] = [Date.UTC(2030, 0, 1), 60_000];

const node = (zone, more = {}) => ({
  ...nodeRecord({ metadata: { labels: { [LABEL.zone]: zone, ...more.labels } } }),
  ...{ ready: true, createdMs: NOW - 1000 * MINUTE },
  ...{ ...more, labels: { [LABEL.zone]: zone, ...more.labels } },
});
const up = (count, zone) => Array.from({ length: count }, () => node(zone));
const down = (count, zone, minutesAgo = 1, more = {}) => {
  const conditions = [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - minutesAgo * MINUTE }];
  return Array.from({ length: count }, () => node(zone, { ready: false, conditions, ...more }));
};
const OTHERS = [...up(3, 'b'), ...up(3, 'c')];
const review = (nodes, { stored = [], atMs = NOW, ...settings } = {}) =>
  reviewCordons(stored, nodes, zonesSchema.parse(settings), atMs);
const zonesOf = (stored, atMs = NOW) => cordonsInForce(stored, atMs).map(({ zone }) => zone);
const byOperator = (zone) => ({ zone, by: 'operator', untilMs: NOW + 120 * MINUTE });

describe('a zone is cordoned', () => {
  test.each([
    ['all of two', down(2, 'a')],
    ['two that are tainted and stay', down(2, 'a', 1, { phase: 'retiring', leavingFor: 'rebalance' })],
    ['two of three', [...down(2, 'a'), ...up(1, 'a')]],
    ["a quarter, all of them Neap's", [...down(5, 'a', 1, { phase: 'ready' }), ...up(15, 'a')]],
    [
      'spot nodes that are still there after two minutes',
      down(3, 'a', 2, { labels: { [LABEL.capacityType]: 'spot' } }),
    ],
  ])('when its nodes fail together: %s', (_name, nodes) => {
    expect(review([...nodes, ...OTHERS])).toEqual([
      { zone: 'a', by: 'neap', reason: expect.stringMatching(/NotReady together/), untilMs: NOW + 30 * MINUTE },
    ]);
  });

  test('with a second one, while the third is healthy', () => {
    expect(zonesOf(review([...down(2, 'a'), ...down(2, 'b'), ...up(1, 'c')]))).toEqual(['a', 'b']);
  });

  test('although another zone has a node that has long been dead', () => {
    expect(zonesOf(review([...down(2, 'a'), ...down(1, 'b', 600), ...up(1, 'b')]))).toEqual(['a']);
  });
});

test.each([
  ['one node', [...down(1, 'a'), ...OTHERS]],
  ['a few of many', [...down(3, 'a'), ...up(20, 'a'), ...OTHERS]],
  ['failures far apart', [...down(1, 'a', 1), ...down(1, 'a', 10), ...OTHERS]],
  ['old failures', [...down(2, 'a', 45), ...OTHERS]],
  ['failures of a moment ago', [...down(2, 'a', 0.1), ...OTHERS]],
  ['the only zone', down(5, 'a')],
  ['the whole cluster, seen zone by zone', [...down(3, 'a'), ...down(3, 'b', 0.1), ...down(3, 'c', 0.1)]],
  ['some nodes of every zone', [...down(3, 'a'), ...down(1, 'b'), ...down(1, 'c'), ...OTHERS]],
  ['announced reclaims', [...down(3, 'a', 5, { notice: { kind: 'interruption' } }), ...OTHERS]],
  [
    'spot nodes that may be reclaimed',
    [...down(3, 'a', 1, { labels: { 'karpenter.sh/capacity-type': 'spot' } }), ...OTHERS],
  ],
  ["Neap's own removals", [...down(3, 'a', 1, { phase: 'terminating', leavingFor: 'empty' }), ...OTHERS]],
  ["another autoscaler's", [...down(3, 'a', 1, { taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }] }), ...OTHERS]],
  ['drained nodes', [...down(3, 'a', 1, { cordoned: true }), ...OTHERS]],
  ['nodes that are starting', [...down(3, 'a', 1, { createdMs: NOW - MINUTE }), ...OTHERS]],
])('no zone is cordoned for %s', (_name, nodes) => {
  expect(review(nodes)).toEqual([]);
});

describe("Neap's own cordon", () => {
  const failing = [...down(3, 'a'), ...OTHERS];
  const stored = review(failing);

  test('is renewed for as long as the nodes stay down, and then runs out', () => {
    let kept = stored;
    for (let minutes = 10; minutes <= 120; minutes += 10) {
      kept = review(failing, { stored: kept, atMs: NOW + minutes * MINUTE });
      expect(zonesOf(kept, NOW + minutes * MINUTE)).toEqual(['a']);
    }
    const healed = (atMs) => review([...up(3, 'a'), ...OTHERS], { stored: kept, atMs });
    expect([healed(kept[0].untilMs - 1), healed(kept[0].untilMs)]).toEqual([kept, []]);
  });

  test('lasts for zones.cordonFor', () => {
    expect(review(failing, { cordonFor: '7m' })).toMatchObject([{ zone: 'a', untilMs: NOW + 7 * MINUTE }]);
  });

  test('stays when the failed Nodes are deleted', () => {
    expect(review(OTHERS, { stored })).toEqual(stored);
  });

  test('is withdrawn when no other zone is left, and by the switch', () => {
    expect(review([...down(3, 'a'), ...down(3, 'b'), ...down(3, 'c')], { stored })).toEqual([]);
    const others = [byOperator('b'), byOperator('c')];
    expect(review(failing, { stored: [...stored, ...others] })).toEqual(others);
    expect(review(failing, { stored: [...stored, byOperator('b')], autoCordon: false })).toEqual([byOperator('b')]);
  });

  test('does not come back after an uncordon, until more nodes fail', () => {
    const ended = withoutCordon(stored, 'a', NOW);
    for (const atMs of [NOW, NOW + 29 * MINUTE, NOW + 31 * MINUTE])
      expect(zonesOf(review(failing, { stored: ended, atMs }), atMs)).toEqual([]);
    const atMs = NOW + 5 * MINUTE;
    expect(zonesOf(review([...failing, ...down(2, 'a', -4)], { stored: ended, atMs }), atMs)).toEqual(['a']);
  });

  test("outlasts an operator's shorter one", () => {
    const both = withCordon(stored, { ...byOperator('a'), untilMs: NOW + MINUTE });
    const by = (atMs) => cordonsInForce(review(failing, { stored: both, atMs }), atMs).map((cordon) => cordon.by);
    expect([by(NOW), by(NOW + 2 * MINUTE)]).toEqual([['operator'], ['neap']]);
  });
});

test("Neap's started nodes are closed, other nodes are avoided, and starting ones are left alone", () => {
  const own = (phase) => node('a', { phase, providerId: 'aws:///a/i-1', labels: { [LABEL.profile]: 'default' } });
  const nodes = [own('ready'), node('a'), own('initializing'), node('b')];
  expect(nodes.map((each) => zoneTaintFor(each, [byOperator('a')])?.effect)).toEqual([
    'NoSchedule',
    'PreferNoSchedule',
    undefined,
    undefined,
  ]);
});

test('the observer reads the cordons from the state, and finds none where it may not read it', async () => {
  const state = { metadata: { namespace: 'neap' }, data: { cordonedZones: JSON.stringify([byOperator('a')]) } };
  const kube = { list: async () => [state], get: async (path) => (path.includes('/neap/') ? state : undefined) };
  const forbid = () => Promise.reject(new ApiError(403, {}));
  const found = await Promise.all([
    readCordonedZones(kube, 'neap'),
    readCordonedZones(kube, undefined),
    readCordonedZones(kube, 'other'),
    readCordonedZones({ get: forbid }, 'neap'),
    readCordonedZones({ list: forbid }, undefined),
  ]);
  expect(found.map((cordons) => zonesOf(cordons))).toEqual([['a'], ['a'], [], [], []]);
});
