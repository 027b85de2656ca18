/** What a plan does to the bill, if there are commitments. */
import { toDollars } from '../../model/catalog/money.ts';
import { summaryOf } from '../../model/commitments/summary.ts';
import type { Config } from '../../model/config/config.ts';
import type { PlannedNode, Snapshot } from '../../model/snapshot.ts';
import { formatTime } from '../../model/text/wording.ts';
import { billOf, machinesToBuy } from '../../planner/commitments/cluster-bill.ts';
import type { Report } from './report.ts';

/** `bought` has the replacements too. */
export function effectiveCostOf(
  snapshot: Snapshot,
  bought: readonly PlannedNode[],
  removed: readonly string[] = [],
): Pick<Report, 'effectiveHourlyCost' | 'commitments'> {
  const gone = new Set(removed);
  const before = billOf({ ...snapshot, nodes: snapshot.nodes.filter(({ name }) => !gone.has(name)) });
  if (!before) return {};
  const after = before.with(machinesToBuy(bought, snapshot.catalogs));
  return {
    effectiveHourlyCost: toDollars(after.effectiveMicros - before.effectiveMicros),
    commitments: summaryOf(after),
  };
}

/** On the commitments that cannot be used: those that have ended, and those that may name a type wrongly. */
export function commitmentNotes(snapshot: Snapshot, { commitments }: Config, nowMs: number): string[] {
  const ended = Object.values(commitments)
    .flat()
    .flatMap(({ name, end }) =>
      end !== undefined && Date.parse(end) <= nowMs
        ? `Commitment ${name} ended at ${formatTime(Date.parse(end))}, and does not count.`
        : [],
    );
  const useless = [...(billOf({ ...snapshot, nodes: [] })?.mostCovered() ?? [])].flatMap(([name, micros]) =>
    micros > 0 ? [] : `Commitment ${name} covers no on-demand offering in the catalog. Check its type, family or zone.`,
  );
  return [...ended, ...useless];
}
