import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from '@jest/globals';
import { freePort, LOOPBACK, reservePort } from '../../../lab/processes/ports.ts';

function reserveInAnotherProcess(port) {
  const script = `import('./lab/processes/ports.ts').then(async (ports) => console.log(await ports.reservePort(${port})))`;
  return execFileSync(process.execPath, ['-e', script], { encoding: 'utf8' }).includes('true');
}

test('a port on which nothing listens yet is given to no other lab, and its own server can use it', async () => {
  const port = await freePort();
  expect([await reservePort(port), reserveInAnotherProcess(port)]).toEqual([false, false]);
  const server = createServer().listen(port, LOOPBACK);
  await once(server, 'listening');
  server.close();
});
