import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { describe, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createGkeApi } from '../../../activities/gcp/gke.ts';
import { STATUS } from '../../../lab/gcp/project.ts';
import { NODE_ACCOUNT, startGkeSimulator } from '../../../lab/gcp/simulator.ts';
import { waitFor } from '../../../lab/wait.ts';
import { UserError } from '../../../model/text/errors.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { poolContract, startPoolRig, withoutSlots } from '../pools/contract.ts';

const provider = (options = {}) => ({
  startSimulator: (given) => startGkeSimulator({ ...given, ...options }),
  createApi: createGkeApi,
});
const start = (document = {}, options = {}) => startPoolRig(provider(options), document);
/** Another process, which has read nothing yet. */
const another = (config, gcp = {}) =>
  createGkeApi(() => ({ ...config, gcp: { ...config.gcp, ...gcp } }), pino({ level: 'silent' }));
const named = (name) => ({ wanted: (type) => type.name === name });
const zonesOf = (types, name) => [
  ...new Set(types.find((type) => type.name === name)?.offerings.map(({ zone }) => zone)),
];
const kubeletOf = ({ kubelets }) => waitFor('a kubelet', () => [...kubelets.values()][0]);

describe('the contract', () => poolContract(provider()));

describe('types', () => {
  test('each is offered in the zones that sell it, at the price that is billed', async () => {
    const { types, poolOf, specFor, simulator } = await start();
    expect(zonesOf(types, 'c2-standard-4')).toEqual(['us-central1-b', 'us-central1-c']);
    expect(zonesOf(types, 'n1-standard-4-t4x2')).toEqual(['us-central1-a', 'us-central1-b']);
    const spec = specFor({ ...named('n2-standard-4'), capacityType: 'spot' });
    const { machines } = await poolOf(1, spec);
    const [{ priceMicros, launchedAtMs }] = simulator.live();
    expect([spec.priceMicros, priceMicros]).toEqual([92_120, 92_120]);
    expect(machines).toMatchObject([{ priceMicros, launchedAtMs }]);
  });

  test('a zonal cluster buys in its own zone, unless a profile names more', async () => {
    const profiles = [{ name: 'own' }, { name: 'wide', gcp: { zones: ['us-central1-a', 'us-central1-b'] } }];
    const { api, types, config, poolOf } = await start({ profiles }, { location: 'us-central1-b' });
    expect(zonesOf(types, 'e2-standard-2')).toEqual(['us-central1-b']);
    expect(zonesOf(await api.instanceTypes(config.profiles[1]), 'e2-standard-2')).toHaveLength(2);
    expect((await poolOf(1)).machines[0].providerId).toMatch(/^gce:\/\/neap-lab\/us-central1-b\/gke-lab-np/);
  });

  test('an N1 with GPUs is known as the same type by its pool and by its Node', async () => {
    const rig = await start();
    const spec = rig.specFor(named('n1-standard-8-t4x2'));
    const pool = await rig.poolOf(1, spec);
    const node = await kubeletOf(rig);
    expect(node).toMatchObject({ gpus: 2, labels: spec.labels });
    expect(node.labels).toMatchObject({
      'node.kubernetes.io/instance-type': 'n1-standard-8',
      'neap.sh/gpu-model': 't4',
    });
    expect([pool.instanceType, claimedMachine(node).instanceType]).toEqual([spec.instanceType, spec.instanceType]);
  });

  test("the cluster's kube-proxy, image streaming and pod limit come off the room", async () => {
    const { simulator, config, profile, types } = await start();
    simulator.project.clusterFields = {
      networkConfig: {},
      defaultMaxPodsConstraint: { maxPodsPerNode: '32' },
      nodePoolDefaults: { nodeConfigDefaults: { gcfsConfig: { enabled: true } } },
    };
    const [before, after] = [types, await another(config).instanceTypes(profile)].map(
      (all) => all.find(({ name }) => name === 'e2-standard-4').allocatable,
    );
    expect([before.cpu, after.cpu, before.pods, after.pods]).toEqual([3920, 3820, 110, 31]);
    expect((before.memory - after.memory) / 2 ** 20).toBe(106);
  });

  test('the smaller reserves of 1.37 are not counted on while a pool of ours is older', async () => {
    const { simulator, config, profile, types, poolOf, api, finish } = await start();
    const memory = (all) => all.find(({ name }) => name === 'e2-standard-16').allocatable.memory;
    const pool = await poolOf(0);
    simulator.project.cluster.version = '1.37.2-gke.1';
    expect(memory(await another(config).instanceTypes(profile))).toBe(memory(types));
    await finish(await api.delete(pool));
    expect(memory(await another(config).instanceTypes(profile))).toBeGreaterThan(memory(types));
  });

  test('with no prices the catalog says why, and pools can still be read', async () => {
    const { simulator, config, profile } = await start();
    simulator.faults.fail('listSkus', { code: 'SERVICE_DISABLED', status: 403 });
    const api = another(config);
    await expect(api.instanceTypes(profile)).rejects.toThrow('skus.list');
    expect(await api.pools()).toEqual([]);
  });
});

