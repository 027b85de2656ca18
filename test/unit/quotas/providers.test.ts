/** Each cloud's quotas, through its real SDK, against what its simulator enforces. */
import { describe, expect, test } from '@jest/globals';
import { createGkeApi } from '../../../activities/gcp/gke.ts';
import { createOkeApi } from '../../../activities/oci/oke.ts';
import { quotaReader } from '../../../activities/catalog/quotas.ts';
import { startGkeSimulator } from '../../../lab/gcp/simulator.ts';
import { startOkeSimulator } from '../../../lab/oci/simulator.ts';
import { waitFor } from '../../../lab/wait.ts';
import { quotaName } from '../../../model/quotas/quota.ts';
import { QuotaLedger } from '../../../planner/quotas/ledger.ts';
import { BOTH } from '../../support/refusing-cloud.ts';
import { launch } from '../aws/instance-cloud-contract.ts';
import { startRig } from '../aws/rig.ts';
import { AKS } from '../azure/rig.ts';
import { startPoolRig } from '../pools/contract.ts';

const GKE = { startSimulator: startGkeSimulator, createApi: createGkeApi };
const OKE = { startSimulator: startOkeSimulator, createApi: createOkeApi };
const DENIED = { code: 'AccessDeniedException', status: 403, message: 'Not allowed.' };

const ledgerOf = (quotas) => new QuotaLedger({ quotas, left: quotas.map(({ limit, used }) => limit - used) });

/** The quotas that count such a machine, with what it takes of each. */
const counting = (quotas, instanceType, capacityType, zone = '') =>
  Object.fromEntries(
    ledgerOf(quotas)
      .exceededBy({ instanceType, capacityType, zone }, Infinity)
      .map((quota) => [quotaName(quota), quota.takes.get(instanceType)]),
  );

describe.each([
  {
    cloud: 'AKS',
    provider: AKS,
    type: 'Standard_D2s_v5',
    quota: 'standardDSv5Family',
    limit: 9,
    others: 2,
    action: 'ListUsages',
  },
  { cloud: 'GKE', provider: GKE, type: 'n2-standard-2', quota: 'N2_CPUS', limit: 9, others: 2, action: 'regions.get' },
  {
    cloud: 'OKE',
    provider: OKE,
    type: 'VM.Standard.E4.Flex-1o-8g',
    quota: 'standard-e4-memory-count PHX-AD-1',
    limit: 30,
    others: 4,
    action: 'GetResourceAvailability',
  },
])('on $cloud', ({ provider, type, quota, limit, others, action }) => {
  test('the room that is read is what the cloud grants, and a denied read throws', async () => {
    const { api, config, simulator, specFor, poolOf, growth, finish, until, running } = await startPoolRig(provider);
    const spec = specFor({ wanted: ({ name }) => name === type });
    const room = async () => ledgerOf(await quotaReader(api)(config)).countAllowed(spec);
    simulator.faults.setQuota(quota, limit, others);
    const first = await poolOf(1, spec);
    expect(await room()).toBe(2);

    await finish(await api.grow(first, growth(first, 2)));
    const full = await until(spec.name, (pool) => !pool.busy && running(pool).length === 3);
    expect(await room()).toBe(0);
    const call = await api.grow(full, growth(full, 1));
    const failure = call.shortfall ?? (await waitFor('the failure', async () => (await api.pool(spec.name)).failure));
    expect(failure.cause).toBe('quota');

    simulator.faults.fail(action, DENIED);
    await expect(room()).rejects.toThrow('Not allowed');
  });
});

test('on AKS a regular VM counts for its family and the region, and a spot VM for spot alone', async () => {
  const { api, config } = await startPoolRig(AKS, { profiles: BOTH });
  const quotas = await quotaReader(api)(config);
  expect(counting(quotas, 'Standard_E4s_v5', 'on-demand')).toEqual({
    'Standard ESv5 Family vCPUs': 4,
    'Total Regional vCPUs': 4,
  });
  expect(counting(quotas, 'Standard_E4s_v5', 'spot')).toEqual({ 'Total Regional Low-priority vCPUs': 4 });
});

