import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { deployment } from '../../../lab/workloads.ts';
import { startWorld } from '../../support/world.ts';

let world;
afterAll(() => world?.stop());

test('an EKS cluster is set up from the commands, and buys a node with no Pricing API', async () => {
  world = await startWorld({});
  const { neap, cloud, lab } = world;
  const pricesFile = join(lab.directory, 'prices.json');
  await writeFile(pricesFile, (await neap.command(['prices', '--region', 'us-east-1'])).stdout);
  cloud.faults.fail('GetProducts', { code: 'Unreachable', status: 503 }, Infinity);
  await world.configure({ aws: { pricesFile } });

  const template = await neap.command(['permissions', '-c', neap.configPath]);
  expect(template).toMatchObject({ code: 0, stdout: expect.stringContaining('AWS::EKS::AccessEntry') });
  const doctor = await neap.command(['doctor', '-c', neap.configPath]);
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok .*aws.pricesFile: it has \d+ prices/m) });

  await world.start('run');
  await world.deploy(deployment('web', { cpu: 1 }));
  expect(cloud.live()).toHaveLength(1);
});
