/** Container images made from local files, since the machines can reach no registry. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import type { V1Container, V1DaemonSet, V1Deployment } from '@kubernetes/client-node';
import { UserError } from '../../model/text/errors.ts';

/** Both the sandbox image and the image of the lab's workloads. Its own command waits for SIGTERM. */
export const BUSYBOX = 'localhost/busybox:1';
export const HOST_ARCH = process.arch === 'x64' ? 'amd64' : process.arch;

const run = promisify(execFile);

/** Packs the folder `root` of `directory` as `docker save` would, and returns the archive's path. */
export async function packImage(directory: string, name: string, config: object): Promise<string> {
  const tar = (...args: string[]) => run('tar', ['--create', '--file', ...args], { cwd: directory });
  await tar('layer.tar', '--directory', 'root', '.');
  const digest = await buffer(createReadStream(join(directory, 'layer.tar')).pipe(createHash('sha256')));
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest.toString('hex')}`] };
  const files = {
    'config.json': { architecture: HOST_ARCH, os: 'linux', config, rootfs },
    'manifest.json': [{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }],
  };
  for (const [file, content] of Object.entries(files)) await writeFile(join(directory, file), JSON.stringify(content));
  await tar('image.tar', '--remove-files', 'layer.tar', ...Object.keys(files));
  return join(directory, 'image.tar');
}

export async function packBusybox(directory: string, busybox: string): Promise<string> {
  const root = join(directory, 'root');
  await mkdir(join(root, 'bin'), { recursive: true });
  await copyFile(busybox, join(root, 'bin/busybox'));
  const { stdout } = await run('unshare', ['--root', root, '/bin/busybox', '--list']).catch(() => {
    throw new UserError(`real kubelets need a static busybox, and ${busybox} is none; Debian's busybox-static has one`);
  });
  for (const applet of stdout.split('\n'))
    if (applet && applet !== 'busybox') await symlink('busybox', join(root, 'bin', applet));
  const Cmd = ['sh', '-c', 'trap exit TERM; while :; do sleep 86400 & wait; done'];
  return packImage(directory, BUSYBOX, { Env: ['PATH=/bin'], Cmd });
}

/** The workload with `BUSYBOX` as its image, and with these fields in its container. */
export function onBusybox<T extends V1Deployment | V1DaemonSet>(workload: T, fields: Partial<V1Container> = {}): T {
  const copy = structuredClone(workload);
  for (const container of copy.spec?.template.spec?.containers ?? [])
    Object.assign(container, { image: BUSYBOX, imagePullPolicy: 'Never' }, fields);
  return copy;
}