test('on GKE spot uses the standard quotas until a preemptible one is granted', async () => {
  const { api, config, simulator } = await startPoolRig(GKE, { profiles: BOTH });
  const before = await quotaReader(api)(config);
  expect(counting(before, 'e2-standard-4', 'spot')).toEqual({ CPUS: 4 });
  expect(counting(before, 'n1-standard-4-t4x2', 'spot')).toEqual({ CPUS: 4, NVIDIA_T4_GPUS: 2 });
  expect(counting(before, 'g2-standard-4', 'on-demand')).toEqual({ NVIDIA_L4_GPUS: 1 });

  simulator.faults.setQuota('PREEMPTIBLE_CPUS', 100);
  const after = await quotaReader(api)(config);
  expect(counting(after, 'n1-standard-4-t4x2', 'spot')).toEqual({ PREEMPTIBLE_CPUS: 4, NVIDIA_T4_GPUS: 2 });
  expect(counting(after, 'n2-standard-4', 'on-demand')).toEqual({ N2_CPUS: 4 });
});

test('on OKE a limit counts one zone, and one without figures is left out', async () => {
  const { api, config, simulator } = await startPoolRig(OKE);
  const quotas = await quotaReader(api)(config);
  expect(counting(quotas, 'VM.Standard.E5.Flex-2o-16g', 'on-demand', 'PHX-AD-2')).toEqual({
    'standard-e5-core-count in PHX-AD-2': 2,
    'standard-e5-memory-count in PHX-AD-2': 16,
  });
  expect(counting(quotas, 'VM.GPU.A10.1', 'on-demand', 'PHX-AD-1')).toEqual({ 'gpu-a10-count in PHX-AD-1': 1 });
  expect(counting(quotas, 'VM.GPU3.1', 'on-demand', 'PHX-AD-1')).toEqual({});

  simulator.faults.fail('GetResourceAvailability', { code: 'NotAuthorizedOrNotFound', status: 404 }, Infinity);
  await expect(quotaReader(api)(config)).rejects.toThrow('read resource-availability');
});

describe('on EC2', () => {
  test("the room is the quota less all of the account's instances of that group and capacity type", async () => {
    const { cloud, config, faults, request, addForeign } = await startRig({ profiles: BOTH });
    const key = { instanceType: 'm5.large', zone: 'us-east-1b', capacityType: 'on-demand' };
    faults.setQuota('L-1216C47A', 9);
    // The node group's instance is a second m5.large.
    addForeign();
    await launch(cloud, await request({ capacityType: 'spot' }));
    await launch(cloud, await request({ instanceType: 'g5.xlarge' }));
    const quotas = await quotaReader(cloud)(config);
    expect(ledgerOf(quotas).countAllowed(key)).toBe(2);
    expect(counting(quotas, 'g5.xlarge', 'spot')).toEqual({ 'All G and VT Spot Instance Requests': 4 });

    const { machines, shortfall } = await launch(cloud, await request({ count: 3 }));
    expect([machines.length, shortfall.cause]).toEqual([2, 'quota']);
  });

  test('only the quotas of what the profiles allow are asked for, and no instance is listed after a denial', async () => {
    const { cloud, config, faults, simulator } = await startRig();
    expect((await quotaReader(cloud)(config)).map(({ capacityTypes }) => capacityTypes)).toEqual([
      ['on-demand'],
      ['on-demand'],
    ]);
    faults.fail('GetServiceQuota', DENIED);
    const before = simulator.calls.length;
    await expect(quotaReader(cloud)(config)).rejects.toThrow('AccessDeniedException');
    expect(simulator.calls.slice(before).map(({ action }) => action)).toEqual(['GetServiceQuota']);
  });
});
