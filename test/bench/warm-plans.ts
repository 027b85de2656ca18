// Plans one problem again and again in this process, and prints what `planMs` is once the code has been compiled.
import { planFor } from '../../cli/plan/assessment.ts';
import { readFiles } from '../../cli/plan/command.ts';

const WARM_UPS = 20;
const RUNS = 15;

const [file, catalog] = process.argv.slice(2);
const { input, settings } = await readFiles({ filename: [file], catalog });
const reports = [];
for (let run = 0; run < WARM_UPS + RUNS; run++) reports.push((await planFor(input, settings)).report);
const times = reports.slice(WARM_UPS).map(({ planMs }) => planMs);
console.log(JSON.stringify({ planMs: times.sort((a, b) => a - b)[RUNS >> 1], nodes: reports.at(-1).nodes }));
