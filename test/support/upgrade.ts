/** Runs the first release on a lab until it has work of every kind under way, and then switches it to this code. */
import { expect } from '@jest/globals';
import { NeapRunner } from '../../lab/neap-runner.ts';
import { waitFor } from '../../lab/wait.ts';
import { deployment, disruptionBudget } from '../../lab/workloads.ts';
import { watchInvariants } from './invariants.ts';
import { installPart } from './parts.ts';
import { startWorld } from './world.ts';

const LATER_WORKFLOWS = ['history'];

const nameOf = ({ metadata }) => metadata.name;

/** Each takes a node of its own. */
const service = (name, profile = 'default') =>
  deployment(name, { cpu: '1100m', spec: { nodeSelector: { 'neap.sh/profile': profile } } });

const settings = (rolling = {}) => ({
  maxNodeSize: { cpu: 2 },
  disruption: { repairConditions: [{ type: 'KernelDeadlock', status: true }] },
  profiles: [{ name: 'default' }, { name: 'slow' }, { name: 'rolling', ...rolling }],
});

/** Returns the node that the halted rollout has left. */
async function haltRollout(world) {
  const { lab } = world;
  const apps = ['rolling-a', 'rolling-b'];
  const old = await Promise.all(apps.map((app) => world.deploy(service(app, 'rolling'))));
  const bought = world.ledger();
  await world.configure(settings({ kubelet: { maxPods: 20 } }));
  const replaced = await waitFor('the first node to be replaced', async () => {
    const names = (await lab.nodes()).map(nameOf);
    return old.find((node) => !names.includes(nameOf(node)));
  });
  const [{ nodeName: canary }] = bought();
  const conditions = [{ type: 'KernelDeadlock', status: 'True', lastTransitionTime: new Date().toISOString() }];
  await lab.kube.request('PATCH', `/api/v1/nodes/${canary}/status`, {
    body: { status: { conditions } },
    contentType: 'application/strategic-merge-patch+json',
  });
  const left = old.find((node) => node !== replaced);
  await world.blocker(nameOf(left), /halted/);
  await lab.remove(deployment(apps[old.indexOf(replaced)]));
  await world.nodeGone(canary);
  return left;
}

/**
 * Keeps the next machine from booting until the function that is returned is called. It has a profile of its own, or
 * a later pod could be planned onto it and wait as long.
 */
async function launchSlowly({ lab }) {
  const { kubelets } = lab;
  let machine;
  kubelets.boot = (started) => (machine = started);
  await lab.apply(service('launching', 'slow'));
  await waitFor('its machine', () => machine);
  delete kubelets.boot;
  return () => kubelets.boot(machine);
}

/** `order` has the two roles, in the order in which they are upgraded. */
export async function upgradeFromFirstRelease(cloud, order) {
  const program = `${await installPart('neap-0.1.0')}/dist/cli/main.js`;
  const world = await startWorld({ cloud });
  const { lab, neap } = world;
  const released = new NeapRunner(lab, program);
  const succeeds = async (runner, ...args) => {
    const { code, stdout, stderr } = await runner.command(args);
    expect([args, stderr, code]).toEqual([args, '', 0]);
    return stdout;
  };
  await world.configure(settings());
  const check = await watchInvariants(world);
  try {
    const [dispatcher, worker] = await Promise.all([released.start('dispatcher'), released.start('worker')]);
    const old = { dispatcher, worker };
    world.processes.push(dispatcher, worker);

    const halted = await haltRollout(world);
    const [ready, guarded, draining] = await Promise.all(
      ['ready', 'guarded', 'draining'].map((app) => world.deploy(service(app))),
    );
    await lab.apply(disruptionBudget('draining', { app: 'draining', minAvailable: 1 }));
    await succeeds(released, 'protect', nameOf(guarded));
    await world.workflowOf(draining).signal('drain');
    await world.nodeIn('draining', nameOf(draining));
    const boot = await launchSlowly(world);

    // That release evicted a single replica without a surge pod. Its worker also fails the tasks of the workflow types
    // that it lacks, which then wait for a new worker.
    const excused = [...check.found(), ...LATER_WORKFLOWS.map((id) => `the code of ${id} threw`)];
    const before = lab.cloud.live().map(({ nodeName }) => nodeName);
    const bought = world.ledger();
    for (const role of order) {
      await world.kill(old[role], 'SIGTERM');
      await world.start(role);
      await world.deploy(service(`after-${role}`));
    }

    boot();
    await world.running('launching', 1);
    await lab.remove(disruptionBudget('draining', { app: 'draining' }));
    await world.nodeGone(nameOf(draining));
    await world.running('draining', 1);
    await lab.remove(deployment('guarded'));
    await waitFor('its pod to go', async () => (await lab.pods('guarded')).length === 0);
    await world.sweepPassed();

    expect(await succeeds(neap, 'why', `node/${nameOf(guarded)}`)).toMatch(/protected/);
    expect(await succeeds(neap, 'why', `node/${nameOf(halted)}`)).toMatch(/halted/);
    expect(await succeeds(neap, 'status')).toContain(nameOf(ready));
    expect(await succeeds(neap, 'history', `node/${nameOf(draining)}`)).toMatch(/bought[^]*removed/i);
    // One for each of the two later services.
    expect(bought()).toHaveLength(2);
    expect(lab.cloud.live().map(({ nodeName }) => nodeName)).toEqual([
      ...before.filter((name) => name !== nameOf(draining)),
      ...bought().map(({ nodeName }) => nodeName),
    ]);

    await succeeds(neap, 'unprotect', nameOf(guarded));
    await world.configure({ ...settings(), pools: { emptyFor: '2s' }, sweep: { interval: '3s', templateAge: '3s' } });
    expect((await check.verdict()).filter((violation) => !excused.includes(violation))).toEqual([]);
  } finally {
    check.stop();
    await world.stop();
  }
}
