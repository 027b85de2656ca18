// Builds the Dockerfile with buildah and no image registry. Debian's mirror and the npm registry are used.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { installPart } from '../parts.ts';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const TOOLS = dirname(dirname(process.execPath));
const run = promisify(execFile);
const BASE = 'localhost/base:1';

/**
 * Runs a program of the part in mount and PID namespaces of its own. The part's libraries are laid over the system's
 * there, because buildah starts itself again without LD_LIBRARY_PATH.
 */
async function runFrom(part, command, env = {}) {
  const overlay = 'mount -n -t overlay -o "lowerdir=/usr/lib:$0/usr/lib" none /usr/lib';
  // buildah keeps a cache in /var/lib/containers and locks in /run, whatever its flags say.
  const script = `${overlay}; mount -n -t tmpfs none /var/lib; mount -n -t tmpfs none /run/lock; exec "$@"`;
  const namespaces = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const PATH = `${process.env.PATH}:${part}/usr/bin:${part}/usr/sbin`;
  const options = { env: { PATH, ...env }, maxBuffer: 1 << 26 };
  return (await run('unshare', [...namespaces, 'sh', '-ec', script, part, ...command], options)).stdout;
}

/** Like node:24-bookworm-slim: a minimal Debian, and this checkout's Node. It is kept for the next run. */
async function baseFiles(part) {
  const base = join(ROOT, '.cache', `image-base-${process.version}`);
  if (existsSync(base)) return base;
  const partial = `${base}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  const env = { DEBOOTSTRAP_DIR: join(part, 'usr/share/debootstrap') };
  await runFrom(part, ['debootstrap', '--variant=minbase', 'bookworm', partial], env);
  for (const folder of ['var/cache/apt', 'var/lib/apt/lists']) rmSync(join(partial, folder), { recursive: true });
  // As in Debian's own images, apt keeps nothing that it has downloaded or worked out.
  const settings = ['Dir::Cache::pkgcache "";', 'Dir::Cache::srcpkgcache "";', 'APT::Keep-Downloaded-Packages "0";'];
  const asHere = await run('apt-config', [
    'dump',
    'Acquire::http',
    'Acquire::Check-Date',
    'Acquire::Check-Valid-Until',
  ]);
  writeFileSync(join(partial, 'etc/apt/apt.conf.d/base'), `${settings.join('\n')}\n${asHere.stdout}`);
  for (const path of ['bin/node', 'bin/npm', 'lib'])
    cpSync(join(TOOLS, path), join(partial, 'opt/node', path), { recursive: true, verbatimSymlinks: true });
  renameSync(partial, base);
  return base;
}

/** Gives an archive of the image, and the bytes that it adds to its base. All is written below `directory`. */
export async function buildImage(directory, name) {
  const part = await installPart('buildah');
  const storage = ['--root', join(directory, 'store'), '--runroot', join(directory, 'run'), '--storage-driver=overlay'];
  const env = { HOME: directory, TMPDIR: directory, BUILDAH_ISOLATION: 'chroot' };
  const buildah = (...args) => runFrom(part, ['buildah', ...storage, ...args], env);
  const policy = `--signature-policy=${part}/etc/containers/policy.json`;

  // The build reaches npm's registry as this machine does.
  const registry = (await run('npm', ['config', 'get', 'registry'])).stdout.trim();
  const authorities = process.env.NODE_EXTRA_CA_CERTS;
  const trust = authorities ? [`--volume=${authorities}:/run/authorities.crt:ro`] : [];
  const variables = [
    'PATH=/opt/node/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
    `npm_config_registry=${registry}`,
    ...(authorities ? ['npm_config_cafile=/run/authorities.crt'] : []),
  ];
  await buildah('from', policy, '--name=base', 'scratch');
  await buildah('add', '--quiet', 'base', await baseFiles(part), '/');
  await buildah('config', ...variables.map((variable) => `--env=${variable}`), 'base');
  await buildah('commit', policy, '--rm', 'base', BASE);
  await buildah(
    'build',
    policy,
    '--pull-never',
    '--network=host',
    ...trust,
    `--build-arg=BASE=${BASE}`,
    '-t',
    name,
    ROOT,
  );

  const archive = join(directory, 'neap.tar');
  await buildah('push', policy, name, `docker-archive:${archive}:${name}`);
  const [, ...added] = JSON.parse(JSON.parse(await buildah('inspect', '--type=image', name)).Manifest).layers;
  return { archive, addedBytes: added.reduce((sum, { size }) => sum + size, 0) };
}
