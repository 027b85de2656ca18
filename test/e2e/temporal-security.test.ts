import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { deployment } from '../../lab/workloads.ts';
import { issueCertificate } from '../support/certificates.ts';
import { startGate } from '../support/faults/temporal-gate.ts';
import { startWorld } from '../support/world.ts';

const KEY = 'key-51c2e7';

let world, gate, env;
beforeAll(async () => {
  world = await startWorld();
  const [server, client] = ['temporal.example', 'neap.example'].map((name) => {
    mkdirSync(join(world.lab.directory, name));
    return issueCertificate(join(world.lab.directory, name), `DNS:${name}`);
  });
  gate = await startGate(world.lab.temporal.address, {
    tls: { cert: server.ca, key: readFileSync(server.key), ca: client.ca, requestCert: true, rejectUnauthorized: true },
    allows: ({ authorization }) => authorization === `Bearer ${KEY}`,
  });
  env = {
    TEMPORAL_ADDRESS: gate.address,
    TEMPORAL_API_KEY: `${KEY}\n`,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.example',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: server.cert,
    TEMPORAL_TLS_CLIENT_CERT_PATH: client.cert,
    TEMPORAL_TLS_CLIENT_KEY_PATH: client.key,
  };
});
afterAll(() => {
  gate?.stop();
  return world?.stop();
});

test('Neap scales through a Temporal that wants TLS, a client certificate and an API key', async () => {
  const { logs } = await world.start('run', { env });
  const { metadata } = await world.deploy(deployment('web', { cpu: 1 }));
  expect(await world.neap.command(['protect', metadata.name], env)).toMatchObject({ code: 0 });
  expect(JSON.stringify(logs)).not.toContain(KEY);
});

test('it says what is wrong with them', async () => {
  const cases = [
    [{ TEMPORAL_API_KEY: 'another' }, /refused Neap; check TEMPORAL_API_KEY/],
    [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: undefined }, /cannot reach Temporal/],
    [{ TEMPORAL_TLS_CLIENT_CERT_PATH: undefined, TEMPORAL_TLS_CLIENT_KEY_PATH: undefined }, /cannot reach Temporal/],
    [{ TEMPORAL_TLS_CLIENT_KEY_PATH: undefined }, /set both TEMPORAL_TLS_CLIENT_CERT_PATH/],
    [{ TEMPORAL_TLS_CLIENT_KEY_PATH: 'nowhere' }, /cannot read the file of TEMPORAL_TLS_CLIENT_KEY_PATH/],
  ];
  const results = await Promise.all(cases.map(([change]) => world.neap.command(['pause'], { ...env, ...change })));
  expect(results).toMatchObject(cases.map(([, message]) => ({ code: 2, stderr: expect.stringMatching(message) })));
});
