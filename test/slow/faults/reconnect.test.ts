import { createServer } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { startLab } from '../../../lab/lab.ts';
import { waitFor } from '../../../lab/wait.ts';
import { connectTemporal } from '../../../workers/temporal/client.ts';

let lab, client;
afterAll(async () => {
  await client?.connection.close();
  await lab?.stop();
});

// With gRPC's own pauses, the twelfth try would come after more than four minutes.
test('a client keeps trying Temporal every few seconds, however long it is away', async () => {
  lab = await startLab();
  client = await connectTemporal({ address: lab.temporal.address, namespace: 'default' }, {});
  const ask = () => client.workflow.count().catch(() => undefined);
  await lab.stopTemporal();

  let tries = 0;
  const [host, port] = lab.temporal.address.split(':');
  const broken = createServer((socket) => {
    tries++;
    socket.destroy();
  }).listen(Number(port), host);
  const enough = async () => (await ask()) ?? tries >= 12;
  await waitFor('twelve tries', enough, { timeoutMs: 120_000 }).finally(() => broken.close());

  await lab.startTemporal();
  expect(await waitFor('an answer', ask)).toMatchObject({ count: 0 });
});
