import { describe, expect, test } from '@jest/globals';
import { claiming, claimTemplate, devicesOf, resourceClaim } from '../../../../lab/claims.ts';
import { applyPlan } from '../../../../planner/apply-plan.ts';
import { demandOf } from '../../../../planner/scheduling/pod-classes.ts';
import { plan } from '../../../../planner/plan.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { afterBuying, daemonSet, node, pod, pods, reasons, snapshot, typesBought } from '../builders.ts';
import { allocated, DRIVER, gpus, is, madeFor, objectsOf, selling, slice, T4 } from './rig.ts';

const one = claimTemplate('one', [devicesOf('gpu')]);
const using = (source, count = 1, cpu = '1') => pods(count, source.metadata.name, { cpu }, claiming(source));
const given = (pending, manifests, more = {}) =>
  snapshot({ pending, objects: objectsOf(...manifests), catalogs: selling(), ...more });
const planFor = (source, count = 1, more = {}) => plan(given(using(source, count), [source], more));
const placed = ({ placements }) => placements.flatMap(({ pods }) => pods).length;

describe('from zero nodes', () => {
  const big = `device.capacity["${DRIVER}"].memory.isGreaterThan(quantity("20Gi"))`;

  test.each([
    ['one device each', [devicesOf('gpu')], 5, ['T1', 'T4']],
    ['a count', [devicesOf('gpu', 3)], 2, ['T4', 'T4']],
    ['two requests', [devicesOf('gpu', 3), devicesOf('gpu', 2)], 1, ['A8']],
    ['a selector', [devicesOf('gpu', 1, big)], 8, ['A8']],
    ['all of a node', [devicesOf('gpu', 'All')], 2, ['T1', 'T1']],
    ['all of a kind', [devicesOf('gpu', 'All', big)], 2, ['A8', 'A8']],
    ['the cheapest alternative', [[devicesOf('gpu', 1, big), devicesOf('gpu', 2)]], 2, ['T4']],
    ['an alternative that exists', [[devicesOf('gpu', 1, is('model', 'H100')), devicesOf('gpu')]], 1, ['T1']],
  ])('buys for %s, and nothing more in the next round', (_, requests, count, types) => {
    const template = claimTemplate('t', requests);
    const before = given(using(template, count), [template]);
    const made = plan(before);
    expect([typesBought(made), reasons(made)]).toEqual([types, []]);
    const next = plan(afterBuying(before, made));
    expect([next.nodes, placed(next)]).toEqual([[], count]);
  });

  test('pods of one template are one class, with a claim each or none yet', () => {
    const pending = using(one, 50);
    const claims = pending.slice(25).map(({ name }) => madeFor(name, one));
    expect(demandOf(given(pending, [one, ...claims])).classes).toHaveLength(1);
  });

  test('pods with different selectors share the devices that suit both', () => {
    const a100 = claimTemplate('a100', [devicesOf('gpu', 1, is('model', 'A100'))]);
    const pending = [...using(a100, 6), ...using(one, 3)];
    expect(typesBought(plan(given(pending, [one, a100])))).toEqual(['A8', 'T1']);
  });

  test('a DaemonSet takes its devices on each new node', () => {
    const daemonSets = [{ ...daemonSet('probe', {}, claiming(one)), namespace: 'default' }];
    expect(typesBought(planFor(one, 4, { daemonSets }))).toEqual(['T4', 'T4']);
  });

  test('a later stage does not count on the devices that an earlier one took', () => {
    const first = given(using(one, 4), [one]);
    const pending = pods(1, 'late', { cpu: '1' }, claiming(one));
    expect(typesBought(plan({ ...applyPlan(first, plan(first)), pending }))).toEqual(['T1']);
  });

  test('matchAttribute keeps the devices of a pod in one group', () => {
    const halves = [0, 1].map((numa) => ({ driver: DRIVER, types: ['A8'], count: 3, attributes: { numa } }));
    const catalogs = selling({ devices: halves });
    const sameSide = (count) => claimTemplate('t', [devicesOf('gpu', count)], [{ matchAttribute: `${DRIVER}/numa` }]);
    expect(typesBought(planFor(sameSide(2), 3, { catalogs }))).toEqual(['A8', 'A8']);
    expect(reasons(planFor(sameSide(4), 1, { catalogs }))).toEqual([
      'no-fit: its ResourceClaimTemplate t asks for more matching devices than any type has',
    ]);
  });

  test('a claim that several pods wait for is counted once, on one node', () => {
    const shared = resourceClaim('shared', [devicesOf('gpu')]);
    const before = given(using(shared, 3), [shared]);
    const made = plan(before);
    expect(made.nodes).toMatchObject([{ instanceType: 'T1', pods: { length: 3 } }]);
    expect(plan(afterBuying(before, made))).toMatchObject({ nodes: [], unschedulable: [] });
    expect(reasons(plan(given(using(shared, 2, '10'), [shared])))).toEqual([
      'no-fit: it has to run on one node with the other pods that use its ResourceClaim shared',
    ]);
  });
});

