/** What the reader of a plan should know about the files that it was made from. */
import { someOf } from '../../model/text/wording.ts';
import type { Controller } from './controller-schemas.ts';
import { referencedBy } from './controllers.ts';
import { strayNote } from './documents.ts';
import type { Input } from './input.ts';
import { misplacedAnnotations, workloadsWithoutPods } from './workloads.ts';

const idOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace}/${name}`;

export function notesOnInput(input: Input): string[] {
  const notes = misplacedAnnotations(input);
  const note = (names: readonly string[], sentence: (names: readonly string[]) => string) =>
    names.length > 0 && notes.push(sentence(names));
  if (input.isEmpty) notes.push('The input holds no objects at all.');

  const workloads = input.all('CronJob').length > 0 ? workloadsWithoutPods(input) : [];
  note(
    workloads.filter(({ writtenAs }) => writtenAs === 'CronJob').map(idOf),
    (ids) => `Each CronJob is priced as if one run of it went on all the time: ${someOf(ids)}.`,
  );
  const rollouts = input.all<Controller<'Rollout'>>('Rollout');
  note(
    rollouts.filter((each) => !each.object.spec.template && !referencedBy(each, input)).map(idOf),
    (ids) => `No pods were made for Rollouts whose workloadRef is not in the input: ${someOf(ids)}.`,
  );
  note(input.strayFiles, strayNote);
  note(
    [...input.skipped].sort(([, a], [, b]) => b - a).map(([kind, count]) => `${kind} (${count})`),
    (kinds) => `Kinds that were skipped: ${kinds.join(', ')}.`,
  );
  return notes;
}
