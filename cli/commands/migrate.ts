/** `neap migrate` and its subcommands. */
import { type Command } from 'commander';
import type { CheckOptions } from '../migrate/check.ts';
import type { MigrateOptions, StartOptions } from '../migrate/operate.ts';
import type { ProgressOptions } from '../migrate/status.ts';
import { CLUSTER_FLAGS, notWith } from './combinations.ts';
import { LOCAL_TEMPORAL, configFile, neapNamespace, onCluster, outputAs, withTemporalOptions } from './options.ts';

export function addMigrateCommands(program: Command): void {
  const migrate = program
    .command('migrate')
    .description("Move the pods off another autoscaler's nodes, and onto Neap's");

  const choosingNodes = (command: Command) =>
    command
      .argument('[node...]', 'the names of the nodes to empty')
      .option('-l, --selector <selector>', 'the nodes to empty, by their labels, as for kubectl')
      .option('--without-daemonset <namespace/name...>', 'DaemonSets that the new nodes may do without');

  choosingNodes(onCluster(migrate, 'check', 'List what would be stranded or would land elsewhere, changing nothing'))
    .option('-f, --filename <path...>', 'manifests, a dump or a snapshot, in place of the live cluster')
    .option('--catalog <file>', "instance types and prices (default: the cloud's with --config, else the sample)")
    .addOption(configFile().makeOptionMandatory(false))
    .addOption(outputAs('table', 'json'))
    .hook('preAction', notWith('--filename', CLUSTER_FLAGS))
    .action(async (nodes: string[], options: CheckOptions) =>
      (await import('../migrate/check.ts')).checkCommand(nodes, options),
    );

  const onMigration = (name: string, description: string) =>
    withTemporalOptions(migrate.command(name).description(description), LOCAL_TEMPORAL).addOption(
      outputAs('text', 'json'),
    );

  choosingNodes(onMigration('start', 'Empty the nodes within the budgets and windows, and leave them cordoned'))
    .option('--all', 'every node that Neap did not buy')
    .action(async (nodes: string[], options: StartOptions) =>
      (await import('../migrate/operate.ts')).startCommand(nodes, options),
    );

  for (const [action, description] of [
    ['pause', 'Roll back the drains under way, and start no more'],
    ['resume', 'Carry on after a pause or a stop, and try the nodes whose drain failed again'],
    ['cancel', 'End the migration, and leave the nodes that are not empty yet as they were'],
  ] as const)
    onMigration(action, description).action(async (options: MigrateOptions) =>
      (await import('../migrate/operate.ts')).operateCommand(action, options),
    );

  onCluster(migrate, 'status', 'Show how far the migration has come, and what each node waits for')
    .option('-w, --watch', 'show each change, until the migration ends or stops')
    .addOption(neapNamespace())
    .addOption(outputAs('text', 'json'))
    .action(async (options: ProgressOptions) => (await import('../migrate/status.ts')).statusCommand(options));
}
