import { type ChildProcess, spawn } from 'node:child_process';
import { appendFileSync, closeSync, mkdtempSync, openSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LAB_PROGRAMS, missingProgram } from '../../model/programs.ts';
import { type Reaper, startReaper } from './reaper.ts';

const STOP_GRACE_MS = 10_000;

export interface SpawnOptions {
  /** Added to the lab's environment. `undefined` takes a variable out. */
  env?: NodeJS.ProcessEnv;
  /** Gets each line of standard output and standard error. */
  onLine?: (line: string) => void;
}

export interface LabProcess {
  pid: number;
  logPath: string;
  /** Resolves when the program has ended and all its output is in the log. */
  exited: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;
  kill(signal: NodeJS.Signals): void;
  /** SIGTERM, and SIGKILL if that is not enough. */
  stop(): Promise<void>;
}

/** A temporary directory and the programs that run in it. Neither outlives `stop()` or this process. */
export class Processes {
  readonly directory = mkdtempSync(join(tmpdir(), 'neap-lab-'));
  /** None of the user's settings, credentials or proxies. */
  readonly env = {
    PATH: process.env.PATH ?? '',
    HOME: this.directory,
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE ?? '',
  };
  readonly #running = new Map<number, LabProcess>();
  readonly #reaper: Reaper;
  #stopped: Promise<void> | undefined;

  constructor({ keepDirectory = false } = {}) {
    this.#reaper = startReaper(keepDirectory ? undefined : this.directory);
  }

  spawn(name: string, command: string, args: readonly string[], { env, onLine }: SpawnOptions = {}): LabProcess {
    if (this.#stopped) throw new Error(`cannot start ${name}: the lab has stopped`);
    const logPath = join(this.directory, `${name}.log`);
    const log = openSync(logPath, 'a');
    const output = onLine ? 'pipe' : log;
    // In a process group of its own, so that whatever it starts can be ended with it.
    const child = spawn(command, args, {
      detached: true,
      stdio: ['ignore', output, output],
      env: { ...this.env, ...env },
    });
    const { pid } = child;
    if (pid === undefined) {
      child.on('error', () => closeSync(log));
      throw missingProgram(command, LAB_PROGRAMS);
    }

    for (const input of [child.stdout, child.stderr]) {
      if (!input) continue;
      createInterface({ input }).on('line', (line) => {
        appendFileSync(log, `${line}\n`);
        onLine?.(line);
      });
    }
    child.on('exit', () => killGroup(pid));
    child.on('close', () => {
      closeSync(log);
      this.#running.delete(pid);
      this.#reaper.guard(this.#running.keys());
    });
    const started = handleOf(child, pid, logPath);
    this.#running.set(pid, started);
    this.#reaper.guard(this.#running.keys());
    return started;
  }

  /** Has these cgroups removed after the programs have ended. They need not exist yet. */
  ownCgroups(paths: readonly string[]): void {
    for (const path of paths) this.#reaper.guardCgroup(path);
  }

  stop(): Promise<void> {
    return (this.#stopped ??= killAll([...this.#running.values()]).then(() => this.#reaper.finish()));
  }
}

/** Resolves when they have ended, and their ports are free. */
export async function killAll(processes: readonly LabProcess[]): Promise<void> {
  for (const running of processes) running.kill('SIGKILL');
  await Promise.all(processes.map(({ exited }) => exited));
}

function handleOf(child: ChildProcess, pid: number, logPath: string): LabProcess {
  const exited: LabProcess['exited'] = new Promise((resolve) => {
    child.on('close', (code, signal) => resolve({ code, signal }));
  });
  return {
    pid,
    logPath,
    exited,
    kill: (signal) => void child.kill(signal),
    async stop() {
      child.kill('SIGTERM');
      // A frozen program hears nothing until it is thawed.
      child.kill('SIGCONT');
      const timer = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_MS);
      await exited;
      clearTimeout(timer);
    },
  };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The program left nothing behind.
  }
}
