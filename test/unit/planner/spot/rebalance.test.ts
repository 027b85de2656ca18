import { expect, test } from '@jest/globals';
import { nodeLabels } from '../../../../model/catalog/offering.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { allowing } from '../../../support/refusing-cloud.ts';
import { input, NOW, served } from '../disruption/inputs.ts';
import { A, B, keeping, nodesByPool } from './rig.ts';

const web = (share = '0') => served('web', '1', { metadata: keeping(share) });

/** A node is `[type, capacityType, pods, more]`, and is named `n0`, `n1`, … All are in one zone. */
function disruptionsIn(layout, { spot = {}, capacityTypes = ['spot', 'on-demand'] } = {}) {
  const profiles = [{ name: 'default', requirements: [allowing(...capacityTypes)] }];
  const nodes = layout.map(([type, capacityType, pods, more], n) => {
    const labels = nodeLabels({ name: 'default', labels: {} }, type, { zone: 'a', capacityType });
    return { type, pods, node: { labels: { ...labels, 'kubernetes.io/hostname': `n${n}` } }, ...more };
  });
  const made = input({ spot, profiles, disruption: { consolidation: 'WhenEmpty' } }, nodes);
  const catalogs = [{ profile: made.config.profiles[0], instanceTypes: [A, B] }];
  const given = { ...made, snapshot: { ...made.snapshot, catalogs } };
  const { disruptions } = planDisruptions({ ...given, nowMs: NOW + 120_000, history: planDisruptions(given).history });
  return disruptions.map(({ reason, why, members, alsoTainted = [], buy }) => ({
    reason,
    why,
    evicted: members[0].pods?.length,
    alsoTainted: alsoTainted.map(({ nodeName }) => nodeName),
    buys: nodesByPool({ nodes: buy }),
  }));
}

const ALL_ON_SPOT = (share) => [
  [A, 'spot', [web(share)]],
  [B, 'spot', [web(share)]],
];

test('a replica that has landed on spot against its share moves to a new on-demand node', () => {
  expect(disruptionsIn(ALL_ON_SPOT('1'))).toEqual([
    {
      reason: 'rebalance',
      why: expect.stringContaining('has 2 of its 2 replicas on spot nodes, and too few on on-demand'),
      evicted: 1,
      alsoTainted: ['n1'],
      buys: { 'on-demand': 1 },
    },
  ]);
});

test("a profile's share is restored too, even for a single replica", () => {
  const layout = [[A, 'spot', [served('web', '1')]]];
  expect(disruptionsIn(layout, { spot: { onDemand: 1 } })).toMatchObject([{ evicted: 1, buys: { 'on-demand': 1 } }]);
});

test('nothing is evicted without a share, or if no on-demand node can be had', () => {
  expect([disruptionsIn(ALL_ON_SPOT('0')), disruptionsIn(ALL_ON_SPOT('1'), { capacityTypes: ['spot'] })]).toEqual([
    [],
    [],
  ]);
});

test('a workload that is all in one pool gets another, unless spot.diversify is off', () => {
  const layout = [
    [A, 'spot', [web()]],
    [A, 'spot', [web()]],
  ];
  expect(disruptionsIn(layout)).toMatchObject([
    { why: expect.stringContaining('2 of its 2 replicas in the spot pool A in a'), evicted: 1, buys: { 'B/a': 1 } },
  ]);
  expect(disruptionsIn(layout, { spot: { diversify: false } })).toEqual([]);
});

test('when its on-demand node drifts, the spot nodes with free capacity are tainted meanwhile', () => {
  const drift = { kind: 'image', image: 'old', target: 'new' };
  const layout = [
    [A, 'on-demand', [web('1')], { drift }],
    [B, 'spot', [served('other', '1')]],
    [A, 'spot', [served('web', '3500m', { metadata: keeping('1') })]],
  ];
  expect(disruptionsIn(layout)).toMatchObject([{ reason: 'drift', alsoTainted: ['n1'], buys: { 'on-demand': 1 } }]);
});
