import { type Config, policyOf } from '../../../model/config/config.ts';
import type { Policy } from '../../../model/config/disruption.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { pdbEvictionCheck } from '../../../model/kubernetes/pdb.ts';
import { pdbBlocker } from '../../../model/disruption/blockers.ts';
import { isOptional } from '../../../model/disruption/jobs.ts';
import { isUnstoppable, isVoluntary } from '../../../model/disruption/reasons.ts';
import { cachedReads, type Reads } from '../api/cached-reads.ts';
import type { KubeClient } from '../api/client.ts';
import { pdbsIn } from '../pods.ts';
import { reasonDrainWouldStick } from './pacing.ts';
import { SurgeChecks } from './surge-checks.ts';
import { checkRemoval, type RemovalBlocker, type RemovalTarget } from './removal-check.ts';

interface PdbTools {
  reads: Reads;
  policy: Policy;
  surgeChecks: SurgeChecks;
}

/** Why a PodDisruptionBudget would never let one of the pods go. */
async function lastingPdbBlocker(
  { reads, policy, surgeChecks }: PdbTools,
  pods: readonly PodRecord[],
): Promise<string | undefined> {
  for (const [namespace, inNamespace] of Map.groupBy(pods, (pod) => pod.namespace)) {
    const budgets = await pdbsIn(reads, namespace);
    const blockerOf = async (pod: PodRecord) => {
      const need = pdbEvictionCheck(pod, budgets) && (await surgeChecks.needOf(pod));
      return pdbBlocker(pod, budgets, policy, () => need?.byDefault === true);
    };
    const lasting = (await Promise.all(inNamespace.map(blockerOf))).find((blocker) => blocker && !blocker.passing);
    if (lasting) return lasting.detail;
  }
  return undefined;
}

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
  // Not `check` itself: its pods hold environment values, which must stay out of history.
  const allowed = { kind: 'allowed' } as const;
  const { node, leaving } = check;
  if (!node || target.forceAtMs !== undefined) return allowed;

  const { profile } = target.machine;
  const [policy, reads] = [policyOf(config, profile), cachedReads(kube)];
  const surgeChecks = new SurgeChecks(reads, node, policy);
  const pods = leaving.map(({ record }) => record);
  const voluntary = isVoluntary(target.cause);
  const ofPdb = voluntary ? await lastingPdbBlocker({ reads, policy, surgeChecks }, pods) : undefined;
  if (ofPdb !== undefined) return { kind: 'blocked', reason: ofPdb };
  if (node.deleting || isUnstoppable(target.cause)) return allowed;

  const drain = { sinceMs: Date.now(), saving: isOptional(target.cause) };
  const reason =
    (await surgeChecks.reasonNotToDrain(pods, { voluntary })) ??
    (await reasonDrainWouldStick({ kube, reads, config, profile, drain }, leaving));
  return reason ? { kind: 'blocked', reason } : allowed;
}
