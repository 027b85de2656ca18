/** The values of the chart's own Temporal server, and those that only pass something on to a process. */
import { beforeAll, expect, test } from '@jest/globals';
import { parseCloudConfig } from '../../model/clouds/externalgrpc/cloud-config.ts';
import { IMAGE, rendered } from '../support/helm.ts';

const server = {
  enabled: true,
  image: 'registry.example.com/temporal:own',
  storageClassName: 'fast',
  storage: '25Gi',
  certificateSecret: 'own-certificate',
  resources: { requests: { cpu: 1, memory: '1Gi' }, limits: { memory: '3Gi' } },
};
const values = {
  image: IMAGE,
  config: { cluster: 'test', cloud: 'externalgrpc' },
  temporal: { server, ui: 'https://temporal.example.com' },
  externalgrpc: { address: '127.0.0.1:8086', timeout: '9s' },
  webhook: { enabled: true },
  tolerations: [{ key: 'system', operator: 'Exists' }],
};

let find;
beforeAll(async () => {
  find = await rendered(values);
});
const podOf = (role) => find(role === 'temporal' ? 'StatefulSet' : 'Deployment', `neap-${role}`).spec.template.spec;

test("Temporal's server has the image, the resources and the volume that were asked for", () => {
  expect(podOf('temporal').containers[0]).toMatchObject({ image: server.image, resources: server.resources });
  expect(find('PersistentVolumeClaim', 'neap-temporal').spec).toMatchObject({
    storageClassName: 'fast',
    resources: { requests: { storage: '25Gi' } },
  });
});

test("the server and its clients mount the user's certificate, and the chart makes none", () => {
  for (const role of ['temporal', 'dispatcher', 'worker']) {
    const secrets = podOf(role).volumes.flatMap(({ secret }) => secret?.secretName ?? []);
    expect(new Set(secrets)).toEqual(new Set(['own-certificate']));
  }
  expect([find('Secret', 'neap-temporal'), find('Secret', 'own-certificate')]).toEqual([undefined, undefined]);
});

test.each(['temporal', 'dispatcher', 'worker', 'webhook'])('the pod of the %s has the tolerations', (role) => {
  expect(podOf(role).tolerations).toEqual(values.tolerations);
});

test.each(['dispatcher', 'worker'])("commands in the %s's pod know its role and the Temporal UI", (role) => {
  expect(podOf(role).containers[0].env).toEqual(
    expect.arrayContaining([
      { name: 'NEAP_ROLE', value: role },
      { name: 'NEAP_TEMPORAL_UI', value: values.temporal.ui },
    ]),
  );
});

test('externalgrpc.timeout is the deadline of a read', () => {
  expect(parseCloudConfig(find('ConfigMap', 'neap-config').data['cloud-config'], 'it', {}).timeout).toBe(9000);
});
