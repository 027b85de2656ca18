import { afterEach, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/wait.ts';
import { deployment } from '../../lab/workloads.ts';
import { complaintsOf, install, prepareForRelease } from '../support/release.ts';
import { startWorld } from '../support/world.ts';

let world;
afterEach(() => world?.stop());

test.each(['gke', 'rke2'])(
  'on %s the chart scales up and down under its own service accounts',
  async (cloud) => {
    world = await startWorld({ cloud });
    const { lab } = world;
    await prepareForRelease(lab);
    const token = await lab.kube.get('/api/v1/namespaces/kube-system/secrets/neap-rke2-token');
    if (token) await lab.apply({ ...token, metadata: { name: token.metadata.name, namespace: 'neap' } });
    const { running } = await install(lab, { dispatcher: { replicas: 1 }, worker: { replicas: 1 } });

    await world.deploy(deployment('web', { cpu: 1 }));
    await lab.scale('web', 0);
    await waitFor('no machine', () => lab.cloud.live().length === 0);
    await waitFor('no Node but the first', async () => (await lab.nodes()).length === 1);
    expect(complaintsOf(running)).toEqual([]);
  },
  300_000,
);