describe('settings', () => {
  test('each reaches the wire, and the node has the room and the price that were planned', async () => {
    const gcp = {
      serviceAccount: 'ml@neap-lab.iam.gserviceaccount.com',
      diskGiB: 200,
      diskType: 'pd-ssd',
      localSsds: 2,
      networkTags: ['web'],
      metadata: { note: 'a "b"\n$(c)' },
      minCpuPlatform: 'Intel Ice Lake',
      cgroupMode: 'v2',
      hugePages2Mi: 512,
      imageStreaming: true,
      secureBoot: true,
      integrityMonitoring: false,
      autoRepair: false,
      autoUpgrade: false,
      tags: { team: 'ml' },
    };
    const sysctls = { 'net.core.somaxconn': '4096' };
    const sysfs = {
      '/sys/kernel/mm/transparent_hugepage/enabled': 'never',
      '/sys/kernel/mm/transparent_hugepage/defrag': 'defer+madvise',
    };
    const rig = await start({ gcp, profiles: [{ name: 'ml', kubelet: { maxPods: 64 }, sysctls, sysfs }] });
    expect(rig.types.map(({ name }) => name)).toEqual([16, 2, 4, 8].map((size) => `n2-standard-${size}`));
    const spec = rig.specFor();
    await rig.poolOf(1, spec);

    expect(rig.simulator.project.pool(spec.name).wire).toMatchObject({
      locations: ['us-central1-a'],
      autoscaling: { enabled: false },
      management: { autoRepair: false, autoUpgrade: false },
      maxPodsConstraint: { maxPodsPerNode: '64' },
      config: {
        serviceAccount: gcp.serviceAccount,
        oauthScopes: ['https://www.googleapis.com/auth/cloud-platform'],
        diskSizeGb: 200,
        diskType: 'pd-ssd',
        ephemeralStorageLocalSsdConfig: { localSsdCount: 2 },
        tags: ['web'],
        metadata: gcp.metadata,
        minCpuPlatform: 'Intel Ice Lake',
        linuxNodeConfig: {
          sysctls,
          cgroupMode: 2,
          hugepages: { hugepageSize2m: 512 },
          transparentHugepageEnabled: 3,
          transparentHugepageDefrag: 3,
        },
        gcfsConfig: { enabled: true },
        shieldedInstanceConfig: { enableSecureBoot: true, enableIntegrityMonitoring: false },
        resourceLabels: { team: 'ml', 'neap-cluster': 'lab', 'neap-profile': 'ml' },
      },
    });
    const { allocatable } = rig.types.find(({ name }) => name === spec.instanceType);
    expect(allocatable).toMatchObject({ pods: 64, 'hugepages-2Mi': 2 ** 30 });
    expect(await kubeletOf(rig)).toMatchObject({ allocatable: withoutSlots(allocatable), labels: spec.labels });
    expect(rig.simulator.live()[0].priceMicros).toBe(spec.priceMicros);
  });

  test("raw SSDs and the GPU driver reach it too, and the account is the first pool's", async () => {
    const { specFor, poolOf, simulator } = await start({
      gcp: { localSsds: 1, localSsdUse: 'block', gpuDriver: 'latest' },
    });
    const { name } = await poolOf(0, specFor(named('g2-standard-4')));
    expect(simulator.project.pool(name).wire.config).toMatchObject({
      serviceAccount: NODE_ACCOUNT,
      localNvmeSsdBlockConfig: { localSsdCount: 1 },
      accelerators: [{ acceleratorType: 'nvidia-l4', gpuDriverInstallationConfig: { gpuDriverVersion: 3 } }],
    });
  });
});

