/** Where the lab may make cgroups of its own. It writes to no cgroup that it did not make. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UserError } from '../../model/text/errors.ts';

const ROOT = '/sys/fs/cgroup';
const NEEDED = ['cpu', 'memory', 'pids'];
/** That of eight processes. With the default, all machines together would get the share of one on a busy host. */
const CPU_SHARES = 8 * 1024;

export interface Hierarchy {
  /** For cgroup v1, as `mount -o` takes them: `cpu,cpuacct` or `name=systemd`. Empty for v2. */
  controllers: string;
  mountPoint: string;
  /** The cgroup below which the lab makes its own. */
  parent: string;
}

type Read = (path: string) => string;
const readText: Read = (path) => readFileSync(path, 'utf8');

export function findHierarchies(read = readText): Hierarchy[] {
  const mounts = read('/proc/self/mountinfo')
    .split('\n')
    .map((line) => {
      const [before = [], after = []] = line.split(' - ').map((half) => half.split(' '));
      return { root: before[3] ?? '', mountPoint: before[4] ?? '', type: after[0], options: after[2]?.split(',') };
    })
    .filter(({ mountPoint }) => mountPoint === ROOT || dirname(mountPoint) === ROOT);

  const found = [...read('/proc/self/cgroup').matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(
    ([, controllers = '', path = '']) => {
      const [first = ''] = controllers.split(',');
      const mount = mounts.findLast(({ type, options }) =>
        first ? type === 'cgroup' && options?.includes(first) : type === 'cgroup2',
      );
      if (!mount) return [];
      const { mountPoint, root } = mount;
      return [{ controllers, mountPoint, parent: join(mountPoint, relative(root, path)) }];
    },
  );
  const unified = found.find(({ mountPoint }) => mountPoint === ROOT);
  if (unified) return [{ ...unified, parent: delegating(unified.parent, read) }];
  const missing = NEEDED.find((name) => !found.some(({ controllers }) => controllers.split(',').includes(name)));
  if (missing) throw new UserError(`real kubelets need the cgroup controller "${missing}" below ${ROOT}`);
  return found;
}

/** On cgroup v2 a cgroup that holds processes can give no controller to a child, so an ancestor has to. */
function delegating(cgroup: string, read: Read): string {
  const given = read(join(cgroup, 'cgroup.subtree_control')).split(/\s+/);
  if (NEEDED.every((name) => given.includes(name))) return cgroup;
  if (cgroup !== ROOT) return delegating(dirname(cgroup), read);
  throw new UserError(`real kubelets need ${NEEDED.join(', ')} in ${ROOT}/cgroup.subtree_control`);
}

/** Makes the cgroup `name` in every hierarchy, and returns the hierarchies with it as their parent. */
export function makeCgroup(hierarchies: readonly Hierarchy[], name: string): Hierarchy[] {
  return hierarchies.map((hierarchy) => {
    const made = join(hierarchy.parent, name);
    const controllers = hierarchy.controllers.split(',');
    mkdirSync(made);
    // A new cpuset has no CPU, and takes no process until it has.
    for (const file of controllers.includes('cpuset') ? ['cpuset.cpus', 'cpuset.mems'] : [])
      writeFileSync(join(made, file), readText(join(hierarchy.parent, file)));
    if (controllers.includes('cpu')) writeFileSync(join(made, 'cpu.shares'), String(CPU_SHARES));
    return { ...hierarchy, parent: made };
  });
}

/** A shell command that gives the children of a v2 cgroup all the controllers that it has itself. */
export const DELEGATE = `sed -E 's/([^ ]+)/+\\1/g' cgroup.controllers >cgroup.subtree_control`;

export const isUnified = ({ mountPoint }: Hierarchy): boolean => mountPoint === ROOT;
