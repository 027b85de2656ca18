/** The commands that control a running Neap. */
import { type Command, InvalidArgumentError } from 'commander';
import type { CordonOptions, UncordonOptions } from '../cordon.ts';
import type { Action, OperateOptions } from '../operate.ts';
import { LOCAL_TEMPORAL, durationWithin, neapNamespace, onCluster, onClusterAndTemporal, outputAs } from './options.ts';
import { LONGEST_MARK_REASON, MARK_DURATION } from '../../model/stored/mark.ts';
import { formatDuration } from '../../model/text/duration.ts';

function reason(text: string): string {
  if (text.length > LONGEST_MARK_REASON)
    throw new InvalidArgumentError(`Give ${LONGEST_MARK_REASON} characters at most.`);
  return text;
}

const withEndAndReason = (command: Command) =>
  command
    .option(
      '--for <duration>',
      'end it after this long, such as 2h (default: never)',
      durationWithin(formatDuration(MARK_DURATION.leastMs), formatDuration(MARK_DURATION.mostMs), '45m or 2h'),
    )
    .option('--reason <text>', 'shown by neap status, why and history', reason);

export function addOperatingCommands(program: Command): void {
  function operation(action: Action, argument: string, description: string): Command {
    return onClusterAndTemporal(program, action, description, LOCAL_TEMPORAL)
      .argument(argument, "a Node's name, or its machine's id")
      .addOption(outputAs('text', 'json'))
      .action(async (node: string | undefined, options: OperateOptions) =>
        (await import('../operate.ts')).operate(action, node, options),
      );
  }

  withEndAndReason(
    operation('pause', '[node]', 'Buy, evict and terminate nothing: in the whole fleet, or on one node'),
  ).option('--evictions', 'only stop the evictions that Neap decides on, and go on buying nodes');
  operation('resume', '[node]', 'Carry on after a pause').option('--evictions', 'lift the pause of evictions');
  withEndAndReason(operation('protect', '<node>', 'Never remove this node, and roll back a drain under way'));
  operation('unprotect', '<node>', 'Let this node be removed again');
  operation(
    'drain',
    '<node>',
    "Evict this node's pods, respecting PodDisruptionBudgets, then terminate it if Neap bought it",
  )
    .option('--force', 'also evict pods that have no controller to recreate them')
    .option('--delete-emptydir-data', 'also evict pods with an emptyDir or hostPath, despite evictLocalStorage: false');

  onCluster(
    program,
    'cordon',
    'Take a zone out of use for a time: nothing is bought there, and no pod is moved into it',
  )
    .argument('<zone>', 'zone/NAME')
    .requiredOption('--for <duration>', 'how long, such as 2h', durationWithin('1s', '30d', '45m or 2h'))
    .option('--reason <text>', 'shown in the status, in Events and to pods that wait for the zone', reason)
    .addOption(neapNamespace())
    .addOption(outputAs('text', 'json'))
    .action(async (zone: string, options: CordonOptions) =>
      (await import('../cordon.ts')).cordonCommand(zone, options),
    );

  onCluster(program, 'uncordon', 'Use a zone again, whether an operator or Neap itself has cordoned it')
    .argument('<zone>', 'zone/NAME')
    .addOption(neapNamespace())
    .addOption(outputAs('text', 'json'))
    .action(async (zone: string, options: UncordonOptions) =>
      (await import('../cordon.ts')).uncordonCommand(zone, options),
    );
}
