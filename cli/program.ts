/** The `neap` command. Each subcommand loads its code only when it runs, so that help is instant. */
import { findPackageJSON } from 'node:module';
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { UserError } from '../model/text/errors.ts';
import { printable } from '../model/text/wording.ts';
import { addInstallationCommands } from './commands/installation.ts';
import { addMigrateCommands } from './commands/migrate.ts';
import { addMonitoringCommands } from './commands/monitoring.ts';
import { addOperatingCommands } from './commands/operating.ts';
import { addProcessCommands } from './commands/processes.ts';
import { addTrialCommands } from './commands/trial.ts';

const { version } = JSON.parse(readFileSync(findPackageJSON(import.meta.url)!, 'utf8')) as { version: string };

const program = new Command('neap')
  .version(version)
  .description('A Kubernetes node autoscaler that buys the cheapest machines for pending pods.')
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'neap:')) });

addTrialCommands(program.commandsGroup('Try it out:'));
addInstallationCommands(program.commandsGroup('Set up and uninstall:'));
addMigrateCommands(program);
addMonitoringCommands(program.commandsGroup('See what Neap does:'));
addOperatingCommands(program.commandsGroup('Operate:'));
addProcessCommands(program.commandsGroup('Run Neap:'));

try {
  await program.parseAsync();
} catch (error) {
  // Line by line, since the demo quotes the end of a log.
  if (error instanceof UserError) console.error(`neap: ${error.message.split('\n').map(printable).join('\n')}`);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}
