import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, open } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../model/text/errors.ts';
import { missingProgram } from '../../model/programs.ts';
import { connectTemporal } from './client.ts';

/** Temporal's usual ports, where its own CLI and `neap pause` look by default. */
const USUAL_PORT = 7233;
const USUAL_UI_PORT = 8233;
const START_TIMEOUT_MS = 60_000;

export interface LocalTemporal {
  address: string;
  uiUrl: string;
  stop(): Promise<void>;
}

/** A Temporal server on loopback for trying Neap out. Its database file keeps SQLite's full durability. */
export async function startLocalTemporal(databaseFile: string, namespace: string): Promise<LocalTemporal> {
  if (process.env.KUBERNETES_SERVICE_HOST) {
    throw new UserError('inside a cluster Neap needs a Temporal server that outlives its pod: set TEMPORAL_ADDRESS');
  }
  const database = resolve(databaseFile);
  await mkdir(dirname(database), { recursive: true });
  const [port, uiPort] = await Promise.all([portOrAny(USUAL_PORT), portOrAny(USUAL_UI_PORT)]);
  const address = `127.0.0.1:${port}`;

  const output = await open(`${database}.log`, 'w');
  const flags = {
    ip: '127.0.0.1',
    port,
    'ui-port': uiPort,
    namespace,
    'db-filename': database,
    'sqlite-pragma': 'journal_mode=WAL',
    'dynamic-config-value': 'frontend.enableServerVersionCheck=false',
  };
  // In a process group of its own, so that Ctrl-C reaches it only after the workers have stopped.
  const server = spawn(
    'temporal',
    ['server', 'start-dev', ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)],
    {
      stdio: ['ignore', output.fd, output.fd],
      env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
      detached: true,
    },
  );
  await once(server, 'spawn')
    .catch(() => {
      throw missingProgram('temporal', ['temporal'], 'set TEMPORAL_ADDRESS, or ');
    })
    .finally(() => output.close());
  const exited = once(server, 'exit');
  const kill = () => server.kill();
  process.once('exit', kill);
  const stop = async () => {
    kill();
    await exited;
  };

  const deadlineMs = Date.now() + START_TIMEOUT_MS;
  while (server.exitCode === null && Date.now() < deadlineMs) {
    await sleep(250);
    const client = await connectTemporal({ address, namespace }, { tls: false }).catch(() => undefined);
    await client?.connection.close();
    if (client) return { address, uiUrl: `http://127.0.0.1:${uiPort}`, stop };
  }
  await stop();
  throw new UserError(`the local Temporal server did not start; its log is ${database}.log`);
}

async function portOrAny(port: number): Promise<number> {
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
    return (probe.address() as AddressInfo).port;
  } catch (error) {
    if (port === 0) throw error;
    return await portOrAny(0);
  } finally {
    probe.close();
  }
}