describe('errors', () => {
  test('each refusal to make a pool is classed by what to do next, and is sent once', async () => {
    const { api, simulator, specFor } = await start();
    const refusedFor = (cause) => ({ kind: 'refused', shortfall: { cause } });
    const cases = [
      [400, 'CLUSTER_ALREADY_HAS_OPERATION', 'Busy.', { kind: 'retry', afterMs: 10_000 }],
      [400, 'other', 'Please wait and try again once it is done.', { kind: 'retry', afterMs: 10_000 }],
      [429, 'other', 'The concurrent operations quota is spent.', { kind: 'retry', afterMs: 30_000 }],
      [429, 'RATE_LIMIT_EXCEEDED', "Quota exceeded for quota metric 'Writes'.", { kind: 'retry' }],
      [401, 'other', 'Expired.', { kind: 'retry' }],
      [403, 'other', 'Insufficient regional quota to satisfy request.', refusedFor('quota')],
      [403, 'other', 'Required "container.clusters.update" permission.', refusedFor('configuration')],
      [400, 'IP_SPACE_EXHAUSTED', 'No room.', refusedFor('addresses')],
      [503, 'other', 'Unavailable.', { kind: 'unknown' }],
    ];
    for (const [status, code, message, outcome] of cases) {
      simulator.faults.fail('createNodePool', { status, code, message });
      expect([message, await api.create(specFor(), randomUUID())]).toMatchObject([message, outcome]);
    }
    expect([simulator.mutations().length, simulator.pools()]).toEqual([cases.length, []]);
  });

  test('a pool that was never made whole says why, and can be deleted', async () => {
    const { api, simulator, specFor, finish } = await start();
    simulator.project.creationFailure = 'Not all instances running in IGM: [GCE_STOCKOUT]';
    const spec = specFor();
    expect(await finish(await api.create(spec, randomUUID()))).toMatchObject({ cause: 'capacity' });
    const pool = await api.pool(spec.name);
    expect(pool).toMatchObject({ broken: true, busy: false, target: 0, failure: { cause: 'capacity' } });
    await finish(await api.delete(pool));
    expect(simulator.pools()).toEqual([]);
  });

  test('a pool that has gained a machine since it was read is not deleted', async () => {
    const { api, simulator, poolOf } = await start();
    const empty = await poolOf(0);
    simulator.resize(empty.name, 1);
    expect((await api.delete(empty)).kind).toBe('retry');
    // In this state it names no group.
    simulator.project.pool(empty.name).status = STATUS.ERROR;
    expect([(await api.delete(empty)).kind, simulator.pools().length]).toEqual(['retry', 1]);
  });

  test('a spot machine that cannot be made again is taken back, and its neighbour stays', async () => {
    const { api, simulator, poolOf, specFor, until, finish } = await start({}, { noticeMs: 1 });
    const { name, machines } = await poolOf(2, specFor({ capacityType: 'spot' }));
    simulator.faults.stockOut({});
    simulator.preempt(machines[0].id);
    await until(name, () => simulator.live().length === 1);
    const short = await until(name, (pool) => pool.failure);
    expect(short).toMatchObject({ target: 2, machines: [{ id: machines[1].id }], failure: { cause: 'capacity' } });
    await finish(await api.takeBack(short));
    expect(await api.pool(name)).toMatchObject({ target: 1, machines: [{ id: machines[1].id, state: 'running' }] });
  });

  test('an operation that Google has forgotten is over', async () => {
    const { api } = await start();
    for (const handle of ['gke/gone', 'us-central1-a/gone'])
      expect(await api.operation(handle)).toEqual({ over: true });
  });

  test('check says what to mend, and a cluster that is not found does not make its pools gone', async () => {
    const { config, simulator } = await start({ gcp: { autoUpgrade: false } });
    const complaint = (gcp) =>
      another(config, gcp)
        .check()
        .catch((error) => error instanceof UserError && error.message);
    expect(await complaint({ project: undefined })).toMatch(/gcp.project and gcp.location must be set/);
    expect(await complaint({ location: 'us-central1-a' })).toMatch(/no cluster lab in us-central1-a/);
    await expect(another(config, { location: 'us-central1-a' }).pool('npunknown000')).rejects.toThrow(/Not found/);
    simulator.project.clusterFields = { releaseChannel: { channel: 2 } };
    expect(await complaint()).toBeUndefined();
    await expect(another(config).checkProfile(config.profiles[0])).rejects.toThrow(/turns gcp.autoUpgrade off/);
    simulator.project.clusterFields = { autopilot: { enabled: true } };
    expect(await complaint()).toMatch(/Autopilot/);
  });

  test('the token is read for each call, and is in no error', async () => {
    const { api, config } = await start();
    await writeFile(config.gcp.accessTokenFile, 'not-the-token');
    const error = await api.pools().catch((thrown) => thrown);
    expect([error.message, error.cause]).toEqual([expect.stringMatching(/invalid authentication/), undefined]);
    expect(error.message).not.toContain('not-the-token');
    await rm(config.gcp.accessTokenFile);
    await expect(api.pools()).rejects.toThrow(/no usable Google credentials/);
  });

  test('the diagnosis names a read that fails and a write that is not granted', async () => {
    const { api, simulator } = await start();
    simulator.project.denied = ['iam.serviceAccounts.actAs', 'compute.instanceGroupManagers.update'];
    simulator.faults.fail('listSkus', { code: 'SERVICE_DISABLED', status: 403 });
    const failed = (await api.diagnose()).filter(({ outcome }) => outcome !== 'ok');
    expect(failed.map(({ what }) => what).join()).toMatch(/^read prices[^,]*,add and remove[^,]*,give nodes[^,]*$/);
  });
});

