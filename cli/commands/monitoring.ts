/** The commands that show what a running Neap does, and why. */
import { type Command } from 'commander';
import type { HistoryOptions } from '../history/command.ts';
import type { StatusOptions } from '../status.ts';
import type { WhyOptions } from '../why/command.ts';
import {
  LOCAL_TEMPORAL,
  durationWithin,
  interruption,
  neapNamespace,
  onCluster,
  onClusterAndTemporal,
  outputAs,
  temporalUi,
} from './options.ts';

export function addMonitoringCommands(program: Command): void {
  onCluster(
    program,
    'status',
    'Show the nodes with their prices and requested share, limits, back-offs and operations in progress',
  )
    .option('-w, --watch', 'show it again whenever it changes')
    .addOption(neapNamespace())
    .addOption(temporalUi())
    .addOption(outputAs('table', 'json'))
    .action(async (options: StatusOptions) => (await import('../status.ts')).statusCommand(options, interruption()));

  onClusterAndTemporal(program, 'why', 'Explain why a node is not removed, or why a pod has no node', LOCAL_TEMPORAL)
    .argument('<subject>', 'node/NAME or pod/NAMESPACE/NAME')
    .addOption(neapNamespace())
    .addOption(outputAs('text', 'json'))
    .action(async (subject: string, options: WhyOptions) =>
      (await import('../why/command.ts')).whyCommand(subject, options),
    );

  onClusterAndTemporal(
    program,
    'history',
    'List the purchases, removals, evictions, refusals, pauses and changes of configuration, each with its reason',
    LOCAL_TEMPORAL,
  )
    .argument('[subject]', 'node/NAME, pod/NAMESPACE/NAME, deployment/NAMESPACE/NAME, or another kind of workload')
    .option(
      '--since <duration>',
      'how far back to look (default: 12h, or with a subject all that Temporal has)',
      durationWithin('1s', '3650d', '12h or 7d'),
    )
    .addOption(neapNamespace())
    .addOption(temporalUi())
    .addOption(outputAs('table', 'json'))
    .action(async (subject: string | undefined, options: HistoryOptions) =>
      (await import('../history/command.ts')).historyCommand(subject, options),
    );
}
