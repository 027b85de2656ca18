/** What every `InstanceCloud` must do, whichever cloud is behind it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import type { Faults } from '../../../lab/faults.ts';
import type { BootedMachine } from '../../../lab/machine-host.ts';
import type {
  Creation,
  InstanceCloud,
  LaunchRequest,
  Machine,
  PreparedLaunch,
} from '../../../model/clouds/provider.ts';
import type { Profile } from '../../../model/config/config.ts';
import { roomOn, withoutAddOns } from '../../support/booted-machine.ts';
import { addBetaLabels, nodeLabels } from '../../../model/catalog/offering.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';

export interface CloudRig {
  cloud: InstanceCloud;
  profile: Profile;
  /** For one machine of a type with 2 vCPUs, under a new id, unless told otherwise. */
  request(changes?: Partial<LaunchRequest>): Promise<LaunchRequest>;
  faults: Pick<Faults, 'stockOut' | 'quota' | 'throttle' | 'loseReply' | 'clear'>;
  /** The cloud's names for the calls that create and that list machines. */
  actions: { create: string; list: string };
  /** More machines than one page of the cloud's list holds. */
  manyMachines: number;
  /** The ids of all machines ever made, as the simulator knows them. */
  made(): string[];
  /** Makes a machine of another cluster, and returns its id. */
  addForeign(): string;
  unknownId: string;
  /** The machines whose kubelet is running, by provider id. */
  kubelets: Map<string, BootedMachine>;
}

/** Repeats `attempt` until it no longer throws. */
export async function eventually<T>(attempt: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + 10_000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(10);
    }
  }
}

export async function prepared(cloud: InstanceCloud, request: LaunchRequest): Promise<PreparedLaunch> {
  const preparation = await cloud.prepare(request);
  if (preparation.kind === 'refused') throw new Error(preparation.shortfall.message);
  // As it comes back from workflow history.
  return JSON.parse(JSON.stringify(preparation.call));
}

/** Repeats the call for as long as the cloud asks for that. */
export const settle = (cloud: InstanceCloud, request: LaunchRequest, call: PreparedLaunch): Promise<Creation> =>
  eventually(async () => {
    const creation = await cloud.create(request, call);
    if (creation.kind === 'retry') throw new Error(creation.message);
    return creation;
  });

export const launch = async (cloud: InstanceCloud, request: LaunchRequest): Promise<Creation> =>
  settle(cloud, request, await prepared(cloud, request));

export function machinesOf(creation: Creation): Machine[] {
  if (creation.kind !== 'answered') throw new Error(`expected an answer, not ${JSON.stringify(creation)}`);
  return creation.machines;
}

const ids = (machines: Machine[]) => machines.map(({ id }) => id).sort();