test('pools at rest are listed by zone, and many readers of one pool share their reads', async () => {
  const { api, simulator, poolOf, specFor } = await start();
  const [{ name }] = await Promise.all([poolOf(2), poolOf(1, specFor({ capacityType: 'spot' }))]);
  const since = (from) => simulator.calls.slice(from).map(({ action }) => action);
  const beforeList = simulator.calls.length;
  expect((await api.pools()).flatMap(({ machines }) => machines)).toHaveLength(3);
  expect(since(beforeList)).toEqual(['listNodePools', 'instanceGroupManagers.list', 'instances.list']);
  const beforeReads = simulator.calls.length;
  await Promise.all(Array.from({ length: 50 }, () => api.pool(name)));
  expect(since(beforeReads).filter((action) => action === 'getNodePool')).toHaveLength(2);
});

test('only a template that is ours, old and unused is deleted', async () => {
  const { api, simulator, poolOf, specFor, finish } = await start();
  const { project } = simulator;
  const [kept, gone] = await Promise.all([poolOf(0), poolOf(0, specFor({ zone: 1 }))]);
  project.leaksTemplates = true;
  await finish(await api.delete(gone));
  const [live, orphan] = [kept, gone].map(({ name }) =>
    project.templates.find(({ labels }) => labels['neap-pool'] === name),
  );
  const like = (name, labels) => ({ ...orphan, name, labels: { ...orphan.labels, ...labels } });
  project.templates.push(
    like('gke-other-cluster', { 'neap-cluster': 'other' }),
    like('gke-namesake', { 'neap-location': 'europe-west3' }),
    like('a-users-copy'),
    { ...live, name: 'gke-before-an-upgrade' },
    { ...orphan, name: 'gke-global', scope: 'global' },
  );
  expect(await api.removeLeftovers(3_600_000)).toEqual([]);
  expect(await api.removeLeftovers(0)).toEqual(['gke-global', orphan.name]);
  expect(project.templates).toHaveLength(6);
});
