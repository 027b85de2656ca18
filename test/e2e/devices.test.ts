import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { readAwaited } from '../../activities/kubernetes/nodes/readiness.ts';
import { claiming, claimTemplate, deviceClass, devicesOf, resourceClaim } from '../../lab/claims.ts';
import { startControlPlane } from '../../lab/control-plane.ts';
import { DEVICE_PLUGIN, devicePlugin, draDriver } from '../../lab/daemon-sets.ts';
import { Processes } from '../../lab/processes/processes.ts';
import { waitFor } from '../../lab/wait.ts';
import { deployment, pod } from '../../lab/workloads.ts';
import { configSchema } from '../../model/config/config.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import { ClusterCache } from '../../workers/dispatcher/state/cluster-cache.ts';
import { DEVICE, DRIVER, SELECTOR_CASES } from '../support/selector-cases.ts';
import { fullTest, testSince } from '../support/tiers.ts';
import { onlyTypes, phaseOf, startWorld } from '../support/world.ts';

const API = '/apis/resource.k8s.io/v1';
const GPUS = 'gpu.nvidia.com';
const driver = draDriver('gpu-driver', { driver: GPUS, capacity: { memory: '24Gi' } });
const one = claimTemplate('one', [devicesOf('gpu')]);

const declared = (family, model) => ({ driver: GPUS, families: [family], perGpu: 1, attributes: { model } });
const modelIs = (model) => `device.attributes["${GPUS}"].model == "${model}"`;
const gpuProfile = (types, more = {}) => ({
  name: 'gpu',
  requirements: onlyTypes(...types),
  devices: [declared('g4dn', 't4'), declared('g5', 'a10g')],
  ...more,
});
const configure = (profile, more = {}) =>
  world.configure({ profiles: [profile], limits: { dollarsPerHour: 100 }, ...more });

let world, lab, dispatcher;
const installed = [];
async function install(...manifests) {
  installed.push(...manifests);
  await lab.apply(...manifests);
}

beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  await lab.remove(DEVICE_PLUGIN);
  await lab.apply(deviceClass('gpu', GPUS), one);
  [dispatcher] = await Promise.all([world.start('dispatcher'), world.start('worker')]);
});
afterEach(async () => {
  await world.backToZero();
  await lab.remove(...installed.splice(0));
  await waitFor(
    'the slices to go with their Nodes',
    async () => (await lab.kube.list(`${API}/resourceslices`)).length === 0,
  );
});
afterAll(() => world?.stop());

const typesOf = (machines) => machines.map(({ instanceType }) => instanceType).sort();
const starting = () =>
  waitFor('a Node', async () => (await lab.nodes()).find((each) => phaseOf(each) === 'initializing'));
const asking = (resource) => ({
  containers: [{ name: 'main', image: 'main', resources: { limits: { [resource]: '1' } } }],
});

testSince(34)(
  'buys declared devices from zero, waits for their slices, and refuses what it cannot plan for',
  async () => {
    await configure(gpuProfile(['m5.large', 'g4dn.xlarge', 'g5.xlarge', 'g5.12xlarge']));
    const bought = world.ledger();
    const pair = claimTemplate('pair', [devicesOf('gpu', 2, modelIs('a10g'))]);
    const unknown = claimTemplate('unknown', [devicesOf('tpu')]);
    await install(pair, unknown);
    await lab.apply(
      deployment('train', { replicas: 2, spread: false, cpu: 1, spec: claiming(pair) }),
      pod('odd', { spec: claiming(unknown) }),
    );

    const node = await starting();
    await world.waiting(node, /the driver gpu\.nvidia\.com to publish its ResourceSlices/);
    expect(await world.event('odd', 'NoNodeBought')).toContain(
      'its ResourceClaimTemplate unknown asks for the DeviceClass tpu, which does not exist',
    );
    await world.sweepPassed();
    await install(driver);
    await world.running('train', 2);

    expect((await world.nodeIn('ready', node.metadata.name)).status.allocatable['nvidia.com/gpu']).toBeUndefined();
    const claims = await lab.kube.list(`${API}/resourceclaims`);
    expect(claims.flatMap(({ status }) => status.allocation?.devices.results ?? [])).toHaveLength(4);
    expect(typesOf(bought())).toEqual(['g5.12xlarge']);
  },
);

