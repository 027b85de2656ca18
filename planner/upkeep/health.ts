import type { Policy } from '../../model/config-disruption.ts';
import { formatShare, shareOf } from '../../model/config-values.ts';
import { policyOf } from '../../model/config.ts';
import { hasStarted, type NodeRecord } from '../../model/node.ts';
import type { Blocker } from '../../model/blockers.ts';
import type { Estate, OwnNode } from './estate.ts';

interface Ailment {
  what: string;
  sinceMs: number;
}

/** The oldest thing that is wrong with the node. */
export function ailmentOf({ conditions, notice }: NodeRecord, { repairConditions }: Policy): Ailment | undefined {
  const ailments = conditions
    .filter(({ type, status }) =>
      type === 'Ready' ? status !== 'True' : repairConditions.some((bad) => bad.type === type && bad.status === status),
    )
    .map(({ type, status, sinceMs }) => ({ what: `its condition ${type} is ${status}`, sinceMs }));
  if (notice?.kind === 'impaired') ailments.push({ what: notice.detail, sinceMs: notice.sinceMs });
  return ailments.sort((a, b) => a.sinceMs - b.sinceMs)[0];
}

/** When many nodes fail together, the fault is seldom theirs, and new ones would fail too. Answers by profile. */
export function repairBrake({ nodes, config }: Estate): (profile: string) => Blocker | undefined {
  const { repairBrake: most } = config.disruption;
  const brakeOn = (group: readonly OwnNode[], whose: string): Blocker | undefined => {
    const unhealthy = group.filter(({ node, profile }) => ailmentOf(node, policyOf(config, profile)));
    if (unhealthy.length <= shareOf(most, group.length)) return undefined;
    return {
      kind: 'brake',
      detail: `more than ${formatShare(most)} of the nodes of ${whose} are unhealthy at once`,
      remedy: 'Look for a common cause, such as the network or the API server, or raise disruption.repairBrake.',
    };
  };
  const started = nodes.filter(({ node }) => hasStarted(node) && node.phase !== 'terminating');
  const inCluster = brakeOn(started, 'the cluster');
  const byProfile = new Map(
    Map.groupBy(started, ({ profile }) => profile)
      .entries()
      .map(([profile, group]) => [profile, brakeOn(group, `profile ${profile}`)]),
  );
  return (profile) => inCluster ?? byProfile.get(profile);
}