export function instanceCloudContract(start: () => Promise<CloudRig>): void {
  test('offers priced types, as the same array while nothing changes', async () => {
    const { cloud, profile } = await start();
    await cloud.check();
    const types = await cloud.instanceTypes(profile);
    expect(types.length).toBeGreaterThan(0);
    expect(types.filter(({ offerings }) => !offerings.length || offerings.some((o) => !(o.priceMicros > 0)))).toEqual(
      [],
    );
    expect(await cloud.instanceTypes({ ...profile })).toBe(types);
  });

  test('a machine joins with the labels, taints and room that were planned', async () => {
    const { cloud, profile, kubelets, ...rig } = await start();
    const request = await rig.request({ taints: [{ key: 'team', value: 'ml', effect: 'NoSchedule' }] });
    const [machine] = machinesOf(await launch(cloud, request));
    const type = (await cloud.instanceTypes(profile)).find(({ name }) => name === request.instanceType);
    await eventually(() => expect(kubelets.has(machine.providerId)).toBe(true));
    const node = kubelets.get(machine.providerId);
    expect(addBetaLabels({ ...node?.labels })).toEqual({
      ...nodeLabels(profile, type, request),
      [LABEL.hostname]: node?.nodeName,
    });
    expect(node?.taints).toEqual(request.taints);
    expect(roomOn(node)).toEqual(withoutAddOns(type.allocatable));
  });

  test('preparing buys nothing, and preparing again does not buy twice', async () => {
    const { cloud, made, ...rig } = await start();
    const request = await rig.request({ count: 2 });
    const calls = [await prepared(cloud, request), await prepared(cloud, request)];
    expect(made()).toEqual([]);
    for (const call of calls) expect(ids(machinesOf(await settle(cloud, request, call)))).toEqual(made().sort());
    expect(made()).toHaveLength(2);
  });

  test('a lost reply is unknown, and both the list and a repeat find what it bought', async () => {
    const { cloud, faults, actions, made, ...rig } = await start();
    const request = await rig.request({ count: 3 });
    const call = await prepared(cloud, request);
    faults.loseReply(actions.create);
    expect(await settle(cloud, request, call)).toMatchObject({ kind: 'unknown' });
    await eventually(async () => expect(ids(await cloud.list(request.id))).toEqual(made().sort()));
    expect(ids(machinesOf(await cloud.create(request, call)))).toEqual(made().sort());
    expect(made()).toHaveLength(3);
  });

  test.each([0, 2])('a stock-out with %i left gives those, and that answer is final', async (left) => {
    const { cloud, faults, ...rig } = await start();
    const request = await rig.request({ count: 3 });
    faults.stockOut({ zone: request.zone }, left);
    const creation = await launch(cloud, request);
    expect(creation).toMatchObject({ shortfall: { cause: 'capacity' } });
    expect(machinesOf(creation)).toHaveLength(left);
    faults.clear();
    expect(ids(machinesOf(await launch(cloud, request)))).toEqual(ids(machinesOf(creation)));
  });

  test.each(['on-demand', 'spot'] as const)('a quota cuts a launch of %s machines short', async (capacityType) => {
    const { cloud, faults, request } = await start();
    faults.quota(5);
    const creation = await launch(cloud, await request({ count: 3, capacityType }));
    expect(creation).toMatchObject({ shortfall: { cause: 'quota' } });
    expect(machinesOf(creation)).toHaveLength(2);
  });

  test('a throttled call makes nothing, and works later', async () => {
    const { cloud, faults, actions, made, ...rig } = await start();
    const request = await rig.request();
    const call = await prepared(cloud, request);
    faults.throttle(actions.create, 1);
    expect(await cloud.create(request, call)).toMatchObject({ kind: 'retry' });
    expect(made()).toEqual([]);
    expect(machinesOf(await settle(cloud, request, call))).toHaveLength(1);
  });

  test('lists our machines across pages, as they were created, and no others', async () => {
    const { cloud, request, manyMachines, addForeign } = await start();
    expect(await cloud.list()).toEqual([]);
    addForeign();
    const many = machinesOf(await launch(cloud, await request({ count: manyMachines })));
    const [spot] = machinesOf(await launch(cloud, await request({ capacityType: 'spot' })));
    await eventually(async () => expect(ids(await cloud.list())).toEqual(ids([...many, spot])));
    expect(await cloud.list(spot.launchId)).toEqual([
      { ...spot, state: 'running', launchedAtMs: expect.any(Number), image: expect.any(String) },
    ]);
  });

  test('a list that cannot be read throws', async () => {
    const { cloud, faults, actions, unknownId } = await start();
    faults.throttle(actions.list, 2);
    await expect(cloud.list()).rejects.toThrow();
    await expect(cloud.look({ id: unknownId })).rejects.toThrow();
  });

  test('tells a foreign machine from a missing one', async () => {
    const { cloud, addForeign, unknownId } = await start();
    const id = addForeign();
    await eventually(async () => expect(await cloud.look({ id: id })).toEqual({ state: 'foreign' }));
    expect(await cloud.look({ id: unknownId })).toEqual({ state: 'missing' });
  });

  test('ends one named machine out of three, however often it is asked', async () => {
    const { cloud, request, kubelets } = await start();
    const [first, victim, last] = machinesOf(await launch(cloud, await request({ count: 3 })));
    await eventually(() => expect(kubelets.size).toBe(3));
    await eventually(async () => expect(await cloud.look({ id: victim.id })).toEqual({ state: 'running' }));
    await cloud.terminate(victim.id);
    await cloud.terminate(victim.id);
    await eventually(async () => expect(await cloud.look({ id: victim.id })).toEqual({ state: 'gone' }));
    await cloud.terminate(victim.id);
    expect(ids((await cloud.list()).filter(({ state }) => state === 'running'))).toEqual(ids([first, last]));
    expect([...kubelets.keys()].sort()).toEqual([first.providerId, last.providerId].sort());
  });
}
