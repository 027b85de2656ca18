import pLimit from 'p-limit';
import { inColumns } from '../../model/text/columns.ts';
import { cloudOfSeed, runChaos } from '../support/faults/chaos.ts';

async function runSeed(seed, given) {
  const [story, startedMs, cloud] = [[], Date.now(), given ?? cloudOfSeed(seed)];
  const outcome = await runChaos(seed, { cloud, tell: (line) => story.push(line) });
  const passed = outcome.violations.length === 0;
  const repeat = `To repeat it: LAB_KEEP=1 ./dev chaos --only faults --seed ${seed} --rounds 1${given ? ` --cloud ${given}` : ''}`;
  const heading = `seed ${seed} on ${cloud}: ${passed ? 'passed' : 'FAILED'} in ${Math.round((Date.now() - startedMs) / 1000)} s`;
  console.log(
    [
      heading,
      ...(passed && !process.env.LAB_KEEP ? [] : story),
      ...(passed ? [] : [...outcome.violations, repeat]),
    ].join('\n  '),
  );
  return { ...outcome, cloud, passed };
}

/** For each kind and cloud: in how many runs it struck, of those that drew it. */
function tally(runs) {
  const columns = [...Map.groupBy(runs, ({ cloud }) => cloud)].map(([cloud, own]) => ({
    title: cloud,
    align: 'right',
    cell(kind) {
      const count = (key) => own.filter((run) => run[key].includes(kind)).length;
      return count('drawn') > 0 ? `${count('struck')}/${count('drawn')}` : '';
    },
  }));
  const kinds = [...new Set(runs.flatMap(({ drawn }) => drawn))].sort();
  return inColumns([{ title: 'Struck/drawn', align: 'left', cell: String }, ...columns], kinds).join('\n');
}

/** Each round has a lab of its own, and the next seed. */
export async function faults({ seed, rounds = 6, cloud, jobs = 1 }) {
  const seeds = Array.from({ length: rounds }, (_, round) => seed + round);
  const runs = await pLimit(jobs).map(seeds, (each) => runSeed(each, cloud));
  console.log(`\n${tally(runs)}`);
  return runs.every(({ passed }) => passed);
}
