import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { httpService, sendTraffic } from '../../../lab/real-kubelets/traffic.ts';
import { readyPods, until, useContainers } from '../../support/real-kubelets.ts';
import { startWorld } from '../../support/world.ts';

jest.setTimeout(600_000);

let world;
beforeAll(async () => {
  await useContainers();
  world = await startWorld({ kubelets: 'real' });
  await world.start('run');
  await world.lab.apply(...httpService('web', { replicas: 2, cpu: '500m', memory: '256Mi', spread: false }));
});
afterAll(() => world?.stop());

/** Sends requests from before `disrupt` until two new pods answer them. Both old pods are on one node. */
async function requestsThrough(disrupt) {
  const { lab } = world;
  const before = await readyPods(lab, 'web', 2);
  expect(before[0].spec.nodeName).toBe(before[1].spec.nodeName);
  const traffic = await sendTraffic(lab.kube, lab.machines.network, 'web');
  try {
    await until(lab, 'both pods to answer', () => traffic.answered.size === 2);
    expect(traffic.lost).toEqual([]);
    await disrupt(before);
    await until(lab, 'both successors to answer', () => traffic.answered.size === 4);
  } finally {
    await traffic.stop();
  }
  return traffic;
}

test('a service with no disruption budget loses no request while Neap drains its only node', async () => {
  const { lost } = await requestsThrough(async ([{ spec }]) => {
    expect(await world.neap.command(['drain', spec.nodeName])).toMatchObject({ code: 0 });
    await until(world.lab, 'the node to go', async () => !(await world.node(spec.nodeName)));
  });
  expect(lost).toEqual([]);
  expect(world.cloud.instances().map(({ state }) => state)).toEqual(['terminated', 'running']);
});

test('the same service loses requests when its pods are evicted together, as by kubectl drain', async () => {
  const { lost } = await requestsThrough(async (pods) => {
    for (const { name } of pods.map(({ metadata }) => metadata)) {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
      await world.lab.kube.create(`/api/v1/namespaces/default/pods/${name}/eviction`, eviction);
    }
  });
  expect(lost).toContain('the Service has no ready endpoint');
});

test('it loses requests to endpoints that are still listed when its machine is switched off', async () => {
  const { lab } = world;
  await readyPods(lab, 'web', 2);
  const traffic = await sendTraffic(lab.kube, lab.machines.network, 'web');
  try {
    await until(lab, 'both pods to answer', () => traffic.answered.size === 2);
    lab.machines.halt(world.cloud.live()[0].providerId);
    await until(lab, 'a lost request', () => traffic.lost.length > 0);
  } finally {
    await traffic.stop();
  }
  expect(traffic.lost).not.toContain('the Service has no ready endpoint');
});
