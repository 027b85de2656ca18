import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { machineOf, onlyTypes, startWorld } from '../../support/world.ts';

const settings = (...more) => ({
  profiles: [{ name: 'default', requirements: [...onlyTypes('m5.large'), ...more] }],
  disruption: { consolidation: 'WhenEmpty', consolidateAfter: '2s', drift: false },
});

let world;
beforeAll(async () => {
  world = await startWorld();
  await world.configure(settings({ key: LABEL.zone, values: ['us-east-1a'] }));
  await world.start('run');
});
afterAll(() => world?.stop());

test('a machine that ends during a rebalance is not said to have been removed for it', async () => {
  const { lab, cloud } = world;
  await lab.apply(deployment('web', { cpu: '300m', replicas: 2 }));
  await world.running('web', 2);
  // The rebalance waits for its node in another zone.
  lab.kubelets.bootTime = () => 600_000;
  await world.configure(settings());
  const tainted = await waitFor('a node to be tainted', () => world.logged('Rebalancing')[0]);
  const node = await world.node(tainted.node);
  const workflow = world.workflowOf(node);
  expect((await workflow.query('status')).removal).toMatchObject({ stays: true });

  cloud.terminate(machineOf(node));
  expect(await workflow.result()).toBe('The machine was terminated from outside.');
});
