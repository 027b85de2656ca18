/** What GKE lets a node pool be given. */
import type { Labels } from '../../catalog/offering.ts';

/** https://cloud.google.com/kubernetes-engine/docs/how-to/update-existing-nodepools, under "Label syntax". */
export const MAX_LABEL_CHARACTERS = 1024;

/** As `key=value,` each. GKE states its limit for the value of gcloud's `--node-labels`, which has separators. */
export const labelCharacters = (labels: Labels): number =>
  Object.entries(labels).reduce((sum, [key, value]) => sum + key.length + value.length + 2, 0);

/** GKE or the kubelet sets these, and a pool that asks for one is refused. */
export const isGkeLabel = (key: string): boolean =>
  /^([^/]*\.)?(kubernetes\.io|k8s\.io|cloud\.google\.com|gke\.io)\//.test(key);

const SYSCTLS_BY_PREFIX = {
  'net.core.':
    'busy_poll busy_read netdev_max_backlog optmem_max rmem_default rmem_max somaxconn wmem_default wmem_max',
  'net.ipv4.neigh.default.gc_': 'thresh1 thresh2 thresh3',
  'net.ipv4.tcp_': 'congestion_control ecn max_orphans max_tw_buckets mtu_probing rmem syn_retries tw_reuse wmem',
  'net.netfilter.nf_conntrack_':
    'acct buckets max tcp_timeout_close_wait tcp_timeout_established tcp_timeout_time_wait',
  'kernel.': `core_pattern dmesg_restrict keys.maxbytes keys.maxkeys kptr_restrict perf_event_paranoid
    sched_rt_runtime_us shmall shmmax shmmni softlockup_panic sysrq yama.ptrace_scope`,
  'fs.': 'aio-max-nr file-max inotify.max_user_instances inotify.max_user_watches nr_open',
  'vm.dirty_': 'background_bytes background_ratio bytes expire_centisecs ratio writeback_centisecs',
  'vm.': `max_map_count min_free_kbytes overcommit_memory overcommit_ratio swappiness vfs_cache_pressure
    watermark_scale_factor`,
};

export const SYSCTLS: ReadonlySet<string> = new Set(
  Object.entries(SYSCTLS_BY_PREFIX).flatMap(([prefix, names]) => names.split(/\s+/).map((name) => prefix + name)),
);

export const THP_ENABLED = '/sys/kernel/mm/transparent_hugepage/enabled';
export const THP_DEFRAG = '/sys/kernel/mm/transparent_hugepage/defrag';

/** The files that a pool has a field for, with their values. */
export const SYSFS: Readonly<Record<string, readonly string[]>> = {
  [THP_ENABLED]: ['always', 'madvise', 'never'],
  [THP_DEFRAG]: ['always', 'defer', 'defer+madvise', 'madvise', 'never'],
};
