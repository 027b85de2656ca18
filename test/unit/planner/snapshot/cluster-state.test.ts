import { getEventListeners } from 'node:events';
import { describe, expect, test } from '@jest/globals';
import { parseConfig } from '../../../../model/config/document.ts';
import { pendingStateOf } from '../../../../model/kubernetes/pods/pending-pod.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { poolName } from '../../../../model/clouds/pool-provider.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { Batcher } from '../../../../workers/dispatcher/provisioning/batcher.ts';
import { ClusterState } from '../../../../planner/snapshot/cluster-state.ts';
import { MachineInventory } from '../../../../workers/dispatcher/state/machines.ts';
import { abortable, askTemporal } from '../../../../workers/dispatcher/clients/temporal.ts';
import { TrackedLaunch } from '../../../../workers/dispatcher/state/tracked-launch.ts';

const config = parseConfig(
  '{cluster: test, profiles: [{name: p, startupTaints: [{key: boot, value: "1", effect: NoSchedule}]}]}',
  'test',
);
const offering = { profile: 'p', instanceType: 'g', zone: 'a', capacityType: 'on-demand' };
const resources = { cpu: 4000, memory: 16, 'nvidia.com/gpu': 1 };
const type = {
  name: 'g',
  arch: 'amd64',
  labels: {},
  capacity: resources,
  allocatable: resources,
  offerings: [{ ...offering, priceMicros: 500 }],
};
const each = { nodes: 1, milliCpu: 4000, memoryBytes: 16, gpus: 1, priceMicros: 500 };
const machine = (id, more = {}) => ({ id, providerId: `aws:///a/${id}`, ...offering, launchedAtMs: 0, ...more });
const node = (id, phase, taints = []) =>
  nodeRecord({
    metadata: { name: `node-${id}`, annotations: { 'neap.sh/phase': phase } },
    spec: { providerID: `aws:///a/${id}`, taints },
    status: { allocatable: { cpu: '3900m', 'nvidia.com/gpu': '0' }, conditions: [{ type: 'Ready', status: 'True' }] },
  });

function launchOf(count, ...machineIds) {
  const launch = new TrackedLaunch({ id: 'L', ...offering, count, each }, [{ x: 1 }, { y: 1 }, { z: 1 }]);
  machineIds.forEach((id) => launch.claim(id));
  return launch;
}

const stateOf = ({ machines = [], nodes = [], launches = [], nowMs = 1000, ...more }) =>
  new ClusterState({
    config,
    catalogs: [{ profile: config.profiles[0], instanceTypes: [type] }],
    machines: new Map(machines.map((one) => [one.id, one])),
    nodes,
    launches,
    nowMs,
    ...more,
  });

/** Marks a launch as ordered by this leader. */
const OWN = { pods: [], settingsKey: '' };

