import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/**
 * A loopback port that is free now, and that no lab of any process is given again until this process ends. It lies
 * below the ranges from which kernels number outgoing connections, one of which could otherwise take it while its
 * server starts or restarts.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(15_000, 32_000);
    if (await reservePort(port)) return port;
  }
}

/**
 * A port looks free while its server starts or is stopped on purpose. So the UDP port of the same number is held as a
 * lock, which does not hinder the server, and which the kernel releases however this process ends.
 */
export async function reservePort(port: number): Promise<boolean> {
  const lock = createSocket('udp4').unref();
  try {
    await once(lock.bind(port, LOOPBACK), 'listening');
  } catch (error) {
    lock.close();
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  return canListen(port);
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const server = createServer();
    server.on('error', (error: NodeJS.ErrnoException) =>
      error.code === 'EADDRINUSE' ? resolve(false) : reject(error),
    );
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/** Runs `start`, which picks its own ports, again if another process took one between the choice and its use. */
export async function retryingTakenPorts<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (attempt === 5 || !String(error).includes('address already in use')) throw error;
    }
  }
}
