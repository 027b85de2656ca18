import { describe, expect, test } from '@jest/globals';
import { findHierarchies } from '../../../lab/real-kubelets/cgroups.ts';
import { findPrograms } from '../../../lab/real-kubelets/requirements.ts';

const host = (mounts, cgroups, more = {}) => {
  const mountinfo = mounts.map(([root, at, type, options]) => `1 1 0:1 ${root} ${at} rw - ${type} none rw,${options}`);
  const files = { '/proc/self/mountinfo': mountinfo.join('\n'), '/proc/self/cgroup': cgroups.join('\n'), ...more };
  return (path) => files[path];
};

describe('where the lab makes its cgroups', () => {
  const V1 = [
    ['/', '/sys/fs/cgroup', 'tmpfs', 'mode=755'],
    ['/', '/sys/fs/cgroup/cpu,cpuacct', 'cgroup', 'cpu,cpuacct'],
    ['/docker/a', '/sys/fs/cgroup/memory', 'cgroup', 'memory'],
    ['/', '/sys/fs/cgroup/pids', 'cgroup', 'pids'],
  ];
  const IN_V1 = ['4:rdma:/', '3:pids:/user', '2:memory:/docker/a/b', '1:cpu,cpuacct:/', '0::/'];
  const v2 = (root) =>
    host([['/', '/sys/fs/cgroup', 'cgroup2', 'nsdelegate']], ['0::/user.slice/session.scope'], {
      '/sys/fs/cgroup/user.slice/session.scope/cgroup.subtree_control': '\n',
      '/sys/fs/cgroup/user.slice/cgroup.subtree_control': 'memory pids\n',
      '/sys/fs/cgroup/cgroup.subtree_control': root,
    });

  test('on v1, below its own in each hierarchy that is mounted', () => {
    expect(findHierarchies(host(V1, IN_V1)).map(({ controllers, parent }) => [controllers, parent])).toEqual([
      ['pids', '/sys/fs/cgroup/pids/user'],
      ['memory', '/sys/fs/cgroup/memory/b'],
      ['cpu,cpuacct', '/sys/fs/cgroup/cpu,cpuacct'],
    ]);
  });

  test('on v2, below the nearest one that gives its children the controllers', () => {
    expect(findHierarchies(v2('cpu io memory pids\n'))).toMatchObject([{ parent: '/sys/fs/cgroup' }]);
  });

  test('nowhere if a controller is missing', () => {
    expect(() => findHierarchies(host(V1.slice(0, 3), IN_V1))).toThrow('the cgroup controller "pids"');
    expect(() => findHierarchies(v2('memory pids\n'))).toThrow('cpu, memory, pids in /sys/fs/cgroup/cgroup.subtree');
  });
});

test('a missing program is named in one line, with its package', () => {
  expect(() => findPrograms('/nowhere')).toThrow(/^real kubelets need the program "kubelet" .*kubernetes-node has it$/);
});
