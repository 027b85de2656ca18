/** Machines and Nodes that look dead, and must not be removed yet. */
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { deployment } from '../../../lab/workloads.ts';
import { waitFor } from '../../../lab/wait.ts';
import { machineOf, startWorld } from '../../support/world.ts';

let world, lab, cloud;
beforeAll(async () => {
  world = await startWorld();
  ({ lab, cloud } = world);
  await world.start('run');
});
afterAll(() => world?.stop());

const fallSilent = (name, agoMs = 0) =>
  lab.kube.patch(`/api/v1/nodes/${name}/status`, {
    status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: new Date(Date.now() - agoMs) }] },
  });

test('a stopped machine with a protected pod is unhealthy, and is not terminated', async () => {
  const node = await world.deploy(deployment('db', { cpu: 1, annotations: { 'neap.sh/do-not-evict': 'true' } }));
  const { name } = node.metadata;
  cloud.powerOff(machineOf(node));
  expect(await world.event(name, 'CloudNotice')).toBe('Notice (impaired): its machine has been stopped.');
  await fallSilent(name, 11 * 60_000);
  await world.blocker(name, /pod default\/db.* is protected/);
  await world.sweepPassed();
  expect([await world.events(name, 'Draining'), cloud.instances().map(({ state }) => state)]).toEqual([
    [],
    ['stopped'],
  ]);
});

test("the Node of another account's machine survives a time of not being Ready", async () => {
  const [name, providerId] = ['elsewhere', 'aws:///us-east-1a/i-0123456789abcdef0'];
  const size = { cpu: 200, memory: 2 ** 30, pods: 5 };
  const labels = { 'neap.sh/profile': 'default' };
  lab.kubelets.boot({ providerId, nodeName: name, labels, taints: [], capacity: size, allocatable: size, gpus: 0 });
  await waitFor('it to be Ready', async () =>
    (await world.node(name))?.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True'),
  );
  lab.kubelets.halt(providerId);
  await fallSilent(name);
  for (let passes = 0; passes < 3; passes++) await world.sweepPassed();
  const running = "WorkflowId = 'node/i-0123456789abcdef0' AND ExecutionStatus = 'Running'";
  await waitFor('its workflow to let go', async () => (await world.workflows(running)).length === 0);
  expect(await world.node(name)).toBeDefined();

  await fallSilent(name, 3_600_000);
  await world.nodeGone(name);
});

test('a node that is protected while the cloud does not list its machine stays protected', async () => {
  await world.configure({ launch: { cloudLag: '8s' } });
  const node = await world.deploy(deployment('cache', { cpu: 1 }));
  const { runId } = await world.workflowOf(node).describe();
  cloud.faults.hide(machineOf(node));
  await world.waiting(node, /the cloud to list the machine/);
  await world.workflowOf(node).signal('protect');
  const workflow = world.temporal.workflow.getHandle(`node/${machineOf(node)}`, runId);
  expect(await workflow.result()).toMatch(/^Left alone/);
  expect((await world.node(node.metadata.name)).metadata.annotations).toHaveProperty(['neap.sh/do-not-remove']);
});
