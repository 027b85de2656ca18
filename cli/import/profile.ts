/** What every imported profile gets, whichever autoscaler it comes from. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Expression } from '../../model/kubernetes/selector.ts';
import { type ConfigPath, type Draft, NEXT } from './draft.ts';
import type { Setting } from './setting.ts';

/** A profile that is being written. */
export interface Target {
  name: string;
  path: ConfigPath;
  requirements: readonly Expression[];
}

/** The API server adds the time to some taints. */
export function carryTaint(draft: Draft, taint: Setting, to: ConfigPath): void {
  const [key, value, effect] = ['key', 'value', 'effect'].map((field) => taint.at(field).text);
  draft.carry(taint, [...to, NEXT], { key, ...(value && { value }), effect });
}

/** Neap leaves out arm64, spot and some classes of type unless a profile asks for them. Karpenter leaves out none. */
export function allowWhatIsNotExcluded(draft: Draft, { path, requirements }: Target): void {
  const add = (key: string, operator: string, values: string[]) =>
    requirements.some((each) => each.key === key) ||
    draft.set([...path, 'requirements', NEXT], { key, operator, values });
  add(LABEL.capacityType, 'In', ['on-demand', 'spot']);
  if (
    requirements.some(({ key, operator }) => operator === 'In' && (key === LABEL.instanceType || key === LABEL.family))
  )
    return;
  add(LABEL.arch, 'In', ['amd64', 'arm64']);
  add(LABEL.instanceClass, 'NotIn', ['confidential']);
  draft.notes.add(
    `The requirement on ${LABEL.instanceClass} allows burstable, metal and obsolete types, as Karpenter does. ` +
      'Remove it to have Neap leave those out.',
  );
}
