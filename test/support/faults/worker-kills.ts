/** The worker is lost just before and just after each activity that changes something. */
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { LONG, service } from './rig.ts';

const MUTATING = ['syncNode', 'evictPods', 'terminateMachine', 'removeNode', 'removeLeftovers', 'recordFleetPause'];
const IN_REBALANCE = ['syncStayingNode', 'evictChosenPods'];
const ON_EC2 = ['prepareLaunch', 'createMachines'];
const ON_GROUPS = ['askPool', 'growPool', 'takeBack', 'removeFromPool'];
const ON_POOLS = [...ON_GROUPS, 'createPool', 'deletePool'];

/** Kills the worker once before and once after each of these activities. `traps` has the kills that are yet to come. */
async function killWorkerAround(rig, names) {
  const traps = new Set(names.flatMap((name) => [`before ${name}`, `after ${name}`]));
  const gate = await rig.gateWorker();
  let replacing;
  const trap =
    (when, awaited) =>
    ({ method, body }) => {
      const sprung = method === awaited && names.find((name) => body.includes(name) && traps.has(`${when} ${name}`));
      if (!sprung) return undefined;
      traps.delete(`${when} ${sprung}`);
      replacing ??= rig.replaceWorker().then(() => (replacing = undefined));
      return 'drop';
    };
  gate.onReply = trap('before', 'PollActivityTaskQueue');
  gate.onRequest = trap('after', 'RespondActivityTaskCompleted');
  rig.afterTest(() => {
    traps.clear();
    return replacing;
  });

  /** The test's own check of `traps` then names those that are left. */
  const allSprung = () => waitFor('every trap', () => traps.size === 0 && !replacing, LONG).catch(() => undefined);
  return { traps, allSprung };
}

export function workerKills(current, hasPools): void {
  test('the worker is killed before and after every activity that changes something', async () => {
    const rig = current();
    const { world, lab, cloud } = rig;
    // A delta that may have been sent is awaited for the whole timeout.
    await rig.configure({ launch: { cloudLag: '2s', registrationTimeout: cloud.groups ? '90s' : '3m' } });
    const ofCloud = cloud.groups ? ON_GROUPS : cloud.pools ? ON_POOLS : ON_EC2;
    const { traps, allSprung } = await killWorkerAround(rig, [...MUTATING, ...ofCloud]);

    const bought = world.ledger();
    const fleet = world.temporal.workflow.getHandle('fleet');
    await fleet.signal('pause');
    await waitFor('the pause to be recorded', async () => (await fleet.query('status')).mirrored, LONG);
    await fleet.signal('resume');
    if (hasPools) cloud.faults.stockOut({}, 1);
    await lab.apply(service('web', 2));
    await waitFor('the shortfall', () => !hasPools || !traps.has('after takeBack'), LONG);
    cloud.faults.clear();
    await waitFor(
      'two pods',
      async () => (await lab.pods('web')).filter(({ spec }) => spec.nodeName).length === 2,
      LONG,
    );
    await lab.scale('web', 0);
    await allSprung();
    expect([[...traps], bought().length]).toEqual([[], 2]);
  }, 900_000);

  test('the worker is killed before and after each activity of a rebalance', async () => {
    const rig = current();
    const { world, lab } = rig;
    const disruption = { consolidation: 'WhenEmpty', consolidateAfter: '2s' };
    await rig.configure({ disruption, spread: { zones: false, nodes: false } });
    const stacked = await world.deploy(service('web', 2, { cpu: '300m' }));
    const { traps, allSprung } = await killWorkerAround(rig, IN_REBALANCE);
    await rig.configure({ disruption, launch: { cloudLag: '2s', registrationTimeout: '3m' } });
    await allSprung();
    await rig.check.spread();
    const hosts = (await lab.pods('web')).map(({ spec }) => spec.nodeName);
    expect([[...traps], hosts]).toEqual([[], expect.arrayContaining([stacked.metadata.name])]);
  }, 600_000);
}
