/**
 * Refuses flags that would be ignored, in `preAction` hooks. Only the command line counts. Commander's `conflicts` would
 * count variables such as NEAP_CONFIG too, which Neap's pods set for every command.
 */
import type { Command } from 'commander';
import { UserError } from '../../model/text/errors.ts';

export const CLUSTER_FLAGS = ['--kubeconfig', '--context'];

function isGiven(command: Command, flag: string): boolean {
  const option = command.options.find(({ long }) => long === flag)!;
  return command.getOptionValueSource(option.attributeName()) === 'cli';
}

/** `complaint` follows the flag's name. */
export const refusing =
  (flags: readonly string[], complaint: string, applies: (command: Command) => boolean) =>
  (command: Command): void => {
    const ignored = flags.find((flag) => isGiven(command, flag));
    if (ignored && applies(command)) throw new UserError(`${ignored} ${complaint}`);
  };

export const notWith = (other: string, flags: readonly string[]) =>
  refusing(flags, `cannot be used with ${other}`, (command) => isGiven(command, other));

export const onlyWith = (other: string, flags: readonly string[]) =>
  refusing(flags, `needs ${other}`, (command) => !isGiven(command, other));