fullTest('packs pods onto time-sliced GPUs, and counts whole GPUs against the limit', async () => {
  await install(devicePlugin('slicer', { perGpu: { 'nvidia.com/gpu.shared': 4 } }));
  const gpuSharing = { replicas: 4, rename: true };
  await configure(gpuProfile(['g4dn.xlarge'], { name: 'sliced', devices: [], gpuSharing, limits: { gpus: 2 } }));
  const bought = world.ledger();
  await lab.apply(deployment('infer', { replicas: 9, spread: false, spec: asking('nvidia.com/gpu.shared') }));
  await world.running('infer', 8);

  const waiting = (await lab.pods('infer')).find(({ spec }) => !spec.nodeName);
  await waitFor('the limit to be named', async () =>
    (await world.events(waiting.metadata.name, 'NoNodeBought')).some(({ message }) =>
      message.includes('limits.gpus (2)'),
    ),
  );
  expect(bought()).toHaveLength(2);
});

fullTest('learns devices from a node, and a new leader buys for them from zero nodes', async () => {
  await install(driver);
  await configure(gpuProfile(['m5.large', 'g5.xlarge'], { name: 'learner', devices: [] }));
  const roomy = `device.capacity["${GPUS}"].memory.compareTo(quantity("20Gi")) >= 0`;
  const large = claimTemplate('large', [devicesOf('gpu', 1, roomy)]);
  await install(large);
  await world.deploy(deployment('first', { spec: { nodeSelector: { 'neap.sh/gpu-model': 'a10g' } } }));
  const stored = await waitFor('the devices to be stored', async () => {
    const { devices } = (await lab.kube.get('/api/v1/namespaces/kube-system/configmaps/neap-state')).data;
    return devices?.includes('learner') && devices;
  });
  expect(stored).not.toMatch(/[\da-f]{8}-[\da-f]{4}-/);
  await world.backToZero();
  await world.kill(dispatcher, 'SIGTERM');
  dispatcher = await world.start('dispatcher');

  const bought = world.ledger();
  await world.deploy(deployment('train', { replicas: 2, spread: false, spec: claiming(large) }));
  expect(typesOf(bought())).toEqual(['g5.xlarge', 'g5.xlarge']);
});

fullTest('keeps a node for its devices, and moves its pod to a smaller one that has them', async () => {
  await install(driver);
  const disruption = { consolidateAfter: '1s', cooldown: '1s' };
  await configure(gpuProfile(['m5.large', 'g4dn.12xlarge']), { disruption });
  const bought = world.ledger();
  const node = await world.deploy(
    deployment('train', { replicas: 2, spread: false, cpu: '100m', spec: claiming(one) }),
  );
  await world.blocker(node.metadata.name, /would cost no less anywhere else/);

  await configure(gpuProfile(['m5.large', 'g4dn.xlarge', 'g4dn.12xlarge']), { disruption });
  await world.nodeGone(node.metadata.name);
  await world.running('train', 2);
  expect(typesOf(bought())).toEqual(['g4dn.12xlarge', 'g4dn.xlarge', 'g4dn.xlarge']);
});

fullTest('serves All, firstAvailable, matchAttribute and a shared claim with one node each', async () => {
  await configure(gpuProfile(['g4dn.xlarge']));
  const sources = [
    claimTemplate('all', [devicesOf('gpu', 'All')]),
    claimTemplate('either', [[devicesOf('gpu', 1, modelIs('h100')), devicesOf('gpu', 1, modelIs('t4'))]]),
    claimTemplate('alike', [devicesOf('gpu')], [{ matchAttribute: `${GPUS}/model` }]),
    resourceClaim('shared', [devicesOf('gpu')]),
  ];
  await install(driver, ...sources);
  const bought = world.ledger();
  const replicasOf = ({ kind }) => (kind === 'ResourceClaim' ? 3 : 1);
  for (const source of sources)
    await lab.apply(
      deployment(source.metadata.name, {
        replicas: replicasOf(source),
        spread: false,
        cpu: '500m',
        spec: claiming(source),
      }),
    );
  for (const source of sources) await world.running(source.metadata.name, replicasOf(source));
  expect(bought()).toHaveLength(4);
});

