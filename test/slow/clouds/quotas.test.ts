import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { startWorld } from '../../support/world.ts';

let world, lab, cloud;

const status = async () => (await world.neap.command(['status'])).stdout;
const family = ({ instanceType }) => instanceType.replace(/\d+/, '');

beforeAll(async () => {
  world = await startWorld({ cloud: 'aks' });
  ({ lab, cloud } = world);
});
afterAll(() => world?.stop());

test('on AKS no launch is refused: the cheapest family has no quota, and the region has too little', async () => {
  cloud.faults.setQuota('standardFSv2Family', 0);
  cloud.faults.setQuota('cores', 10, 6);
  await world.start('run');
  await waitFor('the status to show the quotas', async () => /^Total Regional vCPUs +6 +10 /m.test(await status()));

  await lab.apply(deployment('web', { replicas: 4, cpu: 1 }));
  const waiting = await waitFor('a pod to be left waiting', async () => {
    const pods = await lab.pods('web');
    const pending = pods.filter(({ spec }) => !spec.nodeName);
    return pods.length === 4 && pending.length === 1 && pending[0];
  });
  const message = await world.event(waiting.metadata.name, 'NoNodeBought');
  expect(message).toContain(`the cloud's quota "Total Regional vCPUs" (10 vCPUs)`);
  await waitFor('the status to show it', async () => /^Total Regional vCPUs +10 +10 .* reached$/m.test(await status()));

  const doctor = await world.neap.command(['doctor', '-c', world.neap.configPath]);
  expect(doctor.stdout).toMatch(/^warning +aks: read \d+ quotas: these are zero.*: Standard FSv2 Family vCPUs$/m);
  expect(doctor.stdout).toMatch(
    /^warning +aks: find room in the quota Total Regional vCPUs: 10 of 10 vCPUs are used$/m,
  );
  expect(doctor.code).toBe(0);

  cloud.faults.setQuota('cores', 20, 6);
  await world.running('web', 4);
  expect(world.logged('LaunchFailed')).toEqual([]);
  expect(new Set(cloud.instances().map(family))).toEqual(new Set(['Standard_Ds_v5']));
});

test('a read of the quotas that hangs holds up no purchase', async () => {
  const hold = cloud.faults.hold('ListUsages');
  // A changed configuration has them read at once.
  await world.configure({ limits: { nodes: 50 } });
  await hold.reached;
  await world.deploy(deployment('api', { cpu: 1.5 }));
  hold.release();
});
