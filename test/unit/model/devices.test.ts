import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../model/config/config.ts';
import { publications } from '../../../model/kubernetes/devices.ts';
import { learnedDevicesApplier, learnDevices } from '../../../model/catalog/learned-devices.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { stillAwaited } from '../../../model/kubernetes/readiness.ts';
import { validate } from '../../../model/config/validation.ts';
import { DRIVER, gpus, objectsOf, ofModel, selling, slice } from '../planner/devices/rig.ts';
import { storedState } from '../../../model/stored/state.ts';

const published = (...slices) => publications(objectsOf(...slices).ResourceSlice ?? []).get('n') ?? [];

const witness = (createdMs, devices, more = {}) => ({
  name: 'n',
  profile: 'default',
  instanceType: 'T4',
  settings: 'v1',
  createdMs,
  published: devices ? published(slice('n', devices)) : [],
  settled: true,
  ...more,
});

describe('learning', () => {
  const known = learnDevices([], [witness(10, gpus(4))]);
  const countAfter = (...witnesses) => learnDevices(known, witnesses)[0]?.devices[0].count;

  test('holds with no nodes, through the ConfigMap, and gives way to a declaration', () => {
    const { devices } = storedState({ data: { devices: JSON.stringify(learnDevices(known, [])) } });
    const typeAfter = (profile) => learnedDevicesApplier(devices)(selling(profile)[0]).instanceTypes[2];
    expect(typeAfter({}).devices).toMatchObject([{ count: 4, attributes: { [`${DRIVER}/model`]: 'T4' } }]);
    expect(typeAfter({ devices: [{ driver: DRIVER, count: 2 }] }).devices).toMatchObject([{ count: 2 }]);
  });

  test('believes a faulty machine only if the settings have changed, and never half a pool', () => {
    expect(countAfter(witness(20, gpus(3)))).toBe(4);
    expect(countAfter(witness(20, gpus(3), { settings: 'v2' }), witness(10, gpus(4)))).toBe(3);
    const half = published(slice('n', gpus(8), { resourceSliceCount: 2 }));
    expect(countAfter(witness(20, undefined, { published: half, settled: false }))).toBe(4);
  });

  test('forgets when a later node does without them, and not when their driver stops', () => {
    expect(countAfter(witness(10))).toBe(4);
    expect(countAfter(witness(20, undefined, { settled: false }))).toBe(4);
    expect(countAfter(witness(20))).toBeUndefined();
  });

  test('hides what identifies a device, and keeps which devices agree in it', () => {
    const part = (parent) => ({ attributes: { parentUUID: { string: parent }, mac: { string: '02:00:00:00:00:01' } } });
    const [{ devices }] = learnDevices([], [witness(1, [part('GPU-a'), part('GPU-a'), part('GPU-b')])]);
    expect(devices.map(({ count }) => count)).toEqual([2, 1]);
    expect(JSON.stringify(devices)).not.toMatch(/GPU-|02:00/);
  });

  test('keeps the most recent types when they would overfill the ConfigMap', () => {
    const devices = Array.from({ length: 100 }, (_, index) => ({ attributes: { index: { int: index } } }));
    const many = Array.from({ length: 100 }, (_, n) => witness(n, devices, { instanceType: `type-${n}` }));
    const learned = learnDevices([], many);
    expect(learned[0].instanceType).toBe('type-99');
    expect(JSON.stringify(learned).length).toBeLessThan(300_000);
  });
});

describe('a new GPU node', () => {
  const labels = { 'neap.sh/profile': 'default', 'node.kubernetes.io/instance-type': 'T4', 'neap.sh/gpu-model': 'T4' };
  const plugin = { 'nvidia.com/gpu': '4' };
  const whole = [slice('n', gpus(4))];
  const nics = published(slice('n', [{}], {}, 'nic.example.com'));
  const learned = learnDevices([], [witness(0, undefined, { published: nics })]);
  const declared = { devices: [ofModel('T4', '16Gi')] };

  test.each([
    ['a plugin, if nothing is known', {}, {}, /device plugin to advertise nvidia.com\/gpu/],
    ["nothing, once the GPUs' own driver has published", {}, { slices: whole }, undefined],
    ['a plugin, if another driver has', {}, { slices: [slice('n', [{}], {}, 'nic.example.com')] }, /plugin/],
    ['declared devices', declared, { allocatable: plugin }, /gpu.nvidia.com to publish/],
    ['the whole pool', declared, { slices: [slice('n', gpus(2), { resourceSliceCount: 2 })] }, /to publish/],
    ['no devices of other types', { devices: [ofModel('A100', '40Gi')] }, { allocatable: plugin }, undefined],
    ['learned devices', {}, { allocatable: plugin, learned }, /nic.example.com to publish/],
    ['learned devices for a while only', {}, { allocatable: plugin, learned, nowMs: 301_000 }, undefined],
    ['its shares', { gpuSharing: { replicas: 3 } }, { allocatable: plugin }, /3 of nvidia.com\/gpu for each GPU/],
    ['its MIG devices', { gpuSharing: { mig: { '1g.5gb': 7 } } }, { allocatable: plugin }, /mig-1g.5gb/],
    ['an extended resource', { resources: { 'example.com/dongle': 1 } }, { allocatable: plugin }, /dongle/],
    ['no huge pages', { resources: { 'hugepages-2Mi': '1Gi' } }, { allocatable: plugin }, undefined],
  ])('waits for %s', (_, profile, { allocatable, slices = [], learned = [], nowMs = 0 }, awaited) => {
    const conditions = [{ type: 'Ready', status: 'True' }];
    const node = nodeRecord({ metadata: { labels }, status: { conditions, allocatable } });
    const config = configSchema.parse({ profiles: [{ name: 'default', ...profile }] });
    const found = stillAwaited(node, config, { published: published(...slices), learned, nowMs });
    expect(found).toEqual(awaited && expect.stringMatching(awaited));
  });
});

test.each([
  [{ devices: [{ driver: DRIVER }] }, 'devices[0] must give either count or perGpu'],
  [{ devices: [{ driver: DRIVER, count: 1, attributes: { v: { version: '8.0' } } }] }, 'semantic version'],
  [{ devices: [{ driver: DRIVER, count: 1, attributes: { v: 1.5 } }] }, 'attributes.v must be'],
  [{ devices: [{ driver: DRIVER, count: 1, capacity: { memory: '16GB' } }] }, 'capacity.memory must be a Kubernetes'],
  [
    { devices: [{ driver: DRIVER, count: 1, requirements: [{ key: 'topology.kubernetes.io/zone', values: ['a'] }] }] },
    'zone',
  ],
  [{ gpuSharing: { migStrategy: 'single' } }, 'gpuSharing.mig must hold exactly one profile'],
  [{ gpuSharing: { rename: true } }, 'gpuSharing.rename needs replicas'],
])('the configuration refuses %j', (profile, message) => {
  expect(() => validate(configSchema, { profiles: [{ name: 'a', ...profile }] }, 'file')).toThrow(message);
});
