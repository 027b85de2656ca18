/** `neap report`: a cluster's costs and possible savings, as an HTML page. */
import { UserError } from '../../model/text/errors.ts';
import { readInput, type SourceOptions } from '../live/assessment.ts';
import { print } from '../output.ts';
import { assess } from '../plan/assessment.ts';
import { pageOf } from './page.ts';

export type ReportOptions = SourceOptions;

export async function reportCommand(options: ReportOptions): Promise<void> {
  if (process.stdout.isTTY) throw new UserError('the report is a page of HTML; run it as: neap report > report.html');
  const { input, settings } = await readInput(options);
  const assessment = await assess(input, settings);
  print(pageOf(assessment, assessment.config.cluster ?? options.filename?.join(', ') ?? 'the cluster'));
}
