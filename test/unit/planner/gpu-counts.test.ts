import { describe, expect, test } from '@jest/globals';
import { coversType } from '../../../model/catalog/backoff.ts';
import { parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { usageOf } from '../../../model/catalog/offering.ts';
import { profileCatalogOf } from '../../../model/catalog/profile-catalog.ts';
import { configSchema } from '../../../model/config/config.ts';
import { headroomPods } from '../../../planner/capacity/headroom.ts';
import { plan } from '../../../planner/plan.ts';
import { boundTo, instanceType, node, pods, reasons, snapshot, profileCatalog } from './builders.ts';

describe.each(['nvidia.com/gpu', 'amd.com/gpu', 'aws.amazon.com/neuron', 'google.com/tpu'])('%s', (resource) => {
  const size = { cpu: '8', memory: '32Gi', [resource]: '2' };
  const type = instanceType('G', 2, size);

  test('counts against limits.gpus', () => {
    const limits = { cluster: { gpus: 5 }, profiles: {} };
    const made = plan(
      snapshot({ catalogs: [profileCatalog([type])], pending: pods(8, 'train', { [resource]: '1' }), limits }),
    );
    expect(made.nodes).toHaveLength(2);
    expect(reasons(made)).toEqual(['limit: a node for it would exceed limits.gpus (5) of the cluster']);
  });

  test('counts against maxNodeSize.gpus', () => {
    const typesUnder = (gpus: number) => {
      const config = configSchema.parse({ maxNodeSize: { gpus } });
      const catalog = profileCatalogOf(config.profiles[0]!, [type], config);
      return plan(snapshot({ catalogs: [catalog], pending: pods(1, 'train', { [resource]: '1' }) })).nodes.length;
    };
    expect([typesUnder(1), typesUnder(2)]).toEqual([0, 1]);
  });

  test('is counted in a catalog file that gives only allocatable', () => {
    const written = { name: 'G', arch: 'amd64', allocatable: { ...size, pods: '10' }, offerings: [] };
    const [read] = parseCatalog(JSON.stringify({ instanceTypes: [written] }), 'catalog');
    expect(usageOf(read!, 0).gpus).toBe(2);
  });

  test('falls under the probe mode of machines with GPUs', () => {
    expect([1, 3].map((minGpus) => coversType({ minGpus }, type))).toEqual([true, false]);
  });

  test('gets its share of a headroom in percent', () => {
    const bound = boundTo('g', pods(2, 'train', { cpu: '1', [resource]: '1' }));
    const given = snapshot({
      catalogs: [profileCatalog([type], { headroom: [{ percent: 50 }] })],
      nodes: [node('g', type)],
      bound,
    });
    expect(headroomPods(given, 0).filter(({ shape }) => shape.requests[resource] === 1)).toHaveLength(1);
  });
});

test("a Neuron device's cores are not counted beside it", () => {
  const size = { cpu: '4', memory: '16Gi', 'aws.amazon.com/neuron': '1', 'aws.amazon.com/neuroncore': '2' };
  expect(usageOf(instanceType('inf', 1, size), 0).gpus).toBe(1);
});
