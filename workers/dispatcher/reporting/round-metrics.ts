/** The gauges that the leader sets anew in every round. */
import type { Scoped, Usage } from '../../../model/catalog/limits.ts';
import { toDollars } from '../../../model/catalog/money.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import type { Status } from '../../../model/stored/status.ts';
import { billOf } from '../../../planner/commitments/cluster-bill.ts';
import type { TermContext } from '../context.ts';
import type { Metrics } from './metrics.ts';

interface RoundFigures {
  cache: Pick<TermContext['cache'], 'evictionPause' | 'paused' | 'pending'>;
  catalogs: readonly ProfileCatalog[];
  used: Scoped<Usage>;
  /** Undefined without commitments. */
  bill: ReturnType<typeof billOf> | undefined;
  limits: Status['limits'];
  backoffs: number;
}

export function setRoundMetrics(
  metrics: Metrics,
  { cache, catalogs, used, bill, limits, backoffs }: RoundFigures,
): void {
  metrics.paused.set(Number(cache.paused));
  metrics.evictionsPaused.set(Number(cache.evictionPause !== undefined));
  metrics.pendingPods.set(cache.pending.size);
  metrics.backoffs.set(backoffs);
  const { machines, dollarsPerHour, limitUse, limitReached, profileDisabled } = metrics;
  for (const gauge of [machines, dollarsPerHour, limitUse, limitReached, profileDisabled]) gauge.reset();
  for (const [profile, { nodes, priceMicros }] of Object.entries(used.profiles)) {
    machines.set({ profile }, nodes);
    dollarsPerHour.set({ profile }, toDollars(priceMicros));
  }
  for (const { limit, profile = '', share, reached } of limits) {
    limitUse.set({ limit, profile }, share);
    limitReached.set({ limit, profile }, Number(reached));
  }
  for (const { profile, disabled } of catalogs)
    profileDisabled.set({ profile: profile.name }, Number(disabled !== undefined));
  setBillMetrics(metrics, bill);
}

function setBillMetrics(
  { clusterDollarsPerHour, commitmentDollarsPerHour }: Metrics,
  bill: RoundFigures['bill'],
): void {
  clusterDollarsPerHour.reset();
  commitmentDollarsPerHour.reset();
  if (!bill) return;
  clusterDollarsPerHour.set({ cost: 'list' }, toDollars(bill.listMicros));
  clusterDollarsPerHour.set({ cost: 'effective' }, toDollars(bill.effectiveMicros));
  for (const { name: commitment, feeMicros, unusedMicros } of bill.uses) {
    commitmentDollarsPerHour.set({ commitment, state: 'used' }, toDollars(feeMicros - unusedMicros));
    commitmentDollarsPerHour.set({ commitment, state: 'unused' }, toDollars(unusedMicros));
  }
}
