/** What is lost: replies, processes, workflows, and Temporal with all that it knew. */
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { disruptionBudget } from '../../../lab/workloads.ts';
import { sellsPools } from '../../../model/clouds/names.ts';
import { isTainted } from '../world.ts';
import { LONG, service } from './rig.ts';
import { startGate } from './temporal-gate.ts';
import { workerKills } from './worker-kills.ts';

const WAIT = { key: 'example.com/wait', effect: 'NoSchedule' };

const metricsOf = async ({ url }) => (await fetch(`${url}/metrics`)).text();
const running = (world, type) => world.workflows(`WorkflowType = '${type}' AND ExecutionStatus = 'Running'`);

export function losses(current, cloudName): void {
  const hasPools = sellsPools(cloudName);
  const onPools = hasPools ? test : () => undefined;

  test('the reply to every call that changes the cloud is lost once', async () => {
    const { world, cloud, actions } = current();
    const [bought, before] = [world.ledger(), cloud.calls.length];
    const changing = [actions.create, actions.grow, actions.remove, actions.delete].filter(Boolean);
    for (const action of changing) cloud.faults.loseReply(action);
    await world.deploy(service('web', 2));
    await world.lab.scale('web', 0);
    const made = () => cloud.calls.slice(before).map(({ action }) => action);
    await waitFor('each call', () => changing.every((action) => made().includes(action)));
    expect(bought()).toHaveLength(2);
  });

  test('a leader that is frozen with a commit on its way, replaced and thawed buys nothing', async () => {
    const rig = current();
    const { world, lab } = rig;
    const gate = await startGate(lab.temporal.address);
    const first = await rig.leader();
    const gated = await rig.replaceDispatcher(
      rig.dispatchers.find((each) => each !== first),
      { env: { TEMPORAL_ADDRESS: gate.address } },
    );
    rig.afterTest(() => rig.replaceDispatcher(gated).finally(gate.stop));
    await rig.replaceDispatcher(first, { signal: 'SIGTERM' });
    expect(await rig.leader()).toBe(gated);

    const [bought, held, answered] = [world.ledger(), Promise.withResolvers(), Promise.withResolvers()];
    gate.onRequest = ({ method, body }) => {
      if (method !== 'UpdateWorkflowExecution' || !body.includes('instanceType')) return undefined;
      gated.kill('SIGSTOP');
      gated.frozen = true;
      return held.promise;
    };
    gate.onReply = ({ method, body }) =>
      void (method === 'UpdateWorkflowExecution' && gated.frozen && answered.resolve(body));
    await world.deploy(service('web', 2));
    held.resolve();
    expect(await answered.promise).toContain('"fenced"');
    gated.kill('SIGCONT');
    await waitFor('it to stand down', () => gated.logs.some(({ event }) => event === 'StoodDown'));
    expect(bought()).toHaveLength(2);
  });

  test('Temporal is down for longer than every deadline: Neap says so, stays alive, and removes no node', async () => {
    const rig = current();
    const { world, lab, cloud } = rig;
    // A node group's taints are its own, so there the profile selects a group that has this one.
    cloud.addGroup?.({ name: 'slow', cpus: 2, instanceType: 'slow', taints: [WAIT] });
    const requirements = cloud.groups ? [{ key: 'node.kubernetes.io/instance-type', values: ['slow'] }] : [];
    const launch = { cloudLag: '1s', registrationTimeout: '12s' };
    await rig.configure({
      launch,
      profiles: [{ name: 'default', requirements, startupTaints: [WAIT] }],
      drain: { timeout: '5s' },
    });
    const [bought, leader] = [world.ledger(), await rig.leader()];
    await lab.apply(service('web', 2));
    await waitFor('two Nodes', async () => (await lab.nodes()).length === 2);
    await lab.stopTemporal();
    const downMs = Date.now();
    for (const node of await lab.nodes()) await world.retaint(node, WAIT.key);

    // It must stay Pending, even if it reaches a new node before the pod that the node was bought for.
    await lab.apply(service('late', 1, { spec: { nodeSelector: { 'example.com/team': 'late' } } }));
    const { metadata } = await waitFor('the pod', async () => (await lab.pods('late'))[0]);
    expect(await world.event(metadata.name, 'ScalingStopped')).toContain('Temporal');
    expect(await world.event('neap-state', 'ScalingStopped')).toContain('buys and removes no nodes');
    expect(await metricsOf(leader)).toMatch(/^neap_scaling_stopped 1$/m);
    await waitFor('every deadline to pass', () => Date.now() > downMs + 15_000);
    for (const { url } of [leader, rig.worker]) expect((await fetch(`${url}/healthz`)).status).toBe(200);

    await lab.scale('late', 0);
    const before = leader.logs.length;
    await lab.startTemporal();
    await world.running('web', 2);
    // The Event may be of an earlier outage on this lab.
    await waitFor('scaling to resume', () => leader.logs.slice(before).some(({ event }) => event === 'ScalingResumed'));
    await world.event('neap-state', 'ScalingResumed');
    await world.sweepPassed();
    expect([bought().length, cloud.live().length]).toEqual([2, 2]);
    expect(await metricsOf(leader)).toMatch(/^neap_scaling_stopped 0$/m);
    if (!cloud.groups) return;
    await world.backToZero();
    cloud.updateGroup('slow', { enabled: false });
  });

  test("Temporal's database is wiped in a launch and a drain: all is adopted, and protection and pause hold", async () => {
    const rig = current();
    const { world, lab, cloud, actions } = rig;
    const bought = world.ledger();
    await lab.apply(disruptionBudget('db', { app: 'db', maxUnavailable: 0 }));
    const [draining, kept, paused] = await Promise.all(['db', 'a', 'b'].map((name) => world.deploy(service(name, 1))));
    await world.workflowOf(kept).signal('protect');
    await world.workflowOf(paused).signal('pause');
    await world.workflowOf(draining).signal('drain');
    await world.waiting(draining, /PodDisruptionBudget/);
    const creation = cloud.faults.hold(actions.grow);
    await lab.apply(service('web', 3));
    await creation.reached;
    await rig.wipeTemporal();
    creation.release();

    await Promise.all(['a', 'b'].map((name) => lab.scale(name, 0)));
    await world.running('web', 3);
    await waitFor(
      'every machine to be adopted',
      async () => (await running(world, 'node')).length === cloud.live().length,
    );
    await lab.scale('web', 0);
    await waitFor('the others to go', () => cloud.live().length === 3);
    await world.sweepPassed();
    expect(
      cloud
        .live()
        .map(({ nodeName }) => nodeName)
        .sort(),
    ).toEqual([draining, kept, paused].map(({ metadata }) => metadata.name).sort());
    expect([isTainted(await world.node(draining.metadata.name)), bought().length <= 6]).toEqual([false, true]);
    await world.workflowOf(kept).signal('unprotect');
    await world.workflowOf(paused).signal('resume');
  });

  onPools('a lost launch keeps its room until a listing shows what it bought', async () => {
    const { world, lab, cloud, actions, leader } = current();
    const [bought, creation, { logs }] = [world.ledger(), cloud.faults.hold(actions.grow), await leader()];
    cloud.faults.neverJoin(2);
    await lab.apply(service('web', 2));
    await creation.reached;
    // Reading one node group takes a listing too. So none can grow, and the pool goes on serving the lost launch.
    const stopsPools = cloud.groups !== undefined;
    if (stopsPools) await waitFor('both machines', () => bought().length >= 2);
    cloud.faults.throttle(actions.list, Infinity);
    const [launch] = await waitFor(
      'the launch',
      async () => (await running(world, 'launch')).length > 0 && running(world, 'launch'),
    );
    await world.temporal.workflow.getHandle(launch).terminate();
    creation.release();
    const before = logs.length;
    const [warning, enough] = stopsPools ? ['Could not list the machines', 6] : ['Could not list what launch', 2];
    const failed = () => logs.slice(before).filter(({ msg }) => msg.startsWith(warning)).length;
    await waitFor('listings to fail', () => failed() >= enough || bought().length > 2, LONG);
    expect(bought()).toHaveLength(2);
  });

  onPools('machines that never join are removed although every workflow that bought them was lost', async () => {
    const rig = current();
    const { world, lab, cloud, actions } = rig;
    const [bought, creation] = [world.ledger(), cloud.faults.hold(actions.grow)];
    cloud.faults.neverJoin(1);
    await lab.apply(service('web', 1));
    await creation.reached;
    await lab.scale('web', 0);
    await rig.wipeTemporal();
    creation.release();
    await waitFor('the machine to end', () => bought()[0]?.endedAtMs, LONG);
    expect(bought()).toHaveLength(1);
  });

  test('a paused fleet is still paused after a wipe', async () => {
    const rig = current();
    const { world, lab } = rig;
    const [bought, fleet] = [world.ledger(), world.temporal.workflow.getHandle('fleet')];
    await fleet.signal('pause');
    await waitFor('the pause to be recorded', async () => (await fleet.query('status')).mirrored);
    await rig.wipeTemporal();
    await waitFor('a new fleet that is paused', async () => (await fleet.query('status')).paused);
    await lab.apply(service('web', 1));
    const { metadata } = await waitFor('the pod', async () => (await lab.pods('web'))[0]);
    expect([await world.event(metadata.name, 'NoNodeBought'), bought()]).toEqual([expect.stringMatching(/paused/), []]);
    await fleet.signal('resume');
  });

  test.each(['terminate', 'cancel'])('each workflow that someone would %s is picked up again', async (how) => {
    const { world, lab, cloud, actions } = current();
    const end = async (...types) => {
      for (const type of types)
        for (const id of await waitFor(
          `a ${type} workflow`,
          async () => (await running(world, type)).length > 0 && running(world, type),
        ))
          await world.temporal.workflow.getHandle(id)[how]();
    };
    const [bought, creation] = [world.ledger(), cloud.faults.hold(actions.grow)];
    await lab.apply(service('web', 2));
    await creation.reached;
    await end('launch', ...(hasPools ? ['pool'] : []));
    creation.release();
    await world.running('web', 2);

    cloud.faults.throttle(actions.remove, Infinity);
    await lab.scale('web', 1);
    await waitFor('a drain', async () => (await lab.nodes()).some(isTainted));
    await end('disruption', 'node', 'fleet');
    cloud.faults.clear();
    await waitFor('the empty node to go', () => cloud.live().length === 1);
    expect(bought()).toHaveLength(2);
  });

  // These come last, since they leave the worker behind a gate, where it would not see Temporal go down.
  onPools('an order that reaches a pool after its launch was lost buys nothing', async () => {
    const rig = current();
    const { world, lab } = rig;
    const gate = await rig.gateWorker();
    const [bought, sent, held] = [world.ledger(), Promise.withResolvers(), Promise.withResolvers()];
    rig.afterTest(held.resolve);
    gate.onRequest = ({ method, body }) => {
      if (method !== 'SignalWithStartWorkflowExecution') return undefined;
      gate.onRequest = undefined;
      sent.resolve(body.match(/"launchId":"(?<launchId>[^"]+)".*"name":"(?<name>[^"]+)"/).groups);
      return held.promise;
    };
    await lab.apply(service('web', 2));
    const { launchId, name } = await sent.promise;
    await world.temporal.workflow.getHandle(`launch/${launchId}`).terminate();
    await world.running('web', 2);

    const pool = world.temporal.workflow.getHandle(`pool/${name}`);
    const answered = Promise.withResolvers();
    gate.onReply = ({ method }) => void (method === 'SignalWithStartWorkflowExecution' && answered.resolve());
    held.resolve();
    await answered.promise;
    await waitFor('the pool to be done with it', async () => !(await pool.query('serving')).includes(launchId));
    expect(bought()).toHaveLength(2);
  });

  workerKills(current, hasPools);
}
