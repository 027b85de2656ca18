import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK, retryingTakenPorts } from './processes/ports.ts';
import { killAll, type LabProcess, type Processes } from './processes/processes.ts';
import { GO_ENV, startAnnounced } from './processes/startup.ts';

export interface TemporalServer {
  address: string;
  uiUrl: string;
  start: () => Promise<void>;
  stop: (options?: { wipe?: boolean }) => Promise<void>;
}

const databaseOf = ({ directory }: Processes) => join(directory, 'temporal.db');

/** Gives Temporal its addresses, and starts it there if `running`. */
export function setUpTemporal(processes: Processes, running: boolean, rollOverAt = 4096): Promise<TemporalServer> {
  return retryingTakenPorts(async () => {
    const port = await freePort();
    const uiPort = await freePort();
    let server: LabProcess | undefined;
    const temporal: TemporalServer = {
      address: `${LOOPBACK}:${port}`,
      uiUrl: `http://${LOOPBACK}:${uiPort}`,
      async start() {
        server ??= await startServer(processes, port, uiPort, rollOverAt);
      },
      async stop({ wipe = false } = {}) {
        if (server) await killAll([server]);
        server = undefined;
        for (const ending of wipe ? ['', '-wal', '-shm'] : [])
          await rm(databaseOf(processes) + ending, { force: true });
      },
    };
    if (running) await temporal.start();
    return temporal;
  });
}

function startServer(processes: Processes, port: number, uiPort: number, rollOverAt: number): Promise<LabProcess> {
  const args = [
    'server',
    'start-dev',
    `--ip=${LOOPBACK}`,
    `--port=${port}`,
    `--ui-port=${uiPort}`,
    `--db-filename=${databaseOf(processes)}`,
    // Several times faster, and still safe from SIGKILL: only a power cut would lose writes.
    '--sqlite-pragma=journal_mode=WAL',
    '--sqlite-pragma=synchronous=OFF',
    '--dynamic-config-value=frontend.enableServerVersionCheck=false',
    `--dynamic-config-value=limit.historyCount.suggestContinueAsNew=${rollOverAt}`,
  ];
  const env = { ...GO_ENV, TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  return startAnnounced(processes, { command: 'temporal', args, env, banner: /^(Temporal )?UI:/ });
}
