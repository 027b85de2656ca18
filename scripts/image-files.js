// Copies what the image needs of a built checkout into a folder: dist/, and the packages that it does not bundle.
// Usage: node scripts/image-files.js FOLDER amd64|arm64
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { EXTERNAL } from './external-packages.js';

const TARGETS = { amd64: 'x86_64-unknown-linux-gnu', arm64: 'aarch64-unknown-linux-gnu' };
/** Temporal's worker loads these only to bundle workflows, which the build has done. */
const BUNDLER = ['webpack', '@swc/core', 'swc-loader', 'source-map-loader', 'memfs', 'unionfs'];
const LICENSE = /^(licen[cs]e|notice|copying)/i;
/** Types, TypeScript sources, source maps and documentation. */
const NEVER_LOADED = /\.([cm]?ts|map|md)$/;

const [target, arch] = process.argv.slice(2);
if (!target || !Object.hasOwn(TARGETS, arch)) {
  process.stderr.write(`The image is built for ${Object.keys(TARGETS).join(' and ')}, and not for "${arch}".\n`);
  process.exit(2);
}

const root = dirname(import.meta.dirname);
const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
const copy = (path, to = path, filter) => cpSync(join(root, path), join(target, to), { recursive: true, filter });

/** The folder that Node finds for `name`, from the package in the folder `from`. */
function resolve(name, from) {
  const path = join(from, 'node_modules', name);
  if (path in packages) return path;
  return from === '.' ? undefined : resolve(name, dirname(from));
}

function neededPackages() {
  const needed = new Set(EXTERNAL.map((name) => `node_modules/${name}`));
  for (const path of needed) {
    const { dependencies, optionalDependencies, peerDependencies } = packages[path];
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })) {
      if (name.startsWith('@types/') || (path.endsWith('@temporalio/worker') && BUNDLER.includes(name))) continue;
      const found = resolve(name, path);
      if (found && !packages[found].dev) needed.add(found);
    }
  }
  return needed;
}

/** `file` is a path inside the package in the folder `path`. */
function isLoaded(path, file) {
  const [top, second] = file.split('/');
  // The packages in there are copied one by one.
  if (top === 'node_modules') return false;
  // It comes with its Rust sources, and with a binary for each platform.
  if (path.endsWith('@temporalio/core-bridge')) {
    if (['sdk-core', 'src', 'bridge-macros'].includes(top)) return false;
    if (top === 'releases' && second) return second === TARGETS[arch];
  }
  return !NEVER_LOADED.test(file) || LICENSE.test(basename(file));
}

copy('package.json');
copy('dist', 'dist', (path) => !basename(path).startsWith('.'));
const needed = neededPackages();
for (const path of needed) copy(path, path, (file) => isLoaded(path, relative(join(root, path), file)));

// The others may be part of the bundle, so their licenses go with it.
for (const [path, { dev }] of Object.entries(packages)) {
  if (!path || dev || needed.has(path) || !existsSync(join(root, path))) continue;
  for (const file of readdirSync(join(root, path)).filter((name) => LICENSE.test(name)))
    copy(join(path, file), join('licenses', path.replaceAll('node_modules/', ''), file));
}
