/** What every `PoolApi` must do, through its real SDK, whichever cloud's simulator is behind it. */
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { pino } from 'pino';
// As in the program: loading it changes how `fetch` sends, and the SDKs must work beside that.
import '../../../activities/kubernetes/api/client.ts';
import { waitFor } from '../../../lab/wait.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { nodeSettingsOf } from '../../../model/config/config.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { slotOf } from '../../../model/catalog/attach-limits.ts';
import { launchLabels, nodeLabels, nodeTaints } from '../../../model/catalog/offering.ts';
import { poolName } from '../../../model/clouds/pool-provider.ts';

/** A node's attach limits are in its CSINode, and not in its allocatable. */
export const withoutSlots = (allocatable) =>
  Object.fromEntries(Object.entries(allocatable).filter(([name]) => !name.startsWith(slotOf(''))));

const CLUSTER = {
  name: 'lab',
  endpoint: 'https://127.0.0.1:6443',
  certificateAuthority: '',
  serviceCidr: '10.100.0.0/16',
  version: '1.34',
};
const HOLD = { key: 'neap.sh/hold', effect: 'NoSchedule' };
const BRIEFLY = { timeoutMs: 20_000 };
const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

/** `provider` is `{ startSimulator, createApi }`. `document` is added to the configuration. */
export async function startPoolRig({ startSimulator, createApi }, document = {}) {
  const directory = await mkdtemp(join(tmpdir(), 'neap-pools-'));
  const kubelets = new Map();
  const host = { boot: (machine) => kubelets.set(machine.providerId, machine), halt: (id) => kubelets.delete(id) };
  const simulator = await startSimulator({ cluster: CLUSTER, host, directory });
  cleanUps.push(() => simulator.stop().then(() => rm(directory, { recursive: true })));
  Object.assign(process.env, simulator.env);
  const blocks = Object.entries(simulator.config).map(([key, own]) => [
    key,
    typeof own === 'object' ? { ...own, ...document[key] } : own,
  ]);
  const config = forLiveCluster(
    parseConfig(JSON.stringify({ cluster: 'lab', ...document, ...Object.fromEntries(blocks) }), 'test'),
    'test',
  );
  const [profile] = config.profiles;
  const api = createApi(() => config, pino({ level: 'silent' }));
  const types = await api.instanceTypes(profile);

  /** Of the first type that `wanted` accepts. Default: amd64, 2 vCPUs, no GPU. */
  function specFor({
    wanted = (type) => type.arch === 'amd64' && type.capacity.cpu === 2000,
    capacityType = 'on-demand',
    zone = 0,
  } = {}) {
    const type = types.find(
      (each) => wanted(each) && each.offerings.some((offering) => offering.capacityType === capacityType),
    );
    const offering = type.offerings.filter((each) => each.capacityType === capacityType)[zone];
    const key = { instanceType: type.name, ...offering };
    const name = poolName('lab', profile, key);
    const labels = { ...launchLabels(profile, type, offering), 'neap.sh/pool': name };
    // As it comes back from workflow history.
    const spec = {
      ...key,
      name,
      profile: profile.name,
      labels,
      taints: [...profile.taints, HOLD],
      settings: nodeSettingsOf(profile),
    };
    return JSON.parse(JSON.stringify(spec));
  }

  /** Waits for a call's operation, and returns its failure. */
  async function finish(call) {
    expect(call.kind).toBe('started');
    if (!call.operation) return undefined;
    const over = async () => api.operation(call.operation).then((outcome) => outcome.over && outcome);
    return (await waitFor('the operation to end', over, BRIEFLY)).failure;
  }

  const until = (name, holds) =>
    waitFor(`pool ${name} to be as expected`, () => api.pool(name).then((pool) => holds(pool) && pool), BRIEFLY);
  const running = ({ machines }) => machines.filter(({ state }) => state === 'running');
  const growth = ({ target }, count) => ({ from: target, to: target + count, token: randomUUID() });

  async function poolOf(count, spec = specFor()) {
    expect(await finish(await api.create(spec, randomUUID()))).toBeUndefined();
    const empty = await until(spec.name, (pool) => !pool.busy);
    if (count > 0) await finish(await api.grow(empty, growth(empty, count)));
    return until(spec.name, (pool) => !pool.busy && running(pool).length === count);
  }

  return { api, simulator, kubelets, config, profile, types, specFor, finish, until, running, growth, poolOf };
}

