import { delimiter, join } from 'node:path';
import { requireRoot } from '../../lab/real-kubelets/requirements.ts';
import { waitFor } from '../../lab/wait.ts';
import { installPart } from './parts.ts';

/** Puts containerd, runc, busybox and the CNI plugins on PATH. It throws one line if they, or root, cannot be had. */
export async function useContainers() {
  requireRoot();
  const part = await installPart('containers');
  const folders = ['usr/bin', 'usr/sbin', 'bin', 'usr/lib/cni'].map((folder) => join(part, folder));
  process.env.PATH = [...folders, process.env.PATH].join(delimiter);
}

/** Like `waitFor`, with the time that real containers take, and an end as soon as a machine fails. */
export const until = (lab, what, probe) => waitFor(what, probe, { timeoutMs: 300_000, signal: lab.machines.failure });

export const readyPods = (lab, app, count) =>
  until(lab, `${count} Ready pods of ${app}`, async () => {
    const pods = (await lab.pods(app)).filter(
      ({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready,
    );
    return pods.length === count && pods;
  });
