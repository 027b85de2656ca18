/**
 * Stands before the chart's own Temporal server, which has no TLS, and admits only clients with a certificate. A
 * NetworkPolicy is not enough: many clusters do not enforce them, and whoever reaches Temporal can drain nodes.
 */
import { once, setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { createServer, type Server } from 'node:tls';
import { aborted } from 'node:util';
import { messageOf, UserError } from '../../model/text/errors.ts';
import type { ListenAddress } from '../endpoints.ts';
import { createLog } from '../log.ts';

export interface TemporalProxyOptions {
  temporalAddress: ListenAddress;
  tlsListen: ListenAddress;
  tlsCert: string;
  tlsKey: string;
  tlsClientCa: string;
}

export async function runTemporalProxy(options: TemporalProxyOptions, stop: AbortSignal): Promise<void> {
  const server = await listen(options).catch((error: unknown) => {
    throw new UserError(`cannot serve TLS for Temporal: ${messageOf(error)}`);
  });
  setMaxListeners(0, stop);
  server.on('secureConnection', (client: Socket) => {
    const temporal = connect({ ...options.temporalAddress, noDelay: true });
    // When either side ends, both are closed, and gRPC's client connects again.
    pipeline(client, temporal, client, { signal: stop }).catch(() => undefined);
  });
  createLog('info').info({ event: 'Started' }, `Serving Temporal with mutual TLS on port ${options.tlsListen.port}`);
  await aborted(stop, server);
  server.close();
}

async function listen({ tlsListen, tlsCert, tlsKey, tlsClientCa }: TemporalProxyOptions): Promise<Server> {
  const [cert, key, ca] = await Promise.all([tlsCert, tlsKey, tlsClientCa].map((path) => readFile(path)));
  const server = createServer({
    cert,
    key,
    ca,
    requestCert: true,
    rejectUnauthorized: true,
    ALPNProtocols: ['h2'],
    noDelay: true,
    keepAlive: true,
  });
  await once(server.listen(tlsListen.port, tlsListen.host), 'listening');
  return server;
}
