/** `neap migrate check`: what a migration would strand, be blocked by, or change. It only reads. */
import { forLiveCluster } from '../../model/config/document.ts';
import { readInput, type SourceOptions } from '../live/assessment.ts';
import { print, printJson } from '../output.ts';
import { checkReportOf, checkTable } from './check-report.ts';
import { type ChoiceOptions, choiceOf } from './choice.ts';

export interface CheckOptions extends SourceOptions, ChoiceOptions {
  output: 'table' | 'json';
}

export async function checkCommand(nodes: readonly string[], options: CheckOptions): Promise<void> {
  const choice = choiceOf(nodes, options);
  const { input, settings } = await readInput(options);
  // The default cap on dollars per hour would hold the migration back too.
  const config = settings.config.cluster === undefined ? settings.config : forLiveCluster(settings.config, '--config');
  const report = await checkReportOf(input, { ...settings, config }, choice);
  if (options.output === 'json') printJson(report);
  else print(checkTable(report));
  process.exitCode = report.ok ? 0 : 1;
}
