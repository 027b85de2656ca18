/** The nodes that Neap would never empty, however long it waited and whatever it bought. */
import { type Blocker, dataBlocker } from '../../model/disruption/blockers.ts';
import { candidatesOf } from '../../planner/disruption/candidate.ts';
import type { DisruptionInput } from '../../planner/disruption/input.ts';
import type { Adopted } from './adoption.ts';

/** For a cluster in which no disruption is under way. */
export const disruptionInputOf = ({ snapshot, nodes, budgets, config }: Adopted, nowMs: number): DisruptionInput => ({
  ...{ snapshot, nodes, budgets, config, nowMs },
  ...{ leavingGroups: [], disruptions: [], evictions: [] },
});

/** By node. Jobs and gangs are not among them, since they end. */
export function lastingBlockers(adopted: Adopted, nowMs: number): Map<string, Blocker> {
  return new Map(
    candidatesOf(disruptionInputOf(adopted, nowMs)).flatMap(({ name, blockers, pods, policy }) => {
      const all = [...blockers, ...pods.flatMap((pod) => dataBlocker(pod, policy) ?? [])];
      const lasting = all.find(({ passing }) => !passing);
      return lasting ? [[name, lasting] as const] : [];
    }),
  );
}
