import { type Logger, pino } from 'pino';
import { printable } from '../model/wording.ts';

export const warn = (message: string): void => void process.stderr.write(`neap: ${printable(message)}\n`);

/** For the code that a command shares with the long-running roles. */
export const warningLog = (): Logger =>
  pino({ level: 'warn' }, { write: (line) => warn((JSON.parse(line) as { msg: string }).msg) });

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all that it wants.
  if (error.code === 'EPIPE') process.exit();
  warn(`cannot write the output: ${error.message}`);
  process.exit(1);
});

export const print = (text: string): void => void process.stdout.write(`${text}\n`);
