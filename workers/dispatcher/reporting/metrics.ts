import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { NOTICE_KINDS } from '../../../model/clouds/notice.ts';
import { SHORTFALL_CAUSES } from '../../../model/clouds/provider.ts';
import { CAUSES, REASONS } from '../../../model/disruption/reasons.ts';

/** The values that each label is known to take. */
type LabelValues = Record<string, () => readonly string[]>;

const combinations = (labels: LabelValues) =>
  Object.entries(labels).reduce<Record<string, string>[]>(
    (all, [name, values]) => all.flatMap((others) => values().map((value) => ({ ...others, [name]: value }))),
    [{}],
  );

/**
 * Counters and histograms report zero for every known label value from the first scrape on. Prometheus sees no
 * increase in a series that begins at one, so it would miss each first event.
 */
export function createMetrics(registry: Registry, profile: () => readonly string[] = () => []) {
  const registers = [registry];
  const gauge = (name: string, help: string, labelNames: string[] = []) =>
    new Gauge({ name, help, labelNames, registers });
  const counter = (name: string, help: string, labels: LabelValues) =>
    new Counter({
      name,
      help,
      labelNames: Object.keys(labels),
      registers,
      collect() {
        for (const each of combinations(labels)) this.inc(each, 0);
      },
    });
  const histogram = (name: string, help: string, labels: LabelValues, buckets: number[]) => {
    const metric = new Histogram({ name, help, labelNames: Object.keys(labels), buckets, registers, collect: begin });
    const begun = new Set<string>();
    // Zeroing a series a second time would wipe it, so each is begun before its first observation too.
    function begin() {
      for (const each of combinations(labels)) {
        const key = JSON.stringify(each);
        if (!begun.has(key)) metric.zero(each);
        begun.add(key);
      }
    }
    return {
      observe(values: Record<string, string>, seconds: number) {
        begin();
        metric.observe(values, seconds);
      },
    };
  };

  /** Only a leader reports these, so that a sum over the replicas is right. */
  const gauges = {
    leader: gauge('neap_leader', '1 while this dispatcher leads and is able to scale.'),
    paused: gauge('neap_paused', '1 while the fleet is paused.'),
    evictionsPaused: gauge('neap_evictions_paused', '1 while evictions are paused.'),
    pendingPods: gauge('neap_pending_pods', 'Unschedulable pods that Neap acts on.'),
    unplaceablePods: gauge('neap_unplaceable_pods', 'Pending pods for which no node can be bought now.', ['cause']),
    machines: gauge('neap_machines', 'Machines that exist or are being launched.', ['profile']),
    dollarsPerHour: gauge('neap_dollars_per_hour', 'Price of those machines.', ['profile']),
    clusterDollarsPerHour: gauge(
      'neap_cluster_dollars_per_hour',
      'With commitments: the list and the effective cost of all nodes of the cluster.',
      ['cost'],
    ),
    commitmentDollarsPerHour: gauge(
      'neap_commitment_dollars_per_hour',
      "The used and the unused part of the cluster's share of each commitment.",
      ['commitment', 'state'],
    ),
    stayingNodes: gauge('neap_staying_nodes', 'Ready nodes that the last search kept, by their first blocker.', [
      'blocker',
    ]),
    blockedNodes: gauge('neap_blocked_nodes', 'Drifted or expired nodes that are not being replaced.', [
      'reason',
      'blocker',
    ]),
    backoffs: gauge('neap_backoffs', 'Back-offs in force.'),
    probing: gauge('neap_probe_mode', '1 while a profile buys one machine at a time, since they fail to join.', [
      'profile',
    ]),
    profileDisabled: gauge('neap_profile_disabled', '1 while a profile is disabled, and buys nothing.', ['profile']),
    catalogFailing: gauge('neap_catalog_failing', '1 while a source of types or prices cannot be read.', ['source']),
    limitUse: gauge('neap_limit_used_ratio', 'The share of each limit that is used.', ['limit', 'profile']),
    limitReached: gauge('neap_limit_reached', '1 while a limit is used up, or keeps a pod from getting a node.', [
      'limit',
      'profile',
    ]),
    noticesFailing: gauge('neap_notices_failing', "1 while the cloud's notices cannot be read or passed on.", ['work']),
  };
  return {
    ...gauges,
    scalingStopped: gauge('neap_scaling_stopped', '1 while this dispatcher holds the Lease and cannot scale.'),
    zoneCordoned: gauge('neap_zone_cordoned', '1 while a zone is out of use.', ['zone', 'by']),
    machinesBought: counter('neap_machines_bought_total', 'Machines that launches made.', { profile }),
    shortfalls: counter('neap_launch_shortfalls_total', 'Launches that made fewer machines than they asked for.', {
      cause: () => SHORTFALL_CAUSES,
    }),
    joinFailures: counter('neap_join_failures_total', 'Machines that never became a usable node.', { profile }),
    expanderFailures: counter('neap_expander_failures_total', 'Questions to which the expander gave no choice.', {
      cause: () => ['no-answer', 'no-choice'],
    }),
    notices: counter('neap_notices_total', "The cloud's notices that were put on Nodes.", { kind: () => NOTICE_KINDS }),
    launchSeconds: histogram(
      'neap_launch_seconds',
      'Time from the decision to buy a machine until its node is usable.',
      { profile },
      [15, 30, 45, 60, 90, 120, 180, 300, 600, 900],
    ),
    drainSeconds: histogram(
      'neap_drain_seconds',
      "Time from a node's taint until it is terminated or the drain is rolled back.",
      { reason: () => CAUSES, outcome: () => ['removed', 'emptied', 'kept'] },
      [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600],
    ),
    planSeconds: new Histogram({
      name: 'neap_plan_seconds',
      help: "Time to make a plan, with the hand-over to the planner's thread.",
      registers,
    }),
    searchSeconds: new Histogram({
      name: 'neap_search_seconds',
      help: 'Time to search for nodes to remove.',
      buckets: [0.01, 0.1, 0.5, 1, 2.5, 5, 10, 15, 30, 60],
      registers,
    }),
    removals: counter('neap_removals_total', 'Nodes that Neap set out to remove.', {
      reason: () => REASONS,
      outcome: () => ['removed', 'rebalanced', 'emptied', 'kept'],
    }),
    evictions: counter('neap_evictions_total', 'Pods that left a node while it was drained.', { reason: () => CAUSES }),
    scaleInWrites: counter('neap_scale_in_writes_total', 'Writes of deletion costs and deletion candidate taints.', {
      kind: () => ['pod', 'node'],
      outcome: () => ['written', 'removed', 'failed'],
    }),
    standDown: () => Object.values(gauges).forEach((each) => each.reset()),
  };
}

export type Metrics = ReturnType<typeof createMetrics>;
