/** Compares what Neap has counted with the simulator's own ledger. */
import { readSpending } from '../../activities/kubernetes/spending.ts';
import { waitFor } from '../../lab/wait.ts';
import { dayOf } from '../../model/spending/days.ts';
import { daysOf, encode, monthOf, monthsIn, readCheckpoint, readMonth, VERSION } from '../../model/spending/format.ts';
import { sumAmounts, totalsOf } from '../../model/spending/series.ts';
import { DAY_MS } from '../../model/text/duration.ts';

/** The sum of all stored days, in dollars, with plain objects in place of maps. */
export function storedTotals(data) {
  const days = monthsIn(data).flatMap((month) => [...daysOf(month, readMonth(data, month)).values()]);
  const totals = Object.entries(totalsOf(sumAmounts(days)));
  return {
    throughMs: readCheckpoint(data)?.throughMs ?? 0,
    ...Object.fromEntries(
      totals.map(([key, value]) => [key, value instanceof Map ? Object.fromEntries(value) : value]),
    ),
  };
}

/** Waits until the stored totals reach `atMs`. */
export const spendingThrough = (kube, namespace, atMs) =>
  waitFor(
    'the spending to be recorded',
    async () => {
      const totals = storedTotals((await readSpending(kube, namespace)).data);
      return totals.throughMs >= atMs && totals;
    },
    { timeoutMs: 120_000 },
  );

/** What the simulator's machines have cost until `untilMs`. */
export const ledgerDollars = (instances, untilMs) =>
  instances.reduce((sum, { priceMicros, launchedAtMs, endedAtMs = Infinity }) => {
    const hours = Math.max(0, Math.min(endedAtMs, untilMs) - launchedAtMs) / 3_600_000;
    return sum + (priceMicros / 1e6) * hours;
  }, 0);

const NAMESPACES = ['shop', 'search', 'batch', 'payments', 'ml', 'monitoring', 'ci', 'mail', 'docs', 'kube-system'];

/** The data of a ConfigMap with 400 made-up days, which cost less at weekends. `names` are of profiles and namespaces. */
export function spendingHistory(nowMs, names?) {
  const [general, batch, gpu] = names ?? ['general', 'batch', 'gpu'];
  const namespaces = names ?? NAMESPACES;
  const weights = namespaces.map((_, index) => 1 / (index + 1));
  const whole = weights.reduce((sum, weight) => sum + weight);
  const months = {};
  for (let ago = 0; ago < 400; ago++) {
    const day = new Date(dayOf(nowMs) - ago * DAY_MS);
    const size = (day.getUTCDay() % 6 === 0 ? 0.6 : 1) * (1 - ago / 800) * (1 + Math.sin(ago * 1.7) / 12);
    const [onDemand, spot, gpus] = [210 * size, 95 * size, ago % 9 < 3 ? 80 : 20];
    const spent = onDemand + spot + gpus;
    const amounts = [
      [`profile/on-demand/${general}`, onDemand],
      [`profile/spot/${batch}`, spot],
      [`profile/on-demand/${gpu}`, gpus],
      ...namespaces.map((name, index) => [`namespace/${name}`, (0.82 * spent * weights[index]) / whole]),
      ['idle', 0.18 * spent],
      ['saved/spot', 1.4 * spot],
      ['saved/consolidation', 30 / size],
      ['saved/commitments', 45],
    ];
    const rows = (months[monthOf(day.getTime())] ??= new Map());
    for (const [series, dollars] of amounts)
      rows.set(series, (rows.get(series) ?? Array(31).fill(0)).with(day.getUTCDate() - 1, dollars));
  }
  return { version: VERSION, ...Object.fromEntries(Object.entries(months).map(([key, rows]) => [key, encode(rows)])) };
}
