import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { container, instanceType, L, M, S } from '../builders.ts';
import { chosen, input, kinds, NOW, served } from './inputs.ts';

const MINUTE = 60_000;
/** It costs a tenth more than `L`, which is less than the usual minimum saving. */
const G = instanceType(
  'G',
  4.1,
  { cpu: '8', memory: '16Gi', 'nvidia.com/gpu': '1' },
  { labels: { [LABEL.gpuModel]: 't4' } },
);
const inference = served('model', '0', { spec: { containers: [container({ 'nvidia.com/gpu': '1' })] } });
const web = (spec = {}) => served('web', '8', { metadata: { creationTimestamp: new Date(NOW - MINUTE) }, spec });
/** The pods of `web` were moved a minute ago, and have no evictions left for the day. */
const evictions = [{ workload: 'default/Deployment/web', firstMs: NOW - MINUTE, lastMs: NOW - MINUTE, count: 99 }];

/** The plan some minutes after the GPU pod has left `n0`, if it has. */
function after(minutes: number, pods, settings = {}, others = []) {
  const at = (nowMs: number, onGpuNode, history?) => {
    const given = input(
      { spread: { zones: false, nodes: false }, ...settings },
      [{ type: G, pods: onGpuNode }, ...others],
      { nowMs, history, evictions },
    );
    const catalogs = given.snapshot.catalogs.map((catalog) => ({ ...catalog, instanceTypes: [S, M, L, G] }));
    return planDisruptions({ ...given, snapshot: { ...given.snapshot, catalogs, spread: given.config.spread } });
  };
  const busy = at(NOW - 60 * MINUTE, [inference, web()]);
  return at(NOW + minutes * MINUTE, pods, at(NOW, pods, busy.history).history);
}

describe('a GPU node whose GPU work has ended', () => {
  test('is replaced as soon as an empty one would go, whatever the cooldown, the cap and the thresholds', () => {
    expect(kinds(after(4, [web()]), 'n0')).toEqual(['waiting']);
    const plan = after(5, [web()]);
    expect(chosen(plan)).toEqual(['consolidation n0']);
    expect(plan.disruptions[0].buy).toMatchObject([{ instanceType: 'L' }]);
  });

  test('is replaced while the cap keeps the same workload on another node', () => {
    const plan = after(11, [web()], {}, [{ type: L, pods: [served('web', '1')] }]);
    expect([chosen(plan), kinds(plan, 'n1')]).toEqual([['consolidation n0'], ['eviction-cap']]);
  });

  test('counts as underutilized, however much of its CPU is requested', () => {
    expect(chosen(after(5, [web()], { disruption: { consolidation: 'WhenUnderutilized' } }))).toEqual([
      'consolidation n0',
    ]);
  });

  test.each([
    [{ consolidation: 'WhenEmpty' }, 'policy'],
    [{ releaseGpuNodes: false }, 'cooldown'],
    [{ evictionsPerDay: 0 }, 'eviction-cap'],
  ])('stays under %j', (disruption, kind) => {
    expect(kinds(after(20, [web()], { disruption }), 'n0')).toEqual([kind]);
  });
});

test('a GPU node keeps its cooldown while a pod uses a GPU, or selects the node for it', () => {
  for (const pods of [[inference, web()], [web({ nodeSelector: { [LABEL.gpuModel]: 't4' } })]])
    expect(kinds(after(20, pods), 'n0')).toEqual(['cooldown']);
});
