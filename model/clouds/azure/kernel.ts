/** The kernel settings that AKS takes, and the field of `linuxOSConfig` that each goes into. */

/** AKS checks the range of each number itself, when the pool is made. */
const NUMBERS: Record<string, string> = {
  'fs.aio-max-nr': 'fsAioMaxNr',
  'fs.file-max': 'fsFileMax',
  'fs.inotify.max_user_watches': 'fsInotifyMaxUserWatches',
  'fs.nr_open': 'fsNrOpen',
  'kernel.threads-max': 'kernelThreadsMax',
  'net.core.netdev_max_backlog': 'netCoreNetdevMaxBacklog',
  'net.core.optmem_max': 'netCoreOptmemMax',
  'net.core.rmem_default': 'netCoreRmemDefault',
  'net.core.rmem_max': 'netCoreRmemMax',
  'net.core.somaxconn': 'netCoreSomaxconn',
  'net.core.wmem_default': 'netCoreWmemDefault',
  'net.core.wmem_max': 'netCoreWmemMax',
  'net.ipv4.neigh.default.gc_thresh1': 'netIpv4NeighDefaultGcThresh1',
  'net.ipv4.neigh.default.gc_thresh2': 'netIpv4NeighDefaultGcThresh2',
  'net.ipv4.neigh.default.gc_thresh3': 'netIpv4NeighDefaultGcThresh3',
  'net.ipv4.tcp_fin_timeout': 'netIpv4TcpFinTimeout',
  // The API spells this one with a small k.
  'net.ipv4.tcp_keepalive_intvl': 'netIpv4TcpkeepaliveIntvl',
  'net.ipv4.tcp_keepalive_probes': 'netIpv4TcpKeepaliveProbes',
  'net.ipv4.tcp_keepalive_time': 'netIpv4TcpKeepaliveTime',
  'net.ipv4.tcp_max_syn_backlog': 'netIpv4TcpMaxSynBacklog',
  'net.ipv4.tcp_max_tw_buckets': 'netIpv4TcpMaxTwBuckets',
  'net.netfilter.nf_conntrack_buckets': 'netNetfilterNfConntrackBuckets',
  'net.netfilter.nf_conntrack_max': 'netNetfilterNfConntrackMax',
  'vm.max_map_count': 'vmMaxMapCount',
  'vm.swappiness': 'vmSwappiness',
  'vm.vfs_cache_pressure': 'vmVfsCachePressure',
};

export const AKS_SYSCTLS = [...Object.keys(NUMBERS), 'net.ipv4.tcp_tw_reuse', 'net.ipv4.ip_local_port_range'];

export type KernelSetting = { field: string; value: string | number | boolean } | { refusal: string };

export function aksSysctl(name: string, text: string): KernelSetting {
  if (name === 'net.ipv4.tcp_tw_reuse')
    return /^[01]$/.test(text)
      ? { field: 'netIpv4TcpTwReuse', value: text === '1' }
      : { refusal: 'must be 0 or 1 on AKS' };
  if (name === 'net.ipv4.ip_local_port_range')
    return /^\d{4,5} \d{4,5}$/.test(text)
      ? { field: 'netIpv4IpLocalPortRange', value: text }
      : { refusal: 'must be two ports, such as "32768 60999"' };
  const field = NUMBERS[name];
  if (field === undefined) return { refusal: 'is not among the sysctls that AKS can set' };
  return /^\d+$/.test(text) && Number(text) < 2 ** 31
    ? { field, value: Number(text) }
    : { refusal: 'must be a whole number below 2147483648 on AKS' };
}

const SYSFS: Record<string, { field: string; values: string[] }> = {
  '/sys/kernel/mm/transparent_hugepage/enabled': {
    field: 'transparentHugePageEnabled',
    values: ['always', 'madvise', 'never'],
  },
  '/sys/kernel/mm/transparent_hugepage/defrag': {
    field: 'transparentHugePageDefrag',
    values: ['always', 'defer', 'defer+madvise', 'madvise', 'never'],
  },
};

export function aksSysfs(path: string, value: string): KernelSetting {
  const known = SYSFS[path];
  if (!known) return { refusal: `cannot be set on AKS, which takes only ${Object.keys(SYSFS).join(' and ')}` };
  return known.values.includes(value)
    ? { field: known.field, value }
    : { refusal: `must be one of ${known.values.join(', ')}` };
}
