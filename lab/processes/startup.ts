/** Waiting for programs to come up, and saying why one did not. */
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { killAll, type LabProcess, type Processes } from './processes.ts';
import { waitFor } from '../wait.ts';

const TAIL_LINES = 15;

/** Trades memory for the CPU that Go's collector would take from the code under test. */
export const GO_ENV = { GOGC: '300' };

export function startupFailure({ logPath }: LabProcess, what: string): UserError {
  const tail = readFileSync(logPath, 'utf8').trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
  return new UserError(`${basename(logPath, '.log')} did not start: ${what}. Its log ends:\n${tail}`);
}

/** Waits for `probe`, which shows that `servers` work. If it fails, or one of them ends, none is left running. */
export async function untilUp(
  servers: [LabProcess, ...LabProcess[]],
  description: string,
  probe: () => unknown,
  timeoutMs = 120_000,
): Promise<void> {
  const died = new AbortController();
  let culprit = servers[0];
  for (const server of servers) {
    void server.exited.then(({ code, signal }) => {
      if (!died.signal.aborted) culprit = server;
      died.abort(new Error(`it ended with ${signal ?? `status ${code}`}`));
    });
  }
  try {
    await waitFor(description, probe, { signal: died.signal, timeoutMs });
  } catch (error) {
    const failure = startupFailure(culprit, messageOf(error));
    await killAll(servers);
    throw failure;
  }
}

/** Starts a server that announces when it is ready. Probing its port could reach another lab that got there first. */
export async function startAnnounced(
  processes: Processes,
  { command, args, env, banner }: { command: string; args: string[]; env?: NodeJS.ProcessEnv; banner: RegExp },
): Promise<LabProcess> {
  let announced = false;
  const server = processes.spawn(command, command, args, { env, onLine: (line) => (announced ||= banner.test(line)) });
  await untilUp([server], 'it to say that it is ready', () => announced);
  return server;
}