describe('the cluster state', () => {
  test('a node is planned for 110 pods until it is usable, whatever its kubelet reports', () => {
    const roomy = (record) => ({ ...record, allocatable: { ...record.allocatable, pods: 737 } });
    const state = stateOf({
      catalogs: [{ profile: config.profiles[0], instanceTypes: [roomy(type)] }],
      machines: [machine('i-1'), machine('i-2'), machine('i-3')],
      nodes: [roomy(node('i-1', 'ready')), roomy(node('i-2', 'initializing'))],
    });
    expect(state.snapshotNodes().map(({ allocatable }) => allocatable.pods)).toEqual([737, 110, 110]);
  });

  test('machines that a pool is creating for no known launch are upcoming, until they fail or are overdue', () => {
    const name = poolName(config.cluster, config.profiles[0], offering);
    const seen = (pool, more = {}) => {
      const counted = stateOf({ unfilled: [{ pool: { ...offering, name, ...pool }, count: 2, sinceMs: 0 }], ...more });
      return [counted.snapshotNodes().length, counted.usage().total.cluster.nodes];
    };
    const asking = new TrackedLaunch({ id: 'L', ...offering, pool: name, count: 1, each }, [], OWN);
    expect([seen({}), seen({}, { launches: [asking] })]).toEqual([
      [2, 2],
      [2, 2],
    ]);
    const late = { nowMs: config.launch.registrationTimeout + 1 };
    for (const hopeless of [seen({ failure: {} }), seen({ name: 'of-older-settings' }), seen({}, late)])
      expect(hopeless).toEqual([0, 2]);
  });

  test('a launch that comes later does not claim such machines', () => {
    const pool = { ...offering, name: poolName(config.cluster, config.profiles[0], offering) };
    const unfilled = (count) => [{ pool, count, sinceMs: 0 }];
    const unclaimedBefore = stateOf({ unfilled: unfilled(4) }).unclaimed();
    const launches = [new TrackedLaunch({ id: 'L', ...offering, pool: pool.name, count: 2, each }, [], OWN)];
    const total = (count) =>
      stateOf({ unfilled: unfilled(count), unclaimedBefore, launches }).usage().total.cluster.nodes;
    // Before the pool is raised for it, and after.
    expect([total(4), total(6)]).toEqual([6, 6]);
  });

  describe('the missing machines of a lost launch count in full beside a launch that waits for the same pool', () => {
    const pool = { ...offering, name: poolName(config.cluster, config.profiles[0], offering) };
    const unfilled = (count) => [{ pool, count, sinceMs: 0 }];
    const launch = (id, count, own?) => new TrackedLaunch({ id, ...offering, pool: pool.name, count, each }, [], own);

    test('for a new leader, until the pool is full', () => {
      const inherited = launch('L', 2);
      const first = stateOf({ unfilled: unfilled(4), launches: [inherited] });
      expect(first.usage().total.cluster.nodes).toBe(6);
      // The missing machines may as well be the launch's own, so no pod waits for a machine that is counted twice.
      expect(first.snapshotNodes()).toHaveLength(4);
      const later = stateOf({ unfilled: [], unclaimedBefore: first.unclaimed(), launches: [inherited] });
      expect(later.usage().total.cluster.nodes).toBe(2);
    });

    test('for the leader that loses the launch, and after it has let go of it', () => {
      const [lost, waiting] = [Object.assign(launch('lost', 4, OWN), { finished: true }), launch('L', 2, OWN)];
      const first = stateOf({ unfilled: unfilled(4), launches: [lost, waiting] });
      const later = stateOf({ unfilled: unfilled(4), unclaimedBefore: first.unclaimed(), launches: [waiting] });
      expect([first, later].map((counted) => counted.usage().total.cluster.nodes)).toEqual([6, 6]);
    });
  });

  test('counts each machine of a launch once, whether it is only ordered, a machine or a Node', () => {
    const counted = stateOf({
      launches: [launchOf(3, 'i-1', 'i-2')],
      machines: [machine('i-1'), machine('i-2')],
      nodes: [node('i-1', 'ready')],
    });
    expect(counted.snapshotNodes().map(({ name, state, plannedPods }) => [name, state, plannedPods])).toEqual([
      ['node-i-1', 'open', { x: 1 }],
      ['L/2', 'upcoming', { z: 1 }],
      ['i-2', 'upcoming', { y: 1 }],
    ]);
    expect([counted.usage().outside.cluster.nodes, counted.usage().total.cluster.nodes]).toEqual([0, 3]);
  });

  test('releases a shortfall at once, and the rest when its machines count in their own right', () => {
    const launch = Object.assign(launchOf(3, 'i-1'), { finished: true });
    const counted = stateOf({ launches: [launch], machines: [machine('i-1')] });
    expect([counted.holding(), counted.usage().outside.cluster.nodes]).toEqual([{ L: 1 }, 0]);
    launch.resolved.add('i-1');
    expect([counted.holding(), counted.usage().outside.cluster.nodes]).toEqual([{ L: 0 }, 1]);
  });

  test('counts a machine that turns up after its share of the reservation was released', () => {
    const launch = Object.assign(launchOf(1, 'i-1', 'i-2'), { finished: true });
    const { outside, total } = stateOf({ launches: [launch], machines: [machine('i-1'), machine('i-2')] }).usage();
    expect([outside.cluster.nodes, total.cluster.nodes]).toEqual([1, 2]);
  });

  test('sees a starting node as it will be: start-up taints gone whatever their value, and the GPU there', () => {
    const taints = [
      { key: 'boot', value: '2', effect: 'NoSchedule' },
      { key: 'own', effect: 'NoSchedule' },
    ];
    const [starting] = stateOf({
      machines: [machine('i-1')],
      nodes: [node('i-1', 'initializing', taints)],
    }).snapshotNodes();
    expect(starting).toMatchObject({
      state: 'upcoming',
      taints: [{ key: 'own' }],
      allocatable: { cpu: 3900, 'nvidia.com/gpu': 1 },
    });

    const [started] = stateOf({ machines: [machine('i-1')], nodes: [node('i-1', 'ready', taints)] }).snapshotNodes();
    expect(started.taints).toHaveLength(2);
  });

  test('a machine that is overdue, ending or has lost its Node is no capacity, and still counts against limits', () => {
    const machines = [
      machine('i-1', { launchedAtMs: -1e9 }),
      machine('i-2', { terminating: true }),
      machine('i-3', { joined: true }),
    ];
    expect(stateOf({ machines }).snapshotNodes()).toEqual([]);
    expect(stateOf({ machines }).usage().total.cluster.priceMicros).toBe(1500);
  });

  test('a machine of an unknown type and price is not free', () => {
    expect(
      stateOf({ machines: [machine('i-1', { instanceType: 'new', priceMicros: 0 })] }).usage().total.cluster,
    ).toEqual(each);
  });
});

