/** The log of `neap run --observe`. A finding is logged once, and again only if it goes away and comes back. */
import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { formatHour, formatMonth, formatPrice, toDollars } from '../../model/catalog/money.ts';
import { totalPrice } from '../../model/collections/sums.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import type { CheckReport } from '../migrate/check-report.ts';
import type { Assessment } from '../plan/assessment.ts';
import { describeCause } from '../plan/causes.ts';
import { describeComparison, savingAfresh } from '../plan/comparison.ts';

type LogLine = { event: string; message: string } & Record<string, unknown>;

function purchases({ made: { nodes } }: Assessment): LogLine[] {
  if (nodes.length === 0) return [];
  const kinds = Map.groupBy(nodes, ({ instanceType, capacityType }) => `${instanceType} (${capacityType})`);
  const what = [...kinds].map(([kind, { length }]) => `${length} × ${kind}`).join(', ');
  const pods = nodes.flatMap(({ pods }) => pods);
  const whose =
    pods.length > 0 ? `${counted(pods.length, 'pod')}: ${someOf(pods)}` : 'the spare capacity that profiles keep';
  const message = `Would buy ${what} at ${formatPrice(totalPrice(nodes))}, for ${whose}`;
  return [{ event: 'WouldBuy', message, nodes: nodes.length, hourlyCost: toDollars(totalPrice(nodes)) }];
}

const removals = ({ savings }: Assessment): LogLine[] =>
  savings.moves.map(({ remove, buy, why, hourlySaving, effectiveHourlySaving }) => ({
    event: 'WouldRemove',
    message: `Would remove ${someOf(remove, 6)} and save ${formatHour(effectiveHourlySaving ?? hourlySaving)}: ${why}`,
    ...{ remove, buy, hourlySaving, effectiveHourlySaving },
  }));

const blockers = ({ savings }: Assessment): LogLine[] =>
  savings.causes
    .filter(({ hourlySaving }) => hourlySaving)
    .map((each) => ({ event: 'Blocked', message: `The cause ${describeCause(each)}`, ...each }));

const unschedulablePods = ({ report }: Assessment): LogLine[] =>
  [...Map.groupBy(report.unschedulable, ({ reason }) => reason)].map(([reason, pods]) => ({
    event: 'WouldNotBuy',
    message: `Would buy nothing for ${someOf(pods.map(({ pod }) => pod))}: ${reason}`,
  }));

const MIGRATION_EVENTS = { stranded: 'WouldStrand', blocked: 'WouldNotEvict', changed: 'WouldChange' } as const;

/** Pending pods have lines of their own. The zones differ from plan to plan, and would fill the log. */
const migration = ({ findings }: CheckReport): LogLine[] =>
  findings
    .filter(({ nodes, cause }) => nodes.length > 0 && cause !== 'zone')
    .map(({ outcome, subject, detail, remedy, ...fields }) => ({
      event: MIGRATION_EVENTS[outcome],
      message: `In a migration, ${subject} would be ${outcome}: ${detail}. ${remedy}`,
      subject,
      ...fields,
    }));

function costs({ comparison }: Assessment): LogLine[] {
  const [today, neap] = [toDollars(comparison.today.priceMicros), toDollars(comparison.neap.priceMicros)];
  const kept = [...Map.groupBy(comparison.refused, ({ reason }) => reason)].map(([reason, refused]) => {
    const [nodes, pods] = [[...new Set(refused.map(({ node }) => node))], refused.map(({ pod }) => pod)];
    const message = `Counting ${someOf(nodes)} at today's price, for ${pods.length > 1 ? 'pods' : 'pod'} ${someOf(pods)}: ${reason}`;
    return { event: 'CountedAsItIs', message, nodes, pods };
  });
  const blocked = comparison.kept.flatMap(({ node, pod, reason }) => {
    const message = `Counting ${node} at today's price, because ${reason}`;
    return pod === undefined ? { event: 'CountedAsItIs', message, nodes: [node], pods: [] } : [];
  });
  const difference = toDollars(Math.abs(savingAfresh(comparison)));
  const gap = difference === 0 ? '' : ` The difference is ${formatMonth(difference)}.`;
  return [...kept, ...blocked, { event: 'Cost', message: describeComparison(comparison) + gap, today, neap }];
}

export class ObserverLog {
  readonly #log: Logger;
  readonly #cost: Gauge<'bought_by'>;
  #logged = new Set<string>();

  constructor(log: Logger, metrics: Registry) {
    this.#log = log;
    this.#cost = new Gauge({
      name: 'neap_observed_dollars_per_hour',
      help: 'What the nodes for the running pods cost: as they are, and as Neap would buy them.',
      labelNames: ['bought_by'],
      registers: [metrics],
    });
  }

  write(assessment: Assessment, check: CheckReport): void {
    const notes = assessment.report.notes.map((message) => ({ event: 'Note', message }));
    const lines = [
      ...notes,
      ...[purchases, unschedulablePods, removals, blockers, costs].flatMap((of) => of(assessment)),
      ...migration(check),
    ];
    for (const { message, ...fields } of lines) if (!this.#logged.has(message)) this.#log.info(fields, message);
    this.#logged = new Set(lines.map(({ message }) => message));
    this.#cost.set({ bought_by: 'today' }, toDollars(assessment.comparison.today.priceMicros));
    this.#cost.set({ bought_by: 'neap' }, toDollars(assessment.comparison.neap.priceMicros));
  }
}
