import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { pricesDocument } from '../../../activities/aws/catalog/prices-file.ts';
import { readOnDemandPrices } from '../../../activities/aws/catalog/prices.ts';
import { createAwsClients } from '../../../activities/aws/clients.ts';
import { startRig } from './rig.ts';

const directory = mkdtempSync(join(tmpdir(), 'neap-prices-'));
const pricesFile = join(directory, 'prices.json');
afterAll(() => rmSync(directory, { recursive: true }));

const region = 'us-east-1';

function startWith(document) {
  writeFileSync(pricesFile, JSON.stringify(document));
  return startRig({ aws: { pricesFile } });
}

test('with a file, the catalog is the same and the Pricing API is never called', async () => {
  const open = await startRig();
  const prices = await readOnDemandPrices(createAwsClients(open.config.aws).pricing, region);
  const { cloud, profile, simulator, join } = await startWith(pricesDocument(region, prices));
  expect(await cloud.instanceTypes(profile)).toEqual(await open.cloud.instanceTypes(open.profile));
  await join();
  expect(await cloud.diagnose()).toContainEqual(
    expect.objectContaining({ outcome: 'ok', detail: expect.stringContaining('3 prices') }),
  );
  expect(simulator.calls.map(({ action }) => action)).not.toContain('GetProducts');
});

test.each([
  [{ region: 'eu-west-1', onDemand: { 'm5.large': 1 } }, 'has the prices of eu-west-1'],
  [{ region, onDemand: { 'm5.large': 0 } }, 'onDemand.m5.large must be at least'],
  [{ region, onDemand: {} }, 'at least one price'],
  [{ instanceTypes: [] }, 'region is missing'],
])('%j is refused', async (document, reason) => {
  const { cloud, profile } = await startWith(document);
  await expect(cloud.instanceTypes(profile)).rejects.toThrow(reason);
});

test('the doctor warns of an old file', async () => {
  const { cloud } = await startWith({ region, date: '2020-01-01', onDemand: { 'm5.large': 0.096 } });
  expect(await cloud.diagnose()).toContainEqual(
    expect.objectContaining({ outcome: 'warning', detail: expect.stringContaining('2020-01-01') }),
  );
});

test('a Pricing API that does not answer is explained', async () => {
  const { cloud, profile, simulator } = await startRig();
  simulator.faults.loseReply('GetProducts', 2);
  await expect(cloud.instanceTypes(profile)).rejects.toThrow('set aws.pricesFile');
});
