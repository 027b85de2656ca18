import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createAksApi } from '../../../activities/azure/aks.ts';
import { waitFor } from '../../../lab/wait.ts';
import { startRig } from './rig.ts';

const withBudget = (config, callsPerMinute) =>
  createAksApi(() => ({ ...config, azure: { ...config.azure, callsPerMinute } }), pino({ level: 'silent' }));
const onPools = ({ calls }) => calls.filter(({ action }) => /AgentPool/.test(action)).length;

test('once the budget is spent, one listing serves the reads of all pools, and a change does not wait', async () => {
  const { config, simulator, poolOf, specFor, growth } = await startRig();
  const pools = await Promise.all([0, 1].map((zone) => poolOf(0, specFor({ zone }))));
  const api = withBudget(config, 50);
  simulator.limitCalls();
  const before = onPools(simulator);
  const readAll = () => Promise.all(pools.map(({ name }) => api.pool(name)));
  for (let round = 0; round < 25; round++) await readAll();
  expect(onPools(simulator) - before).toBeLessThanOrEqual(50);

  const spent = simulator.calls.length;
  const waiting = readAll();
  expect((await api.grow(pools[0], growth(pools[0], 1))).kind).toBe('started');
  expect(await waiting).toMatchObject([{ target: 1 }, { target: 0 }]);
  const actions = simulator.calls.slice(spent).map(({ action }) => action);
  expect(actions.filter((action) => /AgentPool/.test(action))).toEqual([
    'GetAgentPool',
    'UpdateAgentPool',
    'ListAgentPools',
  ]);
});

test("after a 429 no call on any pool is sent until Azure's Retry-After has passed", async () => {
  const { api, simulator, poolOf, growth } = await startRig();
  const pool = await poolOf(0);
  simulator.faults.throttle('GetAgentPool', 1);
  await expect(api.pool(pool.name)).rejects.toThrow('Throttled');
  const [refused, sent] = [simulator.calls.at(-1), simulator.calls.length];

  await waitFor('a listing', () => api.pools().catch(() => undefined));
  expect(simulator.calls[sent].atMs - refused.atMs).toBeGreaterThanOrEqual(999);
  expect((await api.grow(pool, growth(pool, 1))).kind).toBe('started');
});
