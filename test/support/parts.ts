import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const SCRIPT = fileURLToPath(new URL('../../scripts/install-part.sh', import.meta.url));

/** Installs a third-party program on first use, and gives its folder. The script lists the names. */
export async function installPart(name) {
  const { stdout } = await promisify(execFile)(SCRIPT, [name]);
  return stdout.trim();
}
