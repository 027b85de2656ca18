/** Converts a Karpenter NodePool's disruption and expiry settings to the `disruption` block of a profile. */
import { formatDuration, parseDuration } from '../../model/text/duration.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import type { Setting } from './setting.ts';

const DEFAULT_EXPIRY = '720h';
const REASONS = new Map(Object.entries({ Empty: 'empty', Underutilized: 'consolidation', Drifted: 'drift' }));

function carryExpiry(draft: Draft, spec: Setting, to: ConfigPath): void {
  const node = spec.at('template', 'spec');
  // v1beta1 had it under `disruption`.
  const expiry = [node, spec.at('disruption')].map((each) => each.at('expireAfter')).find(({ given }) => given);
  const grace = node.at('terminationGracePeriod');
  if (expiry?.text === 'Never') {
    expiry.settle();
    return grace.drop('Neap forces a drain only by the age of a node, in disruption.forceExpireAfter');
  }
  if (expiry) draft.carry(expiry, [...to, 'expireAfter']);
  else draft.set([...to, 'expireAfter'], DEFAULT_EXPIRY);
  const [age, wait] = [expiry?.text ?? DEFAULT_EXPIRY, grace.text].map(parseDuration);
  if (age === undefined || wait === undefined) return;
  draft.carry(grace, [...to, 'forceExpireAfter'], formatDuration(age + wait));
  draft.notes.add(
    'terminationGracePeriod became forceExpireAfter, which forces the drain of an expired node past its ' +
      'PodDisruptionBudgets. It forces no drain for drift, and none past karpenter.sh/do-not-disrupt.',
  );
}

function carryBudget(draft: Draft, budget: Setting, to: ConfigPath): void {
  const [nodes, schedule, duration] = [budget.at('nodes'), budget.at('schedule'), budget.at('duration')];
  const named = budget.at('reasons').items.map(({ text }) => REASONS.get(text) ?? text);
  const reasons = named.length > 0 ? named : [...REASONS.values()];
  if (!schedule.given) draft.carry(budget, [...to, 'budgets', NEXT], { nodes: nodes.value ?? '10%', reasons });
  else if (/^0%?$/.test(nodes.text)) {
    const window = { kind: 'freeze', schedule: schedule.value, duration: duration.value, reasons };
    draft.carry(budget, [...to, 'windows', NEXT], window);
  } else budget.drop('on a schedule, Neap can only allow or forbid removals; see disruption.windows');
}

export function carryDisruption(draft: Draft, spec: Setting, profile: ConfigPath): void {
  const to = [...profile, 'disruption'];
  const [policy, after] = [spec.at('disruption', 'consolidationPolicy'), spec.at('disruption', 'consolidateAfter')];
  draft.carry(policy, [...to, 'consolidation'], policy.text.endsWith('Underutilized') ? 'Balanced' : policy.value);
  if (after.text === 'Never')
    draft.carry(after, [...to, 'budgets', NEXT], { nodes: 0, reasons: ['empty', 'consolidation'] });
  else for (const key of ['emptyFor', 'consolidateAfter']) draft.carry(after, [...to, key]);
  for (const budget of spec.at('disruption', 'budgets').items) carryBudget(draft, budget, to);
  carryExpiry(draft, spec, to);
}
