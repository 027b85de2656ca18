import { spawn } from 'node:child_process';

// A line adds a cgroup, or replaces the list of process groups. Input ends when the owner closes it or dies, however
// it dies. A cgroup can be removed only once its last process has gone.
const SCRIPT = `
directory=$1; shift
while read -r line; do case $line in /*) set -- "$@" "$line" ;; *) groups=$line ;; esac; done
for group in $groups; do kill -s KILL -- "-$group"; done
for cgroup; do
  for attempt in $(seq 300); do
    [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -exec rmdir {} + || break
    sleep 0.2
  done
done
[ -z "$directory" ] || rm -rf -- "$directory"
`;

export interface Reaper {
  /** Sets the process groups to kill. */
  guard(groups: Iterable<number>): void;
  /** Adds a cgroup to remove, with all below it, by its absolute path. */
  guardCgroup(path: string): void;
  /** Cleans up now. */
  finish(): Promise<void>;
}

/** A shell that outlives this process just long enough to clean up after it, as no handler can after SIGKILL. */
export function startReaper(directoryToRemove: string | undefined): Reaper {
  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'neap-lab-reaper', directoryToRemove ?? ''], {
    // Ctrl-C goes to the terminal's whole foreground group.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: '/usr/bin:/bin' },
  });
  const exited = new Promise((resolve) => shell.on('close', resolve));
  return {
    guard: (groups) => void shell.stdin.write(`${[...groups].join(' ')}\n`),
    guardCgroup: (path) => void shell.stdin.write(`${path}\n`),
    async finish() {
      shell.stdin.end();
      await exited;
    },
  };
}
