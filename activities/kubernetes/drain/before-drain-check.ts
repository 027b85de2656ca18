import { type Config, policyOf } from '../../../model/config/config.ts';
import { pdbEvictionCheck } from '../../../model/kubernetes/pdb.ts';
import { pdbBlocker } from '../../../model/disruption/blockers.ts';
import { isOptional } from '../../../model/disruption/jobs.ts';
import { isUnstoppable, isVoluntary } from '../../../model/disruption/reasons.ts';
import { cachedReads } from '../api/cached-reads.ts';
import type { KubeClient } from '../api/client.ts';
import { pdbsIn } from '../pods.ts';
import { reasonDrainWouldStick } from './pacing.ts';
import { SurgeChecks } from './surge-checks.ts';
import { checkRemoval, type RemovalBlocker, type RemovalTarget } from './removal-check.ts';

/**
 * `checkRemoval`, plus three checks: that the surge pods that are needed can start, that no workload is stuck after an
 * earlier eviction and, for a voluntary drain, that no PodDisruptionBudget would block it for ever.
 */
export async function checkBeforeDrain(
  kube: KubeClient,
  config: Config,
  target: RemovalTarget,
): Promise<{ kind: 'allowed' } | RemovalBlocker> {
  const check = await checkRemoval(kube, config, target);
  if (check.kind !== 'allowed') return check;
  const { profile } = target.machine;
  const policy = policyOf(config, profile);
  const reads = cachedReads(kube);
  const surgeChecks = check.node && new SurgeChecks(reads, check.node, policy);
  if (isVoluntary(target.cause) && target.forceAtMs === undefined) {
    for (const [namespace, pods] of Map.groupBy(check.leaving, ({ record }) => record.namespace)) {
      const budgets = await pdbsIn(reads, namespace);
      const blockers = await Promise.all(
        pods.map(async ({ record }) => {
          const need = pdbEvictionCheck(record, budgets) && (await surgeChecks?.needOf(record));
          return pdbBlocker(record, budgets, policy, () => need?.byDefault === true);
        }),
      );
      const lasting = blockers.find((blocker) => blocker && !blocker.passing);
      if (lasting) return { kind: 'blocked', reason: lasting.detail };
    }
  }
  if (check.node && !check.node.deleting && !isUnstoppable(target.cause) && target.forceAtMs === undefined) {
    const pods = check.leaving.map(({ record }) => record);
    const drain = { sinceMs: Date.now(), saving: isOptional(target.cause) };
    const reason =
      (await surgeChecks?.reasonNotToDrain(pods, { voluntary: isVoluntary(target.cause) })) ??
      (await reasonDrainWouldStick({ kube, reads, config, profile, drain }, check.leaving));
    if (reason) return { kind: 'blocked', reason };
  }
  // Pods hold environment values, which must stay out of history.
  return { kind: 'allowed' };
}
