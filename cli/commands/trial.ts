/** The commands that show what Neap would do, and change no cluster. */
import { type Command, Option } from 'commander';
import { CLOUDS, DEFAULT_CLOUD } from '../../model/clouds/names.ts';
import { formatDuration } from '../../model/text/duration.ts';
import type { CatalogOptions } from '../catalog.ts';
import type { DemoOptions } from '../demo.ts';
import type { PlanOptions } from '../plan/command.ts';
import type { ReportOptions } from '../report/command.ts';
import type { SimulateOptions } from '../simulate/command.ts';
import { LONGEST_RUN_MS } from '../simulate/simulation.ts';
import type { SnapshotOptions } from '../snapshot.ts';
import { notWith, onlyWith } from './combinations.ts';
import { configFile, duration, durationWithin, interruption, neapNamespace, onCluster, outputAs } from './options.ts';

export function addTrialCommands(program: Command): void {
  onCluster(
    program,
    'catalog',
    "List the cloud's types and list prices that the profiles allow; as JSON, for neap plan --catalog",
  )
    .addOption(configFile())
    .option('--profile <name>', 'only those of this profile')
    .option('--all', 'also those that no profile allows')
    .addOption(outputAs('table', 'json'))
    .action(async (options: CatalogOptions) => (await import('../catalog.ts')).catalogCommand(options));

  program
    .command('plan')
    .description('Show what Neap would buy for some manifests, or for a dump of a cluster')
    .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
    .option('--catalog <file>', 'instance types and prices (default: the sample catalog)')
    .option('-c, --config <file>', 'profiles, prices and limits (default: one profile, no limits)')
    .option('--consolidate', 'also show which nodes Neap would remove or replace, and the saving')
    .addOption(outputAs('table', 'json'))
    .action(async (options: PlanOptions) => (await import('../plan/command.ts')).planCommand(options));

  program
    .command('simulate')
    .description('Play a trace of pods in virtual time, and show what Neap would pay and evict')
    .requiredOption('--trace <file>', 'a CSV file with one row for each pod, or - for standard input')
    .option('-f, --filename <path...>', 'DaemonSets for every node: YAML or JSON files, or folders')
    .option('--catalog <file>', 'instance types and prices (default: the sample catalog)')
    .option(
      '-c, --config <file...>',
      'profiles, prices and limits; several are compared (default: one profile, no limits)',
    )
    .addOption(
      new Option('--duration <duration>', 'the length of the run')
        .argParser(durationWithin('1s', formatDuration(LONGEST_RUN_MS), '8h or 7d'))
        .default(86_400_000, '24h'),
    )
    .addOption(
      new Option('--boot <duration>', "from a machine's purchase until it is usable")
        .argParser(duration)
        .default(120_000, '120s'),
    )
    .addOption(
      new Option('--ready <duration>', "from a pod's binding until it is Ready")
        .argParser(duration)
        .default(30_000, '30s'),
    )
    .addOption(outputAs('table', 'json', 'html'))
    .action(async (options: SimulateOptions) => (await import('../simulate/command.ts')).simulateCommand(options));

  onCluster(program, 'report', "Write an HTML report of a cluster's costs and of what Neap would save")
    .option('-f, --filename <path...>', 'a dump or a snapshot, in place of the live cluster')
    .option('--catalog <file>', "instance types and prices (default: the cloud's with --config, else the sample)")
    .addOption(configFile().makeOptionMandatory(false))
    .option(
      '--since <days>',
      'report what was spent and saved on the last days instead, such as 30d',
      durationWithin('1d', '430d', '30d'),
    )
    .addOption(neapNamespace())
    .addOption(outputAs('html', 'json'))
    .hook('preAction', notWith('--since', ['--filename', '--catalog', '--config']))
    .hook('preAction', onlyWith('--since', ['--neap-namespace']))
    .action(async (options: ReportOptions) => (await import('../report/command.ts')).reportCommand(options));

  onCluster(program, 'snapshot', 'Print what the planner sees, free of secrets, for neap plan and neap report')
    .addOption(configFile().makeOptionMandatory(false))
    .action(async (options: SnapshotOptions) => (await import('../snapshot.ts')).snapshotCommand(options));

  program
    .command('demo')
    .description('Start a cluster with a simulated cloud on this machine, and show Neap at work')
    .option('--once', 'exit when all steps have run and been checked')
    .addOption(new Option('--cloud <name>', 'the cloud to simulate').choices(CLOUDS).default(DEFAULT_CLOUD))
    .addOption(
      new Option('--kubelets <kind>', 'real ones run containers, and need root')
        .choices(['simulated', 'real'])
        .default('simulated'),
    )
    .action(async (options: DemoOptions) => (await import('../demo.ts')).demo(options, interruption()));
}
