/** Puts an RKE2 agent's pods, images and logs on the machine's local NVMe disks. The EKS images can do so themselves. */

const DISKS = '/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_*';
const ARRAY = '/dev/md/neap';
const MOUNT = '/var/lib/neap-disks';
const DIRECTORIES = ['/var/lib/kubelet', '/var/lib/rancher/rke2/agent/containerd', '/var/log/pods'];

/** The disks outlast a reboot. After a stop they are blank, and the machine must still boot. */
const OPTIONS = 'nofail,x-systemd.before=rke2-agent.service';

export const INSTANCE_STORE_COMMANDS = [
  // Each disk has several links.
  `set -- $(readlink -e ${DISKS} | sort -u)`,
  'disk=${1:?there is no instance-store disk}',
  'if [ $# -gt 1 ]; then',
  `  disk=${ARRAY}`,
  '  mdadm --create "$disk" --run --level=0 --raid-devices=$# "$@"',
  'fi',
  'mkfs.xfs -q -K -L neap-disks "$disk"',
  `mkdir -p ${MOUNT}`,
  `mount -o noatime "$disk" ${MOUNT}`,
  `echo 'LABEL=neap-disks ${MOUNT} xfs noatime,${OPTIONS} 0 0' >>/etc/fstab`,
  `for directory in ${DIRECTORIES.join(' ')}; do`,
  `  moved=${MOUNT}/\${directory##*/}`,
  '  mkdir -p "$directory"',
  '  cp -a "$directory" "$moved"',
  '  mount --bind "$moved" "$directory"',
  `  echo "$moved $directory none bind,${OPTIONS} 0 0" >>/etc/fstab`,
  'done',
];