describe('on nodes that exist', () => {
  const nodes = [node('old', T4)];

  test('the free devices are those of the newest generation, less the allocated ones', () => {
    const held = allocated(resourceClaim('held', [devicesOf('gpu')]), 'old', 'd0');
    const slices = [slice('old', gpus(4)), slice('old', gpus(3), { generation: 2 })];
    const made = plan(given(using(one, 3), [one, held, ...slices], { nodes }));
    expect([placed(made), typesBought(made)]).toEqual([2, ['T1']]);
  });

  test('an open node without slices has no devices, and All needs every one free', () => {
    expect(typesBought(planFor(one, 1, { nodes }))).toEqual(['T1']);
    const all = claimTemplate('all', [devicesOf('gpu', 'All')]);
    const held = allocated(resourceClaim('held', [devicesOf('gpu')]), 'old', 'd0');
    expect(placed(plan(given(using(all), [all, held, slice('old', gpus(4))], { nodes })))).toBe(0);
  });

  test('an allocated claim holds its pods to its node, and takes no more devices', () => {
    const held = allocated(resourceClaim('held', [devicesOf('gpu')]), 'old', 'd0');
    const made = plan(given(using(held, 3, '8'), [held, slice('old', gpus(1))], { nodes }));
    expect([placed(made), made.nodes, reasons(made)]).toEqual([
      2,
      [],
      ['no-fit: its ResourceClaim held is allocated on a node with metadata.name In [old]'],
    ]);
  });

  test("a pod that moves needs its template's devices anew", () => {
    const bound = using(one, 2).map((each) => ({
      ...each,
      nodeName: 'old',
      workload: { id: 'w', kind: 'Deployment' },
    }));
    const claims = bound.map(({ name }, n) => allocated(madeFor(name, one), 'old', `d${n}`));
    const manifests = [...claims, slice('old', gpus(4)), slice('other', gpus(1))];
    const more = { bound, nodes: [...nodes, node('other', T4)] };
    const moved = reschedule(given([], [one, ...manifests], more), ['old']);
    expect([placed(moved.plan), typesBought(moved.plan)]).toEqual([1, ['T1']]);
    expect(placed(plan({ ...moved.after(), pending: [pod('late', {}, claiming(one))] }))).toBe(0);
    expect(reasons(reschedule(given([], manifests, more), ['old']).plan)).toEqual([
      'no-fit: its ResourceClaimTemplate one does not exist',
    ]);
  });
});

