/** Which of Neap's nodes a configuration would have replaced, by the rules that the dispatcher applies. */
import type { V1Node } from '@kubernetes/client-node';
import { NO_USAGE } from '../../model/catalog/limits.ts';
import { profileIn, variantOfNode } from '../../model/catalog/node-variant.ts';
import { claimedMachine } from '../../model/clouds/claimed-machine.ts';
import type { Config } from '../../model/config/config.ts';
import { type Drift, settingsStamp } from '../../model/disruption/drift.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { someOf } from '../../model/text/wording.ts';
import { type Candidate, candidatesOf } from '../../planner/disruption/candidate.ts';
import type { ManagedNode } from '../../planner/disruption/input.ts';
import { replacementReasonsOf } from '../../planner/disruption/replacement-reasons.ts';
import { completedNode } from '../input/defaults.ts';
import type { Input } from '../input/input.ts';
import type { Adopted } from '../plan/adoption.ts';
import { disruptionInputOf } from '../plan/lasting-blockers.ts';
import { keysThatDrift } from './changed-keys.ts';
import { driftFromProfile } from '../../planner/disruption/node-drift.ts';

/** A configuration with its objects, and what else is known of it. */
export interface Version {
  config: Config;
  /** By machine id, for those whose image is not the one that `config` asks for. */
  images?: ReadonlyMap<string, Drift>;
  /** The profiles whose settings are not all known, and so cannot be compared with a node's. */
  redacted: ReadonlySet<string>;
}

export interface DueNode {
  candidate: Candidate;
  reason: 'drift' | 'expiry' | 'surplus';
  why: string;
}

/** Neap's own nodes, less those that are leaving already, each under the profile that it was bought for. */
export function ownNodesOf(input: Input, { nodes: priced }: Adopted): ManagedNode[] {
  const usages = new Map(priced.map(({ node, usage }) => [node.name, usage]));
  return input.all<V1Node>('Node').flatMap(({ name, object }) => {
    const record = nodeRecord(completedNode(object));
    const profile = record.labels[LABEL.profile];
    const isStaying = [undefined, 'registering', 'initializing', 'ready'].includes(record.phase);
    if (profile === undefined || !isStaying) return [];
    const node = { ...record, uid: name, phase: 'ready', hold: undefined, notice: undefined } as const;
    const machineId = claimedMachine(record)?.id ?? name;
    const bornMs = record.createdMs || input.nowMs;
    return { node, profile, machineId, bornMs, lastUsedMs: 0, usage: usages.get(name) ?? NO_USAGE };
  });
}

function driftUnder(
  { config, images, redacted }: Version,
  own: ManagedNode,
  { catalogs }: Snapshot,
): Drift | undefined {
  const { node, profile, machineId } = own;
  const labels = redacted.has(profile) ? { ...node.labels, [LABEL.settings]: '' } : node.labels;
  return driftFromProfile({ node: { ...node, labels }, profile }, config, catalogs, images?.get(machineId));
}

/** A node has only a hash of its settings, so the keys can be named if one of `formers` has the same hash. */
function keysFor({ node: { labels }, profile }: Candidate, config: Config, formers: readonly Config[]): string[] {
  const [now, ...before] = [config, ...formers].map((each) => profileIn(each, profile, variantOfNode(labels)));
  const madeWith = before.find((each) => each && settingsStamp(each) === labels[LABEL.settings]);
  return now && madeWith ? keysThatDrift(madeWith, now) : [];
}

/** Which nodes go is settled only when they do. These are the ones with the fewest pods. */
function surplusOf({ profiles }: Config, candidates: readonly Candidate[]): DueNode[] {
  return profiles.flatMap(({ name, replicas = Infinity }) =>
    candidates
      .filter(({ profile }) => profile === name)
      .sort((a, b) => b.pods.length - a.pods.length)
      .slice(replicas)
      .map((candidate) => ({
        candidate,
        reason: 'surplus',
        why: `profile ${name} has more nodes than its replicas, ${replicas}`,
      })),
  );
}

/** `cluster` has the nodes of `ownNodesOf`. */
export function dueNodesOf(
  cluster: Adopted,
  version: Version,
  nowMs: number,
  formers: readonly Config[] = [],
): DueNode[] {
  const { config } = version;
  const nodes = cluster.nodes.map((own) => ({ ...own, drift: driftUnder(version, own, cluster.snapshot) }));
  const candidates = candidatesOf(disruptionInputOf({ ...cluster, config, nodes }, nowMs));
  const due = candidates.flatMap((candidate): DueNode | [] => {
    for (const { reason, why, fromMs } of replacementReasonsOf(candidate, config, nowMs)) {
      if (fromMs > nowMs || (reason !== 'drift' && reason !== 'expiry')) continue;
      const keys =
        reason === 'drift' && candidate.drift?.kind === 'settings' ? keysFor(candidate, config, formers) : [];
      return { candidate, reason, why: keys.length > 0 ? `${why}: ${someOf(keys, 5)}` : why };
    }
    return [];
  });
  const chosen = new Set(due.map(({ candidate }) => candidate));
  return [
    ...due,
    ...surplusOf(
      config,
      candidates.filter((each) => !chosen.has(each)),
    ),
  ];
}
