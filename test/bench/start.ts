import { execFileSync } from 'node:child_process';
import { PROGRAM } from '../support/world.ts';

const RUNS = 20;
const TARGET_MS = 300;

/** From the start of the process to its end, with no compile cache. */
export function helpTime() {
  const times = Array.from({ length: RUNS }, () => {
    const startMs = performance.now();
    execFileSync(process.execPath, [PROGRAM, '--help'], { env: {} });
    return Math.round(performance.now() - startMs);
  }).sort((a, b) => a - b);
  console.log(
    `neap --help, ${RUNS} runs: median ${times[RUNS / 2]} ms, slowest ${times.at(-1)} ms; target under ${TARGET_MS} ms\n`,
  );
  return times.at(-1) < TARGET_MS;
}