describe('refusals name the claim', () => {
  const exactly = (more) => [{ ...devicesOf('gpu'), ...more }];
  const tie = (...requests) => ({ matchAttribute: `${DRIVER}/model`, requests });
  const three = Array(3).fill(devicesOf('gpu'));

  test.each([
    ['uses adminAccess, which Neap does not plan for', exactly({ adminAccess: true })],
    ['uses consumable capacity', exactly({ capacity: { requests: { memory: '1Gi' } } })],
    ['uses a constraint other than matchAttribute', exactly({}), [{ distinctAttribute: `${DRIVER}/model` }]],
    ['has constraints on sets of requests that overlap', three, [tie('r0', 'r1'), tie('r1', 'r2')]],
    ['asks for the DeviceClass tpu, which does not exist', [devicesOf('tpu')]],
    ['asks for more than the 32 devices', [devicesOf('gpu', 33)]],
    ['asks for more matching devices than any type has', [devicesOf('gpu', 9)]],
    ['matches no device that a type is known to have', [devicesOf('gpu', 1, is('model', 'H100'))]],
    ['has a selector that fails on a device: No such key: colour', [devicesOf('gpu', 1, is('colour', 'red'))]],
    ['has a selector that Neap cannot evaluate', [devicesOf('gpu', 1, 'device.driver ==')]],
  ])('%s', (reason, requests, constraints = undefined) => {
    const made = planFor(claimTemplate('t', requests, constraints));
    expect([made.nodes, reasons(made)]).toEqual([
      [],
      [expect.stringContaining(`its ResourceClaimTemplate t ${reason}`)],
    ]);
  });

  test.each([
    ['are attached over the network', undefined, {}],
    ['are partitionable', 'old', { consumesCounters: [{ counterSet: 'gpu' }] }],
    ['have consumable capacity', 'old', { allowMultipleAllocations: true }],
    ['are tainted', 'old', { taints: [{ key: 'ill', effect: 'NoSchedule' }] }],
  ])('devices that %s', (kind, nodeName, device) => {
    const more = { nodes: [node('old', T4)], catalogs: selling({}) };
    expect(reasons(plan(given(using(one), [one, slice(nodeName, [device])], more)))).toEqual([
      `no-fit: its ResourceClaimTemplate one asks for devices that ${kind}, which Neap does not plan for`,
    ]);
  });

  test('a selector that is too costly for so many devices', () => {
    const loop = (inner) => `[0,1,2,3,4,5,6,7,8,9].all(x, ${inner})`;
    const costly = claimTemplate('t', [devicesOf('gpu', 1, loop(loop(loop('x >= 0'))))]);
    expect(typesBought(planFor(costly))).toEqual(['T1']);
    expect(reasons(plan(given(using(costly), [costly, slice('old', gpus(1000))])))).toEqual([
      expect.stringContaining('its ResourceClaimTemplate t has a selector that could take too long'),
    ]);
  });

  test('a missing claim, or too much CPU for the types that have the devices', () => {
    const pending = [...using(resourceClaim('gone', [])), ...using(one, 1, '20')];
    expect(reasons(plan(given(pending, [one])))).toEqual([
      'no-fit: its ResourceClaim gone does not exist',
      'no-fit: needs 20 CPUs; the largest allowed type has 16, among those with the devices that it claims',
    ]);
  });
});

describe('shared GPUs', () => {
  test.each([
    [{ replicas: 4 }, 'nvidia.com/gpu', 8, ['T1', 'T1']],
    [{ replicas: 4, rename: true }, 'nvidia.com/gpu.shared', 16, ['T4']],
    [{ mig: { '1g.5gb': 3, '3g.20gb': 1 } }, 'nvidia.com/mig-1g.5gb', 12, ['T4']],
    [{ mig: { '1g.5gb': 7 }, migStrategy: 'single', replicas: 2 }, 'nvidia.com/gpu', 14, ['T1']],
    [{ mig: { '1g.5gb': 7 } }, 'nvidia.com/gpu', 1, []],
  ])('%j offers %s', (gpuSharing, resource, count, types) => {
    const pending = pods(count, 'p', { [resource]: '1' });
    expect(typesBought(plan(snapshot({ pending, catalogs: selling({ gpuSharing }) })))).toEqual(types);
  });

  test('limits count whole GPUs', () => {
    const limits = { cluster: { gpus: 2 }, profiles: {} };
    const catalogs = selling({ gpuSharing: { replicas: 4 } });
    const made = plan(snapshot({ pending: pods(9, 'p', { 'nvidia.com/gpu': '1' }), catalogs, limits }));
    expect([typesBought(made), made.unschedulable.length]).toEqual([['T1', 'T1'], 1]);
  });

  test('GPUs that a DRA driver hands out are not offered as nvidia.com/gpu', () => {
    expect(plan(given([pod('p', { 'nvidia.com/gpu': '1' })], [])).nodes).toEqual([]);
  });
});
