import { parseSelector } from '../../model/migration/selector-text.ts';
import type { NodeChoice } from '../../model/stored/migration.ts';
import { UserError } from '../../model/text/errors.ts';

/** The names are kept in the state ConfigMap, which is limited to 1 MiB. */
const MAX_NAMES = 1000;

export interface ChoiceOptions {
  selector?: string;
  withoutDaemonset?: string[];
}

export function choiceOf(written: readonly string[], { selector, withoutDaemonset }: ChoiceOptions): NodeChoice {
  const names = [...new Set(written.map((name) => name.replace(/^nodes?\//, '')))];
  if (names.length > 0 && selector !== undefined)
    throw new UserError('give the names of nodes or a selector, not both');
  if (names.length > MAX_NAMES) throw new UserError(`give at most ${MAX_NAMES} names, or use a selector`);
  const malformed = withoutDaemonset?.find((id) => !/^[^/]+\/[^/]+$/.test(id));
  if (malformed !== undefined) throw new UserError(`--without-daemonset takes NAMESPACE/NAME, not "${malformed}"`);
  return {
    names: names.length > 0 ? names : undefined,
    selector: selector === undefined ? undefined : parseSelector(selector),
    withoutDaemonSets: withoutDaemonset,
  };
}
