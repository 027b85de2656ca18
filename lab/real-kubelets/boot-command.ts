/** The command that is a machine. Killing it is a power cut: every process and mount goes with its namespaces. */
import { quoted } from '../processes/quoted.ts';
import { DELEGATE, type Hierarchy, isUnified } from './cgroups.ts';
import { KERNEL_SETTINGS } from './machine-files.ts';

export interface Boot {
  directory: string;
  cgroups: readonly Hierarchy[];
  diskBytes: number;
  /** Paths of image archives. */
  images: readonly string[];
  kubeletFlags: readonly string[];
}

/** A mount that is made in a cgroup namespace shows the machine's own cgroup as the root. */
function mountCgroup(hierarchy: Hierarchy): string {
  const { controllers } = hierarchy;
  const at = quoted(hierarchy.mountPoint);
  const mount = `mkdir -p ${at}; mount -t ${controllers ? `cgroup -o ${quoted(controllers)}` : 'cgroup2'} none ${at}`;
  return isUnified(hierarchy) ? `${mount}; cd ${at}; mkdir init; echo $$ >init/cgroup.procs; ${DELEGATE}` : mount;
}

/** It is never written to a file, where it could be run outside the namespaces. */
const init = ({ directory, cgroups, diskBytes, images }: Boot) => `
mount -n -t tmpfs none /run
umount --lazy /sys
mount -t sysfs -o ro none /sys
mount -t tmpfs none /sys/fs/cgroup
${cgroups.map(mountCgroup).join('\n')}

mount --bind ${quoted(directory)} ${quoted(directory)}
cd ${quoted(directory)}
mkdir -p lib/kubelet log static-pods
mount --bind lib /var/lib
mount --bind log /var/log
mount -t tmpfs -o size=${diskBytes} none /var/lib/kubelet
mount --bind meminfo /proc/meminfo
mount --bind system /sys/devices/system

# Of the kernel's settings, only those of the lab's network namespace can be written.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
for name in ${Object.keys(KERNEL_SETTINGS).join(' ')}; do mount --bind sysctl/$name /proc/sys/$name; done
mount -o remount,bind,ro /
mount --make-rshared /

export HOME=$PWD TMPDIR=/run
containerd --config containerd.toml >log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do kill -0 $! || { cat log/containerd.log; exit 1; }; sleep 0.1; done
${images.map((image) => `ctr --namespace k8s.io images import ${quoted(image)}`).join('\n')}
# This shell stays, to collect the processes that lose their parent.
kubelet "$@" &
wait $!
`;

/** To be run in the lab's network namespace. */
export function bootCommand(boot: Boot): string[] {
  // A cgroup namespace is rooted where its first process is, so that one moves first.
  const enter = boot.cgroups.map(({ parent }) => `echo $$ >${quoted(`${parent}/cgroup.procs`)}`);
  return [
    ...'unshare --mount --propagation private --pid --uts --ipc --fork --kill-child --mount-proc'.split(' '),
    ...['sh', '-ec', [...enter, 'exec unshare --cgroup "$@"'].join('\n'), 'enter'],
    ...['sh', '-ec', init(boot), 'init', ...boot.kubeletFlags],
  ];
}
