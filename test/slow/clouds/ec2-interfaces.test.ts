/** Pods that request a network interface get one node each, however late its add-on advertises the resource. */
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { devicePlugin } from '../../../lab/daemon-sets.ts';
import { waitFor } from '../../../lab/wait.ts';
import { daemonSet, deployment } from '../../../lab/workloads.ts';
import { phaseOf, startWorld } from '../../support/world.ts';

let world, lab;

beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  const env = [{ name: 'ENABLE_POD_ENI', value: 'true' }];
  const spec = { containers: [{ name: 'aws-node', image: 'cni', env }], tolerations: [{ operator: 'Exists' }] };
  await lab.apply(daemonSet('aws-node', { namespace: 'kube-system', spec }));
  await Promise.all([world.start('dispatcher'), world.start('worker')]);
});
afterEach(() => world.backToZero());
afterAll(() => world?.stop());

test.each([
  ['pod-eni', 'c6a.large', '20', []],
  ['efa', 'g6.8xlarge', '205', ['efa']],
])('a pod that requests %s gets one %s', async (name, instanceType, pods, interfaces) => {
  const resource = `vpc.amazonaws.com/${name}`;
  const bought = world.ledger();
  const containers = [{ name: 'main', image: 'main', resources: { limits: { [resource]: '1' } } }];
  await lab.apply(deployment(name, { spec: { containers } }));
  const node = await waitFor('a Node', async () =>
    (await lab.nodes()).find((each) => phaseOf(each) === 'initializing'),
  );
  await world.waiting(node, new RegExp(`${resource} to be advertised`));
  await world.sweepPassed();

  const plugin = devicePlugin(`${name}-plugin`, { perNode: { [resource]: 1 } });
  await lab.apply(plugin);
  await world.running(name, 1);
  await lab.remove(plugin);
  expect(bought()).toMatchObject([{ instanceType }]);
  // The trunk takes one of its interfaces.
  expect(node.status.allocatable.pods).toBe(pods);
  const { NetworkInterface } = lab.cloud.templates().at(-1).data;
  expect(NetworkInterface.map(({ InterfaceType }) => InterfaceType)).toEqual(interfaces);
});
