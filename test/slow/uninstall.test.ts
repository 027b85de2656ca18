import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/wait.ts';
import { deployment, disruptionBudget } from '../../lab/workloads.ts';
import { CHART } from '../support/helm.ts';
import { helmIn, helmWithHook, prepareForRelease, valuesFor } from '../support/release.ts';
import { isTainted, startWorld } from '../support/world.ts';
import { NODE_FINALIZER } from '../../model/kubernetes/keys.ts';

const EXCLUSION = 'node.kubernetes.io/exclude-from-external-load-balancers';

let world, lab;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
});
afterAll(() => world?.stop());

const restraints = async () =>
  (await lab.nodes()).flatMap(({ metadata, spec }) => [
    ...(metadata.finalizers ?? []),
    ...(spec.taints ?? []).map(({ key }) => key).filter((key) => !key.startsWith('node.kubernetes.io/')),
    ...(spec.unschedulable ? ['cordon'] : []),
    ...(EXCLUSION in metadata.labels ? [EXCLUSION] : []),
  ]);

test('in a cluster where Neap has never run, it changes nothing', async () => {
  const { code, stdout } = await world.neap.command(['uninstall']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^No Node has/)]);
  expect((await world.neap.command(['uninstall', '--wait', 'soon'])).stderr).toContain('Give a duration');
});

test('it opens every Node, also one that joins late; a running Neap puts nothing back, and a new one does', async () => {
  const neap = await world.start('run');
  await lab.apply(disruptionBudget('web', { app: 'web', maxUnavailable: 0 }));
  const { metadata } = await world.deploy(deployment('web', { cpu: 1 }));
  await lab.kube.patch(`/api/v1/nodes/${metadata.name}`, {
    metadata: { finalizers: [NODE_FINALIZER, 'example.com/own'] },
  });
  const closed = ['neap.sh/hot', 'neap.sh/used', 'example.com/taint'].map((key) => ({ key, effect: 'NoSchedule' }));
  await world.workflowOf(await world.retaint({ metadata }, '', ...closed)).signal('drain');
  await world.event(metadata.name, 'DrainWaiting');

  const booting = [];
  lab.kubelets.boot = (machine) => booting.push(machine);
  await lab.apply(deployment('late', { cpu: 6 }));
  await waitFor('the status to show a machine that is starting', async () => {
    const { nodes } = JSON.parse((await world.neap.command(['status', '-o', 'json'])).stdout);
    return booting.length > 0 && nodes.some(({ name }) => name === undefined);
  });
  const machines = lab.cloud.live().length;

  const uninstalling = world.neap.command(['uninstall']);
  await waitFor('Neap to stand down', () => world.logged('Uninstalled').length && world.logged('StoodDown').length);
  delete lab.kubelets.boot;
  for (const machine of booting) lab.kubelets.boot(machine);
  const { code, stdout, stderr } = await uninstalling;
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).toContain(`${metadata.name}: removed finalizer ${NODE_FINALIZER}`);
  expect(await world.neap.command(['status'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('SCALING HAS STOPPED: Neap has been uninstalled'),
  });
  await world.running('late', 1);

  // The sweep's schedule and the drain's timer go on, and no worker takes them up.
  const uninstalledAt = new Date().toISOString();
  await waitFor("the drain's next turn to fall due", async () => {
    const { pendingWorkflowTask, pendingActivities } = (
      await world.workflowOf(await world.node(metadata.name)).describe()
    ).raw;
    return (pendingWorkflowTask ?? pendingActivities.length > 0) && Date.now() > Date.parse(uninstalledAt) + 3000;
  });
  expect((await restraints()).sort()).toEqual(['example.com/own', 'example.com/taint']);
  expect([lab.cloud.live().length, (await fetch(`${neap.url}/healthz`)).status]).toEqual([machines, 200]);
  expect((await world.kill(neap, 'SIGTERM')).code).toBe(0);

  await world.start('run');
  await waitFor('the finalizers', async () =>
    (await lab.nodes()).every((node) => node.metadata.finalizers?.includes(NODE_FINALIZER)),
  );
  await waitFor('the drain to go on', async () => isTainted(await world.node(metadata.name)));
});

test('a release that is switched to observing lets go of the Nodes, and one that only observed touches none', async () => {
  await Promise.all(world.processes.filter(({ over }) => !over).map((each) => world.kill(each, 'SIGTERM')));
  await prepareForRelease(lab);
  const observing = valuesFor(lab, { observe: true });
  await helmIn(lab, ['install', 'neap', CHART], observing);
  await helmIn(lab, ['upgrade', 'neap', CHART], observing);
  await helmIn(lab, ['uninstall', 'neap']);
  expect(await restraints()).toContain(NODE_FINALIZER);

  await helmIn(lab, ['install', 'neap', CHART], valuesFor(lab));
  await helmWithHook(lab, ['upgrade', 'neap', CHART], observing);
  expect((await restraints()).sort()).toEqual(['example.com/own', 'example.com/taint', 'system']);
});
