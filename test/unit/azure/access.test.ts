import { writeFile } from 'node:fs/promises';
import { expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import { createAksApi } from '../../../activities/azure/aks.ts';
import { priceReader } from '../../../activities/azure/prices.ts';
import { messageOf, UserError } from '../../../model/text/errors.ts';
import { startRig } from './rig.ts';

test('check says in one line what to mend', async () => {
  const { config } = await startRig();
  const check = (changes) =>
    createAksApi(() => ({ ...config, ...changes }), pino({ level: 'silent' }))
      .check()
      .catch((error) => error instanceof UserError && error.message);
  expect(await check({ azure: { ...config.azure, resourceGroup: undefined } })).toMatch(/^set azure.resourceGroup/);
  expect(await check({ cluster: 'other' })).toMatch(/^there is no AKS cluster other in lab/);
  await writeFile(config.azure.accessTokenFile, 'expired');
  expect(await check({})).toBe(
    'Azure refused to show cluster lab: InvalidAuthenticationToken: The access token is invalid.',
  );
  await writeFile(config.azure.accessTokenFile, '{ "accessToken": "secret" }');
  expect(await check({})).toBe('no Azure credentials: azure.accessTokenFile must hold a token and nothing else');
});

test('AZURE_SUBSCRIPTION_ID stands in for azure.subscription', async () => {
  const { config } = await startRig();
  const { subscription, ...azure } = config.azure;
  const check = async (id) => {
    const env = jest.replaceProperty(process, 'env', { ...process.env, AZURE_SUBSCRIPTION_ID: id });
    return createAksApi(() => ({ ...config, azure }), pino({ level: 'silent' }))
      .check()
      .then(() => 'ok', messageOf)
      .finally(() => env.restore());
  };
  expect([await check(undefined), await check(subscription)]).toEqual([
    expect.stringMatching(/^set azure.subscription/),
    'ok',
  ]);
});

test('the diagnosis names a write that is not permitted and a read that fails', async () => {
  const { api, simulator } = await startRig();
  simulator.grants = [{ actions: ['microsoft.containerservice/*', '*/read'], notActions: ['*/deleteMachines/action'] }];
  simulator.faults.fail('ListSkus', { code: 'AuthorizationFailed', status: 403 });
  expect((await api.diagnose()).filter(({ outcome }) => outcome !== 'ok').map(({ what }) => what)).toEqual([
    expect.stringContaining('list VM sizes'),
    expect.stringContaining('agentPools/deleteMachines/action'),
  ]);
});

test("the token goes to no other server than the configured one, whatever an operation's link says", async () => {
  const [{ api }, other] = [await startRig(), await startRig()];
  const before = other.simulator.calls.length;
  await expect(api.operation(`${other.config.azure.endpoint}/api/retail/prices`)).rejects.toThrow('a link leads to');
  expect(other.simulator.calls).toHaveLength(before);
});

test('prices are read across pages, and a much shorter table is not believed', async () => {
  const { config, simulator } = await startRig();
  const read = priceReader(config.azure.pricesEndpoint);
  const whole = await read('eastus');
  expect([whole.size, whole.get('standard_nc8as_t4_v3 on-demand')]).toEqual([40, 752_000]);

  const rows = simulator.prices;
  simulator.prices = rows.slice(0, 40);
  await expect(read('eastus')).rejects.toThrow('only 16 prices for eastus, after 40');
  simulator.prices = rows.slice(5);
  expect((await read('eastus')).size).toBe(38);
});
