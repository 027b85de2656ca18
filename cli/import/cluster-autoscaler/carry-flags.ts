/** What Cluster Autoscaler's flags and the priorities of its expander become. */
import { type ConfigPath, type Draft, NEXT } from '../draft.ts';
import { type Flags, isOff } from './flags.ts';
import type { NodeGroup } from './node-groups.ts';
import { prioritiesOf } from './priorities.ts';
import type { Setting } from '../setting.ts';

const RENAMED = {
  'scale-down-unneeded-time': ['disruption.emptyFor', 'disruption.consolidateAfter'],
  'scale-down-unready-time': ['disruption.repairAfter'],
  'max-node-provision-time': ['launch.registrationTimeout'],
  'expendable-pods-priority-cutoff': ['pods.minPriority'],
  'initial-node-group-backoff-duration': ['backoff.capacity'],
};

/** They are about its own process, or ask for what Neap does anyway. */
const NO_MATTER =
  `v stderrthreshold logtostderr alsologtostderr logging-format namespace address kubeconfig cloud-config
  cloud-provider cluster-name leader-elect write-status-configmap status-config-map-name aws-use-static-instance-list
  balance-similar-node-groups balancing-ignore-label balancing-label cordon-node-before-terminating scale-up-from-zero
  ignore-daemonsets-utilization enable-provisioning-requests node-group-auto-discovery enforce-node-group-min-size
  status-taint`.split(/\s+/);

const NOT_CARRIED = {
  'Neap plans as pods come; see batch': 'scan-interval new-pod-scale-up-delay',
  'Neap goes by how long the load has been steady; see disruption.consolidateAfter and drain.retryAfter':
    'scale-down-delay-after-add scale-down-delay-after-delete scale-down-delay-after-failure',
  'see disruption.budgets': 'max-drain-parallelism max-scale-down-parallelism max-empty-bulk-delete',
  'Neap gives each pod its whole grace period': 'max-graceful-termination-sec',
  'see disruption.repairBrake': 'max-total-unready-percentage ok-total-unready-count',
  'limits.gpus is one limit for all models': 'gpu-total',
};

function carryLimits(draft: Draft, flags: Flags): void {
  const units = { 'max-nodes-total': ['nodes', ''], 'cores-total': ['cpu', ''], 'memory-total': ['memory', 'Gi'] };
  for (const [name, [key, unit]] of Object.entries(units)) {
    const flag = flags.one(name);
    const [most, least = '0'] = flag.text.split(':').reverse();
    if (most === '0') flag.settle();
    else draft.carry(flag, ['limits', key!], unit ? `${most}${unit}` : Number(most));
    if (least !== '0') flag.drop("the maximum is carried, and not the minimum; see a profile's minNodes");
    if (flag.given) draft.notes.add("Neap's limits count only its own machines, and not the whole cluster.");
  }
}

function carryScaleDown(draft: Draft, flags: Flags, profiles: readonly ConfigPath[]): void {
  const threshold = flags.one('scale-down-utilization-threshold');
  draft.carry(threshold, ['disruption', 'consolidation'], 'WhenUnderutilized');
  draft.carry(threshold, ['disruption', 'utilizationPercent'], Math.round(Number(threshold.text) * 1000) / 10);
  const [unready, local] = [flags.one('scale-down-unready-enabled'), flags.one('skip-nodes-with-local-storage')];
  draft.carry(unready, ['disruption', 'repair'], !isOff(unready));
  draft.carry(local, ['disruption', 'evictLocalStorage'], isOff(local));
  const [enabled, system] = [flags.one('scale-down-enabled'), flags.one('skip-nodes-with-system-pods')];
  enabled.settle();
  for (const path of isOff(enabled) ? profiles : [])
    draft.carry(enabled, [...path, 'disruption', 'budgets', NEXT], { nodes: 0, reasons: ['empty', 'consolidation'] });
  if (isOff(system)) system.settle();
  else system.drop('Neap evicts the pods of kube-system like any others; see drain.essentialPods');
}

/** The cloud names a scaling group after its node group, as `eks-web-1a2b` for `web`. The longest name is the best guess. */
const groupNamedIn = (scalingGroup: string, groups: readonly NodeGroup[]) =>
  groups
    .filter(({ group }) => `-${scalingGroup.split('/').at(-1)}-`.includes(`-${group}-`))
    .sort((a, b) => b.group.length - a.group.length)[0];

function carrySizes(draft: Draft, flags: Flags, groups: readonly NodeGroup[]): void {
  // The name may be a URL, which has a colon of its own.
  const nameIn = ({ text }: Setting) => text.split(':').slice(2).join(':');
  const byGroup = Map.groupBy(flags.each('nodes'), (flag) => groupNamedIn(nameIn(flag), groups));
  for (const [group, sizes] of byGroup) {
    const [least, most] = [0, 1].map((at) => sizes.reduce((sum, { text }) => sum + Number(text.split(':')[at]), 0));
    for (const flag of sizes)
      if (!group) flag.drop('no Node of the input is known to be of that group; write a profile for it');
      else {
        draft.carry(flag, [...group.path, 'limits', 'nodes'], most);
        if (least) draft.carry(flag, [...group.path, 'minNodes'], least);
      }
  }
}

/** Those that mean the same on every cloud. */
export function carryCommonFlags(draft: Draft, flags: Flags, profiles: readonly ConfigPath[]): void {
  for (const name of NO_MATTER) flags.all.at(`--${name}`).settle();
  for (const [name, keys] of Object.entries(RENAMED))
    for (const key of keys) draft.carry(flags.one(name), key.split('.'));
  for (const [reason, names] of Object.entries(NOT_CARRIED))
    for (const name of names.split(' ')) flags.all.at(`--${name}`).drop(reason);
  carryLimits(draft, flags);
  carryScaleDown(draft, flags, profiles);
}

export function carryFlags(draft: Draft, flags: Flags, groups: readonly NodeGroup[], configMap?: Setting): void {
  carryCommonFlags(
    draft,
    flags,
    groups.map(({ path }) => path),
  );
  carrySizes(draft, flags, groups);
  const priorities = prioritiesOf(
    draft,
    flags,
    configMap,
    groups.map(({ group }) => group),
  );
  for (const { group, path } of groups)
    if (priorities?.byGroup.has(group))
      draft.carry(priorities.written, [...path, 'weight'], priorities.byGroup.get(group));
}
