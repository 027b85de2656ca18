import { fork, spawnSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { changes, mutated } from './mutations.ts';
import { TARGETS } from './targets.ts';

const MAX_CPU_SECONDS = 5;
const MAX_HEAP_MIB = 256;
/** For a reader that waits for ever without using any CPU. */
const MAX_WAIT_MS = 300_000;
const MAX_FAULTS = 5;
/** If fewer inputs than this are read, the run has tested little but a syntax check. */
const LEAST_SHARE_READ = 0.1;
const TOO_SLOW = `It took over ${MAX_CPU_SECONDS} s of CPU time, or never ended.`;

const cpuSecondsOf = ({ pid }) =>
  spawnSync('ps', ['-o', 'time=', '-p', String(pid)], { encoding: 'utf8' })
    .stdout.split(':')
    .reduce((sum, part) => 60 * sum + Number(part), 0);

/** Reads inputs in a process of its own: a thread that runs out of memory can take its whole process with it. */
function cappedReader(folder) {
  let [child, usedSeconds, waiting] = [undefined, 0, Promise.withResolvers()];
  async function start() {
    const execArgv = [`--max-old-space-size=${MAX_HEAP_MIB}`];
    const stdio = ['ignore', 'ignore', 'pipe', 'ipc'];
    child = fork(new URL('reader.ts', import.meta.url), [folder], { execArgv, stdio });
    const said = text(child.stderr);
    child.on('message', ({ outcome, cpuSeconds }) => {
      usedSeconds = cpuSeconds;
      waiting.resolve(outcome);
    });
    child.on('exit', async (_code, signal) => {
      child = undefined;
      const last = signal === 'SIGKILL' ? TOO_SLOW : (/FATAL ERROR.*/.exec(await said)?.[0] ?? (await said));
      waiting.resolve(last);
    });
    const outcome = await (waiting = Promise.withResolvers()).promise;
    if (outcome !== 'ready') throw new Error(outcome);
  }
  async function read(target, input) {
    if (!child) await start();
    const lastMs = Date.now() + MAX_WAIT_MS;
    const isOverdue = () => cpuSecondsOf(child) > usedSeconds + MAX_CPU_SECONDS || Date.now() > lastMs;
    const timer = setInterval(() => child && isOverdue() && child.kill('SIGKILL'), 1000);
    child.send({ target, input });
    return (waiting = Promise.withResolvers()).promise.finally(() => clearInterval(timer));
  }
  return { read, isAlive: () => child !== undefined, stop: () => child?.kill() };
}

const shortened = (input) => JSON.stringify(input).replace(/(.{1,24}?)\1{20,}/gs, '$1$1$1…');

/** What has changed, with a little of the text around it. */
function difference(sample, input) {
  const [before, after] = [sample, input].map(shortened);
  let [start, fromEnd] = [0, 1];
  while (start < after.length && before[start] === after[start]) start++;
  while (fromEnd < after.length - start && before.at(-fromEnd) === after.at(-fromEnd)) fromEnd++;
  return after.slice(Math.max(0, start - 60), after.length - fromEnd + 60).slice(0, 2000);
}

/** Returns whether it found no fault. */
async function fuzzTarget(reader, target, seed, rounds) {
  const { samples, onlyText } = TARGETS[target];
  const counts = { read: 0, refused: 0 };
  const faults = new Map();
  for (const sample of samples) {
    const outcome = await reader.read(target, sample);
    if (outcome !== 'read') faults.set(`A valid sample was not read: ${outcome}`, shortened(sample).slice(0, 500));
  }
  const anySample = fc.noBias(fc.constantFrom(...samples));
  for (const [sample, all] of await fc.sample(fc.tuple(anySample, changes), { seed, numRuns: rounds })) {
    const input = mutated(sample, all, onlyText);
    if (JSON.stringify(input) === JSON.stringify(sample)) continue;
    const outcome = await reader.read(target, input);
    if (Object.hasOwn(counts, outcome)) counts[outcome]++;
    else if (!faults.has(outcome)) faults.set(outcome, difference(sample, input));
    if (faults.size >= MAX_FAULTS || !reader.isAlive()) break;
  }
  console.log(`${target}: ${counts.read} read, ${counts.refused} refused, ${faults.size} faults`);
  for (const [fault, input] of faults) console.log(`  ${fault}\n  In: ${input}\n`);
  const isShallow = counts.refused >= 100 && counts.read < LEAST_SHARE_READ * (counts.read + counts.refused);
  if (isShallow) console.log('  Too few of the inputs were read.');
  return faults.size === 0 && !isShallow;
}

/** Gives each parser valid inputs with a few changes. A round is one input for each. */
export async function fuzz({ seed, rounds = 2000, target: only }) {
  const folder = mkdtempDisposableSync(join(tmpdir(), 'neap-fuzz-'));
  const reader = cappedReader(folder.path);
  const targets = Object.keys(TARGETS).filter((target) => new RegExp(only ?? '').test(target));
  let passed = targets.length > 0;
  if (!passed) console.log(`--target matches none of: ${Object.keys(TARGETS).join(', ')}`);
  try {
    for (const target of targets) passed = (await fuzzTarget(reader, target, seed, rounds)) && passed;
    return passed;
  } finally {
    reader.stop();
    folder.remove();
  }
}