const ids = (machines) => machines.map(({ id }) => id).sort();

/** `provider.joinsUnheld`: its cloud's pools take no taint that could be lifted. */
export function poolContract(provider): void {
  const start = (document) => startPoolRig(provider, document);

  test('offers priced types, as the same array while nothing changes, and passes its own diagnosis', async () => {
    const { api, profile, types, simulator } = await start();
    await api.check();
    expect(
      types.filter(({ offerings }) => !offerings.length || offerings.some(({ priceMicros }) => !(priceMicros > 0))),
    ).toEqual([]);
    expect(await api.instanceTypes({ ...profile })).toBe(types);
    expect((await api.diagnose()).filter(({ outcome }) => outcome === 'failed')).toEqual([]);
    expect(simulator.mutations()).toEqual([]);
  });

  test.each([
    ['plain', {}],
    ['spot', { capacityType: 'spot' }],
    ['arm64', { wanted: ({ arch }) => arch === 'arm64' }],
    ['GPU', { wanted: ({ capacity }) => capacity['nvidia.com/gpu'] > 0 }],
  ])('a %s machine joins with the labels, taints and room that were planned', async (_kind, choice) => {
    const own = { name: 'ml', labels: { team: 'a.b_c' }, taints: [{ key: 'team', value: 'ml', effect: 'NoSchedule' }] };
    const { specFor, poolOf, kubelets, types, profile } = await start({ profiles: [own] });
    const spec = specFor(choice);
    const { machines, ...pool } = await poolOf(1, spec);
    const { profile: name, instanceType, zone, capacityType } = spec;
    expect(pool).toMatchObject({ name: spec.name, profile: name, instanceType, zone, capacityType, target: 1 });
    expect(machines).toMatchObject([
      { id: machineIdOf(machines[0].providerId), pool: spec.name, profile: name, instanceType, zone, capacityType },
    ]);

    const node = await waitFor('its kubelet', () => [...kubelets.values()][0], BRIEFLY);
    const type = types.find((each) => each.name === instanceType);
    const { 'nvidia.com/gpu': gpus = 0, ...allocatable } = withoutSlots(type.allocatable);
    // The lab's kubelets add the beta labels.
    const labels = Object.entries(nodeLabels(profile, type, spec)).filter(([key]) => !key.includes('beta.'));
    const sorted = (taints) => taints.map(({ key, value, effect }) => `${key}=${value ?? ''}:${effect}`).sort();
    expect(machineIdOf(node.providerId)).toBe(machines[0].id);
    expect(node).toMatchObject({ labels: { ...spec.labels, ...Object.fromEntries(labels) }, allocatable, gpus });
    const hold = provider.joinsUnheld ? [] : [HOLD];
    expect(sorted(node.taints)).toEqual(sorted([...nodeTaints(profile, type, spec), ...hold]));
  });

  test('a create whose reply is lost makes one pool, however often it is repeated', async () => {
    const { api, simulator, specFor, until } = await start();
    const [spec, token] = [specFor(), randomUUID()];
    simulator.faults.loseReply(simulator.actions.create);
    expect((await api.create(spec, token)).kind).toBe('unknown');
    expect((await api.create(spec, token)).kind).toMatch(/started|retry/);
    await until(spec.name, (pool) => !pool.busy);
    expect([simulator.pools(), simulator.instances()]).toMatchObject([[{ name: spec.name, target: 0 }], []]);
  });

  test('a growth whose reply is lost shows in the target, and a repeat buys nothing', async () => {
    const { api, simulator, poolOf, growth, until, running } = await start();
    const pool = await poolOf(1);
    const wanted = growth(pool, 2);
    simulator.faults.loseReply(simulator.actions.grow);
    expect((await api.grow(pool, wanted)).kind).toBe('unknown');
    expect((await api.pool(pool.name)).target).toBe(3);
    await api.grow(pool, wanted);
    await until(pool.name, (now) => !now.busy && running(now).length === 3);
    await api.grow(pool, wanted);
    expect([simulator.instances().length, simulator.pools()[0].target]).toEqual([3, 3]);
  });

  test('a growth that times out on the way may have been carried out, and is not taken for refused', async () => {
    const { api, simulator, poolOf, growth } = await start();
    const pool = await poolOf(0);
    for (const status of [408, 499, 504]) {
      simulator.faults.fail(simulator.actions.grow, { code: 'Timeout', status });
      expect([status, (await api.grow(pool, growth(pool, 1))).kind]).toEqual([status, 'unknown']);
    }
  });

  test.each([
    ['capacity', (faults) => faults.stockOut({}, 2)],
    ['quota', (faults) => faults.quota(7)],
  ])('a shortfall of %s is named, and taken back without the loss of a machine', async (cause, fault) => {
    const { api, simulator, poolOf, growth, running } = await start();
    const pool = await poolOf(1);
    fault(simulator.faults);
    const call = await api.grow(pool, growth(pool, 4));
    const failure =
      call.shortfall ??
      (await waitFor(
        'the failure',
        async () =>
          (await api.pool(pool.name)).failure ?? (call.operation && (await api.operation(call.operation)).failure),
        BRIEFLY,
      ));
    expect(failure.cause).toBe(cause);

    const settled = await waitFor(
      'the target to come down',
      async () => {
        const now = await api.pool(pool.name);
        if (now.target > running(now).length) await api.takeBack(now);
        return now.target === running(now).length && !now.busy && now;
      },
      BRIEFLY,
    );
    // A cloud may refuse a whole request that would cross a quota.
    expect(call.kind === 'refused' ? [1] : [3]).toContain(settled.target);
    expect(ids(running(settled))).toEqual(ids(simulator.instances()));
    expect(ids(simulator.live())).toEqual(ids(simulator.instances()));
  });

  test('a throttled call and a busy pool change nothing, and are to be tried again', async () => {
    const { api, simulator, poolOf, growth, finish } = await start();
    const pool = await poolOf(1);
    simulator.faults.throttle(simulator.actions.grow, 1);
    expect((await api.grow(pool, growth(pool, 1))).kind).toBe('retry');
    const release = simulator.occupy(pool.name);
    const busy = await api.pool(pool.name);
    expect(busy.busy).toBe(true);
    expect((await api.delete(busy)).kind).toBe('retry');
    expect(simulator.instances()).toHaveLength(1);
    release();
    const free = await api.pool(pool.name);
    expect(await finish(await api.grow(free, growth(free, 1)))).toBeUndefined();
  });

  test('a pool that was changed from outside is not set back by a stale call', async () => {
    const { api, simulator, poolOf, growth, until, running } = await start();
    const stale = await poolOf(1);
    simulator.resize(stale.name, 4);
    await until(stale.name, (now) => !now.busy && running(now).length === 4);
    await api.grow(stale, growth(stale, 1));
    await api.takeBack({ ...stale, target: 2 });
    expect(simulator.instances().filter(({ state }) => state === 'shutting-down' || state === 'terminated')).toEqual(
      [],
    );
    expect(simulator.pools()[0].target).toBeGreaterThanOrEqual(4);
  });

  test('removes one named machine out of three, however often it is asked, and deletes a pool', async () => {
    const { api, simulator, poolOf, finish, until, specFor } = await start();
    const pool = await poolOf(3);
    const [first, victim, last] = pool.machines;
    await finish(await api.remove(pool, [victim.id]));
    const after = await until(
      pool.name,
      (now) => !now.busy && now.machines.every(({ id, state }) => id !== victim.id || state === 'gone'),
    );
    await api.remove(pool, [victim.id]);
    expect([after.target, simulator.pools()[0].target, ids(simulator.live())]).toEqual([2, 2, ids([first, last])]);

    const empty = await poolOf(0, specFor({ zone: 1 }));
    await finish(await api.delete(empty));
    await waitFor('the pool to go', async () => (await api.pool(empty.name)) === undefined, BRIEFLY);
  });

  test('lists our pools and machines across pages, and no others; a list that cannot be read throws', async () => {
    const { api, simulator, poolOf, specFor } = await start();
    expect(await api.pools()).toEqual([]);
    simulator.addForeignPool('theirs');
    const made = [
      await poolOf(12),
      await poolOf(0, specFor({ zone: 1 })),
      await poolOf(1, specFor({ capacityType: 'spot' })),
    ];
    const listed = await api.pools();
    expect(listed.map(({ name }) => name).sort()).toEqual(made.map(({ name }) => name).sort());
    expect(ids(listed.flatMap(({ machines }) => machines))).toEqual(ids(simulator.live()));
    expect([await api.pool('theirs'), await api.pool('npunknown000')]).toEqual(['foreign', undefined]);
    simulator.faults.throttle(simulator.actions.list, 1);
    await expect(api.pools()).rejects.toThrow();
  });
}
