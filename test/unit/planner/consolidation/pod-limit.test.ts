import { describe, expect, test } from '@jest/globals';
import { applyPlan } from '../../../../planner/apply-plan.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { afterBuying, daemonSet, instanceType, node, pods, snapshot, profileCatalog } from '../builders.ts';
import { app, clusterWith, type Layout, nth, outline, termsOf } from './rig.ts';

const ROOMY = instanceType('roomy', 1, { cpu: '64', memory: '64Gi', pods: '737' });
const selling = (profile = {}) => ({
  catalogs: [profileCatalog([ROOMY], profile)],
  spread: { zones: false, nodes: false },
});
const tiny = (count: number, name = 'tiny') => pods(count, name, { cpu: '10m' });
const podsPerNode = ({ nodes }) => nodes.map(({ pods }) => pods.length).sort((a, b) => b - a);

describe('a new node', () => {
  test('is planned for 110 pods, those of DaemonSets included', () => {
    const given = { ...selling(), daemonSets: [daemonSet('logs', {}), daemonSet('cni', {})] };
    expect(podsPerNode(plan(snapshot({ ...given, pending: tiny(216) })))).toEqual([108, 108]);
    expect(plan(snapshot({ ...given, pending: tiny(217) })).nodes).toHaveLength(3);
  });

  test.each([
    [50, 6],
    [300, 1],
  ])('is planned for the %d pods of kubelet.maxPods', (maxPods, nodes) => {
    expect(plan(snapshot({ ...selling({ kubelet: { maxPods } }), pending: tiny(300) })).nodes).toHaveLength(nodes);
  });

  test('is not bought again by the next plan, nor filled further by a later stage', () => {
    const first = snapshot({ ...selling(), pending: tiny(220) });
    const made = plan(first);
    expect(plan(afterBuying(first, made)).nodes).toEqual([]);
    expect(podsPerNode(plan({ ...applyPlan(first, made), pending: tiny(1, 'late') }))).toEqual([1]);
  });
});

describe('an existing node', () => {
  const holding = (count: number): Layout => [ROOMY, app(count, `web-${count}`, '10m')];
  /** Its nodes report their kubelets' own limit, as usable ones do. */
  function running(layouts: Layout[], profile = {}) {
    const cluster = clusterWith(layouts, selling(profile));
    for (const { node } of cluster.machines.values()) node.allocatable = ROOMY.allocatable;
    return cluster;
  }
  const proposed = (layouts: Layout[], profile = {}) => outline(consolidate(termsOf(running(layouts, profile))));

  test('takes pending pods up to the limit of its kubelet, as kube-scheduler will have it', () => {
    const nodes = [node('old', ROOMY, { profile: 'default' })];
    expect(plan(snapshot({ ...selling(), nodes, pending: tiny(300) })).nodes).toEqual([]);
  });

  test('is not filled beyond 110 pods by consolidation, unless the profile allows more', () => {
    expect(proposed([holding(100), holding(11)])).toEqual([]);
    expect(proposed([holding(100), holding(10)])).toEqual(['1 > nothing']);
    expect(proposed([holding(100), holding(11)], { kubelet: { maxPods: 200 } })).toEqual(['1 > nothing']);
  });

  test('is not replaced for holding more', () => {
    expect(proposed([holding(300)])).toEqual([]);
  });

  test('takes more from a drain only if no node can be bought', () => {
    const before = running([holding(110), holding(20)]).snapshot();
    expect(podsPerNode(reschedule(before, [nth(2)]).plan)).toEqual([20]);
    const atLimit = reschedule({ ...before, limits: { cluster: { nodes: 2 }, profiles: {} } }, [nth(2)]).plan;
    expect(atLimit).toMatchObject({ nodes: [], placements: [{ node: nth(1) }], unschedulable: [] });
  });
});
