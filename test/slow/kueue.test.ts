import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/wait.ts';
import { deployment, pod } from '../../lab/workloads.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import {
  consuming,
  domainForKueue,
  podTemplate,
  request,
  REQUEST_CRD,
  REQUESTS,
  selectorFromDetails,
  topology,
} from '../support/gangs.ts';
import { onlyTypes, startWorld } from '../support/world.ts';

/** One to a node. */
const BIG = { cpu: '1500m' };
const profiles = [{ name: 'default', requirements: onlyTypes('m5.large') }];

let world, lab, cloud;
beforeAll(async () => {
  world = await startWorld();
  ({ lab, cloud } = world);
  await lab.apply(REQUEST_CRD);
  await waitFor('the CRD to be served', () => lab.kube.list(REQUESTS));
  await world.configure({ profiles });
  await world.start('run');
});
afterAll(() => world?.stop());

const requestWith = (type) =>
  waitFor(`the request to have ${type}`, async () => {
    const found = await lab.kube.get(`${REQUESTS}/train`);
    return found.status?.conditions?.some((each) => each.type === type && each.status === 'True') && found;
  });

test('a gang that needs one zone leaves the zone that runs out, and its pods follow the details', async () => {
  cloud.faults.stockOut({ zone: 'us-east-1a' }, 1);
  await lab.apply(podTemplate('train', { ...BIG, annotations: topology('required', LABEL.zone) }), request('train', 3));

  const nodeSelector = selectorFromDetails(await requestWith('Provisioned'), LABEL.zone);
  expect(nodeSelector).toEqual({ [LABEL.zone]: 'us-east-1b' });
  expect(domainForKueue(await lab.nodes(), LABEL.zone, 3)).toBe('us-east-1b');
  await lab.apply(
    deployment('train', { ...BIG, replicas: 3, annotations: consuming('train'), spec: { nodeSelector } }),
  );
  await world.running('train', 3);
  await waitFor('the node of the first zone to go', () => cloud.live().length === 3);
  expect(cloud.instances()).toHaveLength(4);
});

test('a pod that is tied to a lost node revokes the capacity', async () => {
  await world.configure({ profiles, gangs: { timeout: '2s' } });
  const spec = { nodeSelector: { [LABEL.hostname]: 'lost' } };
  await lab.apply(pod('replacement', { ...BIG, annotations: consuming('train'), spec }));
  const { status } = await requestWith('CapacityRevoked');
  expect(status.conditions.find(({ type }) => type === 'CapacityRevoked').message).toContain('the node lost');
  expect(status.provisioningClassDetails[LABEL.zone]).toBe('us-east-1b');
});
