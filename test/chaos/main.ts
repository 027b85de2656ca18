// The long random runs. Each section takes the options, prints what it found and says whether it passed.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import '../support/loopback.ts';
import { CLOUDS } from '../../model/clouds/names.ts';
import { faults } from './faults.ts';
import { fuzz } from './fuzz/fuzz.ts';
import { schedulerAgreement } from './scheduler-agreement.ts';

const SECTIONS = { faults, fuzz, scheduler: schedulerAgreement };

const wholeNumber = (least) => (written) => {
  if (/^\d{1,9}$/.test(written) && Number(written) >= least) return Number(written);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to 999999999.`);
};

const {
  seed = randomInt(1e8),
  rounds,
  only,
  cloud,
  jobs,
  target,
} = new Command('./dev chaos')
  .option('--seed <n>', 'repeat an earlier run (default: a new seed)', wholeNumber(0))
  .option('--rounds <n>', 'how many rounds each section runs (default: its own number)', wholeNumber(1))
  .addOption(new Option('--only <section>', 'run one section').choices(Object.keys(SECTIONS)))
  .addOption(new Option('--cloud <name>', 'where faults strike (default: the seed decides)').choices(CLOUDS))
  .option('--jobs <n>', 'how many labs of faults run at once (default: one)', wholeNumber(1))
  .option('--target <pattern>', 'fuzz only the parsers whose names match')
  .parse()
  .opts();

for (const [name, run] of Object.entries(SECTIONS)) {
  if (only && only !== name) continue;
  console.log(`== ${name}, seed ${seed}\n`);
  const startedMs = Date.now();
  const passed = await run({ seed, rounds, cloud, jobs, target });
  console.log(
    `\n== ${name} ${passed ? 'passed' : 'FAILED'} in ${Math.round((Date.now() - startedMs) / 1000)} s, seed ${seed}`,
  );
  if (!passed) process.exitCode = 1;
}
