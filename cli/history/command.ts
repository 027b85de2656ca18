/** `neap history`: what Neap has done, and why. */
import type { Millis } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import type { ClusterOptions } from '../cluster.ts';
import { print, printJson } from '../output.ts';
import { type TemporalOptions, withTemporal } from '../temporal.ts';
import { readHistory } from './read.ts';
import { parseSubject } from './subject.ts';

const DEFAULT_SINCE_MS = 12 * 3_600_000;
const READ_TIMEOUT_MS = 60_000;

export interface HistoryOptions extends ClusterOptions, TemporalOptions {
  since?: Millis;
  neapNamespace?: string;
  temporalUi?: string;
  output: 'table' | 'json';
}

export async function historyCommand(written: string | undefined, options: HistoryOptions): Promise<void> {
  const subject = written === undefined ? undefined : parseSubject(written);
  const since = options.since ?? (subject ? undefined : DEFAULT_SINCE_MS);
  const sinceMs = since && Date.now() - since;
  await withTemporal(options, async (temporal) => {
    const reading = temporal
      .withDeadline(Date.now() + READ_TIMEOUT_MS, () => readHistory(temporal, sinceMs ?? 0, subject))
      .catch((error: unknown) => {
        throw new UserError(`cannot read the history from Temporal: ${messageOf(error)}`);
      });
    // These modules take as long to load as Temporal takes to answer, so the two overlap.
    const [history, status, { answerOf, answerText }] = await Promise.all([
      reading,
      import('./published.ts').then(({ publishedStatus }) => publishedStatus(options, reading)),
      import('./answer.ts'),
    ]);
    const ui = options.temporalUi ?? status?.temporal.ui;
    const about = { ...status, temporal: { namespace: options.temporalNamespace, ui } };
    const answer = answerOf(history, about, sinceMs);
    if (options.output === 'json') printJson(answer);
    else print(answerText(answer));
  });
}
