import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/wait.ts';
import { deployment } from '../../lab/workloads.ts';
import { fullTest } from '../support/tiers.ts';
import { inZone, machineOf, onlyTypes, QUICK, startWorld } from '../support/world.ts';

let world, lab, cloud, neap;
beforeAll(async () => {
  world = await startWorld();
  ({ lab, cloud } = world);
  neap = await world.start('run');
});
afterEach(async () => {
  cloud.faults.clear();
  await world.backToZero();
});
afterAll(() => world?.stop());

const profileOf = (...types) => ({ profiles: [{ name: 'default', requirements: onlyTypes(...types) }] });
const SHORT_DEADLINE = { launch: { ...QUICK.launch, registrationTimeout: '6s' } };

describe('a launch', () => {
  test('buys nothing extra when it is throttled and then loses the reply', async () => {
    await world.configure(profileOf('m5.large'));
    const bought = world.ledger();
    cloud.faults.throttle('CreateFleet', 2);
    cloud.faults.loseReply('CreateFleet');
    await world.deploy(deployment('web', { replicas: 3, spread: false, cpu: '1500m', spec: inZone('us-east-1a') }));
    await world.sweepPassed();

    expect(bought()).toHaveLength(3);
    expect(neap.logs.filter(({ event }) => event === 'LaunchFailed')).toEqual([]);
  });

  fullTest('keeps what a stock-out leaves, falls back for the rest, and returns when the back-off ends', async () => {
    await world.configure({ ...profileOf('c5.large', 'r5.large'), backoff: { capacity: '8s' } });
    const bought = world.ledger();
    cloud.faults.stockOut({ instanceType: 'c5.large', zone: 'us-east-1a' }, 1);
    await world.deploy(deployment('web', { replicas: 3, spread: false, cpu: '1500m', spec: inZone('us-east-1a') }));

    expect(bought().map(({ instanceType }) => instanceType)).toEqual(['c5.large', 'r5.large', 'r5.large']);
    const state = await lab.kube.get('/api/v1/namespaces/kube-system/configmaps/neap-state');
    const [backoff] = JSON.parse(state.data.backoffs);
    expect(backoff).toMatchObject({
      cause: 'capacity',
      scope: { instanceType: 'c5.large', zone: 'us-east-1a', capacityType: 'on-demand' },
    });

    cloud.faults.clear();
    await waitFor('the back-off to end', () => Date.now() > backoff.untilMs);
    await lab.scale('web', 4);
    await world.running('web', 4);
    expect(bought()[3].instanceType).toBe('c5.large');
  });

  fullTest("gives its reason to a node that joins before the cloud's answer comes", async () => {
    await world.configure(profileOf('m5.large'));
    const creation = cloud.faults.hold('CreateFleet');
    await lab.apply(deployment('web', { cpu: 1 }));
    const node = await waitFor('a Node', async () => (await lab.nodes())[0]);
    await world.sweepPassed();
    creation.release();
    await world.nodeIn('ready', node.metadata.name);
    const [started] = (await world.workflowOf(node).fetchHistory()).events;
    const [input] = started.workflowExecutionStartedEventAttributes.input.payloads;
    expect(JSON.parse(Buffer.from(input.data).toString()).reason).toMatch(/^Bought at/);
  });

  fullTest('replaces a machine that never joins by another offering', async () => {
    await world.configure({ ...profileOf('c6a.large', 'm6a.large'), ...SHORT_DEADLINE });
    const bought = world.ledger();
    cloud.faults.neverJoin();
    await world.deploy(deployment('web', { cpu: 1, spec: inZone('us-east-1c') }));

    expect(bought().map(({ instanceType }) => instanceType)).toEqual(['c6a.large', 'm6a.large']);
    const outcome = await world.temporal.workflow.getHandle(`node/${bought()[0].id}`).result();
    expect(outcome).toBe('Removed: it was still waiting for the machine to register as a Node after 6s.');
    expect(bought()[0].state).toBe('terminated');
  });
});

describe('garbage collection', () => {
  test("adopts tagged strays, removes those that never join, and leaves others' machines alone", async () => {
    await world.configure(SHORT_DEADLINE);
    const { uid } = (await lab.kube.get('/api/v1/namespaces/kube-system')).metadata;
    const machine = (cluster, joins) =>
      cloud.addInstance({
        instanceType: 'm5.large',
        zone: 'us-east-1a',
        tags: {
          'neap.sh/cluster': cluster,
          'neap.sh/profile': 'default',
          ...(!joins && { 'neap.sh/cluster-uid': uid }),
        },
        labels: { 'neap.sh/profile': 'default' },
        joins,
      });
    const [idle, lost, foreign] = [machine('lab', true), machine('lab', false), machine('other', true)];

    await waitFor('the strays to go', () => cloud.live().every(({ id }) => id !== idle.id && id !== lost.id));
    expect(await world.temporal.workflow.getHandle(`node/${idle.id}`).result()).toMatch(/empty/);
    expect(cloud.live().map(({ id }) => id)).toEqual([foreign.id]);
    expect((await world.node(foreign.nodeName)).metadata.annotations?.['neap.sh/phase']).toBeUndefined();
    cloud.terminate(foreign.id);
  });

  fullTest('removes the Node and the pods of a machine that was terminated from outside, and replaces it', async () => {
    await world.configure(profileOf('m5.xlarge'));
    const node = await world.deploy(deployment('web', { cpu: 1 }));
    cloud.terminate(machineOf(node));

    expect(await world.workflowOf(node).result()).toBe('The machine was terminated from outside.');
    expect(await world.node(node.metadata.name)).toBeUndefined();
    expect(await lab.kube.list('/api/v1/pods', { fieldSelector: `spec.nodeName=${node.metadata.name}` })).toEqual([]);
    await world.running('web', 1);
  });

  fullTest(
    'adopts a node whose workflow was terminated, and deletes launch templates once they are unused',
    async () => {
      await world.configure(profileOf('m5.xlarge'));
      const node = await world.deploy(deployment('web', { cpu: 1 }));
      // Not before the launch: a sweep that overlaps it may delete the template just after its use.
      await world.configure({ ...profileOf('m5.xlarge'), sweep: { ...QUICK.sweep, templateAge: '0' } });
      await world.workflowOf(node).terminate();

      await waitFor('a new workflow', async () => (await world.workflowOf(node).describe()).status.name === 'RUNNING');
      await world.waiting(node, /a reason to remove/);
      await waitFor('only the template in use', () => cloud.templates().length === 1);
      await lab.scale('web', 0);
      await waitFor('no template', () => cloud.templates().length === 0);
      expect(cloud.live()).toEqual([]);
    },
  );
});

// Last, since the quota's back-off covers every standard type for ten minutes.
fullTest('a pod is told about a quota, and the cloud is not hammered', async () => {
  await world.configure(profileOf('m6i.large'));
  cloud.faults.quota(0);
  await lab.apply(deployment('web', { cpu: 1 }));
  const [{ metadata }] = await waitFor('the pod', async () => (await lab.pods('web')).length > 0 && lab.pods('web'));
  expect(await world.event(metadata.name, 'NoNodeBought')).toContain('VcpuLimitExceeded');

  const calls = () => cloud.calls.filter(({ action }) => action === 'CreateFleet').length;
  const before = calls();
  await world.sweepPassed();
  expect(calls()).toBe(before);
});
