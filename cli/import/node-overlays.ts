/** Karpenter's NodeOverlays: their prices as `prices.overrides`, and their capacity as the `resources` of profiles. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Expression, holds } from '../../model/kubernetes/selector.ts';
import { type Draft, NEXT } from './draft.ts';
import type { Target } from './profile.ts';
import { listed, type Requirement, requirementsIn, written } from './requirements.ts';
import type { Setting } from './setting.ts';

/** The one that takes precedence comes first. */
function byPrecedence(a: Setting, b: Setting): number {
  const weightOf = (overlay: Setting) => Number(overlay.at('spec', 'weight').text);
  return weightOf(b) - weightOf(a) || (a.name < b.name ? 1 : -1);
}

/** How many of the profile's nodes meet the requirement. */
function reach(requirement: Requirement, { requirements }: Target): 'all' | 'some' | 'none' {
  const { key, operator, values } = requirement;
  const same = (own: Expression) => own.key === key && own.operator === operator && own.values.join() === values.join();
  if (requirements.some(same)) return 'all';
  const own = key === LABEL.os ? ['linux'] : listed(requirements, key);
  if (!own && requirement.about === 'machine') return 'some';
  const met = own?.map((value) => holds(requirement, { [key]: value })) ?? [holds(requirement, {})];
  return met.every(Boolean) ? 'all' : met.some(Boolean) ? 'some' : 'none';
}

function carryPrice(draft: Draft, spec: Setting, requirements: readonly Requirement[]): void {
  const [price, adjustment] = [spec.at('price'), spec.at('priceAdjustment')];
  const carry = (from: Setting, override: object) => {
    draft.carry(from, ['prices', 'overrides', NEXT], { requirements: requirements.map(written), ...override });
    draft.notes.add(
      'The prices of NodeOverlays also count in limits.dollarsPerHour and in every cost that Neap shows.',
    );
  };
  if (price.given) carry(price, { price: price.value });
  const [, percent] = /^-([\d.]+)%$/.exec(adjustment.text) ?? [];
  if (percent) carry(adjustment, { discountPercent: Number(percent) });
  else adjustment.drop('Neap takes a percentage off a price, or sets the price; see prices.overrides');
}

function carryCapacity(draft: Draft, spec: Setting, requirements: readonly Requirement[], targets: readonly Target[]) {
  const capacity = spec.at('capacity');
  capacity.settle();
  for (const target of targets) {
    const reached = requirements.map((each) => reach(each, target));
    if (reached.includes('none')) continue;
    if (!reached.includes('some')) draft.carryEach(capacity, [...target.path, 'resources']);
    else
      capacity.drop(
        `it may be for only some of the types of ${target.name}, and a profile's resources are on all of its nodes; ` +
          'make a profile for those types',
      );
  }
}

export function carryOverlays(draft: Draft, overlays: readonly Setting[], targets: readonly Target[]): void {
  const usable = overlays.toSorted(byPrecedence).flatMap((overlay) => {
    const spec = overlay.at('spec');
    const requirements = requirementsIn(spec.at('requirements'), draft.cloud);
    const unknown = requirements.find(({ about, key }) => about === 'unknown' && key !== LABEL.karpenterNodePool);
    const refused = overlay
      .at('status', 'conditions')
      .items.some((each) => each.at('type').text === 'Ready' && each.at('status').text === 'False');
    if (unknown) overlay.drop(`Neap's nodes have no label ${unknown.key}`);
    if (refused) overlay.drop('it is not Ready, so Karpenter does not apply it either');
    for (const key of ['requirements', 'weight']) spec.at(key).settle();
    return unknown || refused ? [] : { spec, requirements };
  });
  // Of prices the first that applies counts, and of resources the last that is written.
  for (const { spec, requirements } of usable) carryPrice(draft, spec, requirements);
  for (const { spec, requirements } of usable.toReversed()) carryCapacity(draft, spec, requirements, targets);
}
