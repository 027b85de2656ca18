import { describe, expect, test } from '@jest/globals';
import { toMicros } from '../../../../model/catalog/money.ts';
import { JOB_TAINT_KEY, LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { applyPlan } from '../../../../planner/apply-plan.ts';
import { plan } from '../../../../planner/plan.ts';
import { planAll, planRound } from '../../../../planner/round.ts';
import { fullNode, node, pods, snapshot, profileCatalog, typesBought } from '../builders.ts';
import { app, clusterWith, nth } from '../consolidation/rig.ts';
import { addedBy, committed, cpusOf, named, ON_DEMAND, reserved, savingsPlan, TYPES, WITH_SPOT } from './rig.ts';

const asking = (cpus: number, commitments: object, more: Partial<Snapshot> = {}) =>
  snapshot({
    catalogs: ON_DEMAND,
    pending: pods(cpus, 'web', { cpu: '1' }),
    commitments: committed(commitments),
    ...more,
  });

describe('with commitments, a plan', () => {
  test('spends what is reserved, and buys the rest where it is cheapest', () => {
    const given = asking(20, reserved('m.large', 3));
    const made = plan(given);
    expect([cpusOf(made, 'm.'), cpusOf(made, 'c.'), made.unschedulable]).toEqual([6, 14, []]);
    expect(addedBy(made, given)).toBe(5.6);
  });

  test('spends a savings plan before it buys spot', () => {
    const made = plan(asking(20, savingsPlan(1.6), { catalogs: WITH_SPOT }));
    expect([cpusOf(made, 'c.'), cpusOf(made, 'c.', 'spot')]).toEqual([8, 12]);
  });

  test('goes to the zone of a zonal Reserved Instance', () => {
    const { nodes } = plan(asking(2, reserved('m.large', 1, { zone: 'c' })));
    expect(nodes).toMatchObject([{ instanceType: 'm.large', zone: 'c', priceMicros: toMicros(1) }]);
  });

  test('buys no larger a machine than the pods need, however much is unused', () => {
    expect(typesBought(plan(asking(1, reserved('m.24xlarge', 10))))).toEqual(['m.large']);
    expect(typesBought(plan(asking(1, savingsPlan(1000))))).toEqual(['c.large']);
  });

  test('takes a reserved size that is somewhat too large, and leaves a huge one for later pods', () => {
    expect(typesBought(plan(asking(1, reserved('m.2xlarge', 1, { zone: 'a' }))))).toEqual(['m.2xlarge']);
    expect(typesBought(plan(asking(1, reserved('m.24xlarge', 1, { zone: 'a' }))))).toEqual(['c.large']);
  });

  test('makes room for expected growth only in a node that is covered too', () => {
    const withGrowth = (commitments: object) => {
      const growth = { cpu: 3000, memory: 0 };
      return typesBought(
        planRound({ snapshot: asking(1, commitments), leavingGroups: [], growth, nowMs: 0 }).round.pending,
      );
    };
    expect(withGrowth(reserved('m.large', 2))).toEqual(['m.xlarge']);
    expect(withGrowth(reserved('m.large', 1, { sizeFlexible: false }))).toEqual(['m.large']);
  });

  test('reopens a node that is closed to save money only if that keeps the bill down', () => {
    const boughtBeside = (type: string, commitments: object) => {
      const taints = [{ key: JOB_TAINT_KEY, effect: 'NoSchedule' as const }];
      const given = asking(2, commitments, { nodes: [node('closed', named(type), { taints, profile: 'default' })] });
      const closedToSave = new Map([['closed', named(type).offerings[0].priceMicros]]);
      return typesBought(planRound({ snapshot: given, leavingGroups: [], closedToSave, nowMs: 0 }).round.pending);
    };
    const exactly = (type: string) => reserved(type, 1, { sizeFlexible: false });
    expect(boughtBeside('c.large', {})).toEqual([]);
    expect(boughtBeside('c.large', exactly('m.large'))).toEqual(['m.large']);
    expect(boughtBeside('m.2xlarge', {})).toEqual(['c.large']);
    expect(boughtBeside('m.2xlarge', exactly('m.2xlarge'))).toEqual([]);
  });

  test('counts the limit on dollars at list prices, and leaves no pod waiting for the sake of a commitment', () => {
    const limits = { cluster: { priceMicros: toMicros(3.2) }, profiles: {} };
    const made = plan(asking(8, reserved('m.large', 4), { limits }));
    expect([cpusOf(made, 'c.'), made.unschedulable]).toEqual([8, []]);
  });
});

describe('a unit of a commitment is spent once', () => {
  test('by a launch that is still in flight', () => {
    const first = asking(2, reserved('m.large', 1));
    expect(typesBought(plan(first))).toEqual(['m.large']);
    const next = { ...applyPlan(first, plan(first)), pending: pods(2, 'later', { cpu: '1' }) };
    expect(typesBought(plan(next))).toEqual(['c.large']);
  });

  test('by a node that Neap did not launch', () => {
    const labels = { [LABEL.instanceType]: 'm.large', [LABEL.zone]: 'a' };
    const nodes = [fullNode('system', {}, { labels })];
    expect(typesBought(plan(asking(2, reserved('m.large', 1), { nodes })))).toEqual(['c.large']);
  });

  test('across profiles', () => {
    const teams = ['a', 'b'];
    const catalogs = teams.map((team) => profileCatalog(TYPES, { name: team, labels: { team } }));
    const pending = teams.flatMap((team) => pods(4, team, { cpu: '1' }, { nodeSelector: { team } }));
    const made = plan(asking(0, reserved('m.large', 3), { catalogs, pending }));
    expect([cpusOf(made, 'm.'), cpusOf(made, 'c.')]).toEqual([6, 2]);
  });

  test('across the pending pods, the headroom and minNodes', () => {
    const profile = { minNodes: 4, headroom: [{ pods: 2, requests: { cpu: '1' } }] };
    const made = planAll(asking(2, reserved('m.large', 3), { catalogs: [profileCatalog(TYPES, profile)] }), 0);
    expect(made.nodes.map(({ instanceType }) => instanceType)).toEqual(['m.large', 'm.large', 'm.large', 'c.large']);
  });

  test('and passes from a node that is leaving to its replacement', () => {
    const given = { catalogs: ON_DEMAND, commitments: committed(reserved('m.large', 1)) };
    const cluster = clusterWith([[named('m.large'), app(1, 'web', '2')]], given);
    const { round } = planRound({ snapshot: cluster.snapshot(), leavingGroups: [[nth(1)]], nowMs: 0 });
    expect(typesBought(round.leavingGroups[0])).toEqual(['m.large']);
  });
});