fullTest('a node is not usable until its MIG devices and its other declared resources are advertised', async () => {
  const more = { devices: [], gpuSharing: { mig: { '1g.5gb': 7 } }, resources: { 'example.com/dongle': 2 } };
  await configure(gpuProfile(['p4d.24xlarge'], { name: 'mig', ...more }));
  await install(DEVICE_PLUGIN);
  const bought = world.ledger();
  await lab.apply(
    deployment('infer', { replicas: 10, spread: false, spec: asking('nvidia.com/mig-1g.5gb') }),
    deployment('licensed', { replicas: 2, spread: false, spec: asking('example.com/dongle') }),
  );
  const node = await starting();
  await world.waiting(node, /example\.com\/dongle to be advertised/);
  await install(devicePlugin('dongles', { perNode: { 'example.com/dongle': 2 } }));
  await world.waiting(node, /7 of nvidia\.com\/mig-1g\.5gb for each GPU/);
  await install(devicePlugin('mig', { perGpu: { 'nvidia.com/mig-1g.5gb': 7 } }));
  await world.running('infer', 10);
  await world.running('licensed', 2);
  expect(bought()).toHaveLength(1);
});

fullTest('the real scheduler gives each selector the verdict that Neap gives it', async () => {
  await configure({ name: 'plain' });
  const providerId = await lab.kubelets.addNode({ name: 'bench' });
  const devices = SELECTOR_CASES.map((_, n) => ({ name: `d${n}`, ...DEVICE }));
  const spec = {
    driver: DRIVER,
    nodeName: 'bench',
    pool: { name: 'bench', generation: 1, resourceSliceCount: 1 },
    devices,
  };
  const templates = SELECTOR_CASES.map(([source], n) => claimTemplate(`case-${n}`, [devicesOf('sample', 1, source)]));
  const slice = { apiVersion: 'resource.k8s.io/v1', kind: 'ResourceSlice', metadata: { name: 'bench' }, spec };
  await install(slice, deviceClass('sample', DRIVER), ...templates);
  await lab.apply(...templates.map((each) => pod(each.metadata.name, { spec: claiming(each) })));

  const verdictOn = async ({ metadata: { name } }) => {
    const [{ spec, status }] = await lab.pods(name);
    const message = status.conditions?.find(({ type }) => type === 'PodScheduled')?.message ?? '';
    if (spec.nodeName) return { verdict: true };
    return /CEL runtime error/.test(message)
      ? { verdict: 'error' }
      : /cannot allocate/.test(message) && { verdict: false };
  };
  const verdicts = [];
  for (const [n, template] of templates.entries()) {
    const { verdict } = await waitFor(`a verdict on case ${n}`, () => verdictOn(template));
    verdicts.push([SELECTOR_CASES[n][0], verdict]);
  }
  lab.kubelets.halt(providerId);
  await world.removeStranger('bench');
  expect(verdicts).toEqual(SELECTOR_CASES);
});

fullTest('on a cluster that does not serve the API, the cache is current and a node becomes usable', async () => {
  const processes = new Processes({ keepDirectory: false });
  const stop = new AbortController();
  try {
    const apiServer = { 'runtime-config': 'resource.k8s.io/v1=false' };
    const { kube } = await startControlPlane(processes, { scheduler: false, apiServer });
    const config = configSchema.parse({});
    const cache = new ClusterCache({ kube, config: () => config, log: console });
    void cache.run(stop.signal);
    await waitFor('the cache to be current', () => cache.current);

    const node = nodeRecord({ metadata: { name: 'a' }, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    expect(await readAwaited(kube, config, node)).toBeUndefined();
  } finally {
    stop.abort();
    await processes.stop();
  }
});
