/** What real kubelets need of this machine. Each lack is named in one line, before anything is started. */
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { UserError } from '../../model/text/errors.ts';

const PROGRAMS = {
  "conda-forge's kubernetes-node": ['kubelet'],
  "Debian's containerd": ['containerd', 'containerd-shim-runc-v2', 'ctr'],
  "Debian's runc": ['runc'],
  "Debian's busybox-static": ['busybox'],
  "Debian's containernetworking-plugins": ['ptp', 'host-local', 'loopback'],
  "Debian's util-linux": ['unshare', 'nsenter'],
  "Debian's mount": ['mount', 'umount'],
  "Debian's tar": ['tar'],
};

/** Where CNI plugins are installed, which is on nobody's PATH. */
const CNI_FOLDERS = ['/usr/lib/cni', '/opt/cni/bin'];
const CAP_SYS_ADMIN = 21n;

export interface Programs {
  busybox: string;
  cniFolder: string;
}

export function requireRoot(): void {
  if (process.platform !== 'linux') throw new UserError('real kubelets run only on Linux');
  const [, effective = '0'] = /^CapEff:\s*(\w+)$/m.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  if (process.geteuid?.() !== 0 || ((BigInt(`0x${effective}`) >> CAP_SYS_ADMIN) & 1n) === 0n)
    throw new UserError('real kubelets need root, with CAP_SYS_ADMIN, to make their namespaces and cgroups');
}

export function findPrograms(path = process.env.PATH ?? ''): Programs {
  const folders = [...path.split(delimiter), ...CNI_FOLDERS];
  const find = (program: string) => folders.map((folder) => resolve(join(folder, program))).find(existsSync) ?? '';
  for (const [source, programs] of Object.entries(PROGRAMS)) {
    const missing = programs.find((program) => !find(program));
    if (missing) throw new UserError(`real kubelets need the program "${missing}" on PATH; ${source} has it`);
  }
  return { busybox: find('busybox'), cniFolder: dirname(find('ptp')) };
}
