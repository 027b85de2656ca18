import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import type { Lab } from './lab.ts';
import { quoted } from './processes/quoted.ts';

/**
 * Writes a script that opens a shell with the lab's environment alone, so that nothing typed there can reach a real
 * cluster or cloud by the user's own settings. `program` is the entry point of `neap`. Returns the script's path.
 */
export async function writeShell(lab: Lab, program: string, configPath: string): Promise<string> {
  const [bin, shell] = [join(lab.directory, 'bin'), join(lab.directory, 'shell')];
  const script = (path: string, command: string) =>
    writeFile(path, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o700 });
  const env = {
    ...lab.env,
    PATH: bin + delimiter + lab.env.PATH,
    NEAP_CONFIG: configPath,
    NEAP_TEMPORAL_UI: lab.temporal.uiUrl,
  };
  const assignments = Object.entries(env).map(([name, value]) => quoted(`${name}=${value}`));
  await mkdir(bin);
  await script(join(bin, 'neap'), `${quoted(process.execPath)} ${quoted(program)}`);
  await script(shell, `env -i TERM="$TERM" ${assignments.join(' ')} "\${SHELL:-sh}"`);
  return shell;
}