describe('the inventory', () => {
  function inventoryOver(cloud) {
    const inventory = new MachineInventory({
      sells: 'instances',
      list: async () => cloud.listed,
      look: async () => ({ state: cloud.looked }),
    });
    inventory.add(machine('i-1'));
    return async (lag) => {
      await inventory.refresh(lag);
      return [...inventory.machines.keys()];
    };
  }

  test('keeps a machine that a listing leaves out, until its absence outlasts the lag', async () => {
    const cloud = { listed: [], looked: 'running' };
    const refresh = inventoryOver(cloud);
    expect(await refresh(0)).toEqual(['i-1']);
    cloud.looked = 'missing';
    expect(await refresh(60_000)).toEqual(['i-1']);
    expect(await refresh(0)).toEqual([]);
  });

  test.each([
    [{ phase: 'ready' }, ['i-1']],
    [{ phase: undefined }, []],
  ])('of a new leader keeps an unlisted machine whose Ready Node a workflow has managed (%j)', async (node, kept) => {
    const inventory = new MachineInventory({
      sells: 'instances',
      list: async () => [],
      look: async () => ({ state: 'missing' }),
    });
    inventory.noteNode({ ...machine('i-1'), launchedAtMs: undefined });
    await inventory.refresh(0, new Map([['i-1', node]]));
    expect([...inventory.machines.keys()]).toEqual(kept);
  });

  test('takes a machine back that was missing for long and is listed again', async () => {
    const cloud = { listed: [], looked: 'missing' };
    const refresh = inventoryOver(cloud);
    expect(await refresh(0)).toEqual([]);
    cloud.listed = [machine('i-1', { state: 'running' })];
    expect(await refresh(0)).toEqual(['i-1']);
  });

  test('a stale listing does not bring a terminated machine back', async () => {
    const cloud = { listed: [machine('i-1', { state: 'gone' })] };
    const refresh = inventoryOver(cloud);
    expect(await refresh(0)).toEqual([]);
    cloud.listed = [machine('i-1', { state: 'running' })];
    expect(await refresh(0)).toEqual([]);
  });
});

test('a batch closes when pods stop coming, or at its longest, and a shortfall does not wait for it', () => {
  const window = new Batcher();
  const batch = { idle: 100, max: 250 };
  window.podArrived(1000);
  window.somethingChanged();
  expect(window.dueAtMs(batch)).toBe(1100);
  expect(window.dueAtMs(batch, 1050)).toBe(1150);
  window.podArrived(1200);
  expect(window.dueAtMs(batch)).toBe(1250);
  window.planAtOnce();
  expect(window.dueAtMs(batch)).toBeLessThan(1000);
});

test.each([
  ['refused', {}, { reason: 'Unschedulable' }, {}, 'unschedulable'],
  ['not looked at yet', {}, undefined, {}, 'queued'],
  ['gated', {}, { reason: 'SchedulingGated' }, {}, undefined],
  ['waiting for another scheduler', { schedulerName: 'other' }, undefined, {}, undefined],
  ['with no message for the pattern to match', {}, undefined, { messagePattern: '.*' }, undefined],
  ['without the wanted label', {}, undefined, { labels: { scale: 'yes' } }, undefined],
])('the demand of a pod that is %s', (_name, own, condition, filter, expected) => {
  const conditions = condition && [{ type: 'PodScheduled', status: 'False', ...condition }];
  const pod = { spec: { containers: [], schedulerName: 'default-scheduler', ...own }, status: { conditions } };
  expect(pendingStateOf(pod, podRecord(pod), { ...config.pods, ...filter })).toBe(expected);
});

describe('a call to Temporal', () => {
  // As the SDK does it.
  const temporal = {
    withAbortSignal: (signal, call) =>
      new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => reject(new Error('cancelled')));
        call().then(resolve);
      }),
  };

  test('ends with the term, and is not made after it', async () => {
    const term = new AbortController();
    const hanging = askTemporal(temporal, term.signal, () => new Promise(() => undefined));
    term.abort();
    await expect(hanging).rejects.toThrow('cancelled');
    await expect(askTemporal(temporal, term.signal, async () => 'made')).rejects.toThrow('aborted');
  });

  test("leaves no listener on the term's signal", async () => {
    const { signal } = new AbortController();
    expect(await abortable(temporal, signal, async () => 'made')).toBe('made');
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });
});
