// The long measurements. Each prints its figures beside its target, as Markdown.
import { cpus } from 'node:os';
import { Command } from 'commander';
import '../support/loopback.ts';
import { daysIn, listsDays, ownDays, writeDays } from './day/days.ts';
import { problemsIn } from './problems.ts';

/** Each is given `{ problems, days, seed, chart, minutes }` and says whether its targets were met. It is loaded only if it runs. */
const SECTIONS = {
  planning: async (given) => (await import('./planning.ts')).planning(given),
  scaling: async (given) => (await import('./scaling.ts')).scaling(given),
  'worst-cases': async (given) => (await import('./worst-cases.ts')).worstCases(given),
  'held-at-limit': async () => (await import('./large/held-at-limit.ts')).heldAtLimit(),
  day: async (given) => (await import('./day/day.ts')).simulatedDays(given),
  'live-day': async (given) => (await import('./day/live-day.ts')).liveDay(given),
  live: async (given) => (await import('./live.ts')).liveCost(given),
  settling: async (given) => (await import('./settling.ts')).settling(given),
  services: async () => (await import('./thirty-services.ts')).thirtyServices(),
  latency: async () => (await import('./launch-latency.ts')).launchLatency(),
  'large-cluster': async () => (await import('./large/large-cluster.ts')).largeCluster(),
  memory: async () => (await import('./memory.ts')).memory(),
  burst: async () => (await import('./burst.ts')).burst(),
  failover: async () => (await import('./failover.ts')).failover(),
  webhook: async () => (await import('./webhook.ts')).webhookLatency(),
  history: async () => (await import('./history.ts')).historyTime(),
  start: async () => (await import('./start.ts')).helpTime(),
  'single-replica': async () => (await import('./single-replica.ts')).singleReplica(),
  soak: async (given) => (await import('./soak/soak.ts')).soak(given),
};

const command = new Command('./dev bench')
  .argument('[folder]', "problems or traces listed in a reference.csv (default: Neap's own)")
  .option('--only <name...>', `sections (${Object.keys(SECTIONS).join(', ')}), problems or traces`)
  .option('--chart <file>', "write an SVG chart of the costs against the folder's reference figures")
  .option('--seed <seed>', "the seed of Neap's own days", '1')
  .option('--minutes <minutes>', 'the length of the soak, which runs only if --only names it', Number, 60)
  .option('--write-days <folder>', "write Neap's own days to a folder, and measure nothing")
  .parse();
const [folder] = command.args;
const { only = [], chart, seed, minutes, writeDays: daysFolder } = command.opts();
if (!Number.isInteger(minutes) || minutes < 3) command.error('--minutes takes a whole number, at least 3');
if (chart && !folder) command.error('--chart needs a folder with reference figures');
if (daysFolder) {
  writeDays(daysFolder, seed);
  process.exit();
}

let ofTraces, problems, days;
try {
  ofTraces = folder !== undefined && listsDays(folder);
  problems = problemsIn(ofTraces ? undefined : folder);
  days = ofTraces ? daysIn(folder) : ownDays(seed);
} catch (error) {
  command.error(error.message);
}
if (chart && ofTraces) command.error('--chart needs a folder of problems, not of traces');

// In a folder of traces, a name is first a trace's: `services` is a section too.
const listed = ofTraces ? days : problems;
const sections = Object.keys(SECTIONS).filter((section) => !listed.some(({ name }) => name === section));
const known = [...sections, ...listed.map(({ name }) => name)];
for (const name of only) if (!known.includes(name)) command.error(`--only takes ${known.join(', ')}; not ${name}`);

const named = listed.filter(({ name }) => only.includes(name));
const given = {
  problems,
  days,
  seed,
  chart,
  minutes,
  ...(named.length > 0 && { [ofTraces ? 'days' : 'problems']: named }),
};
const asked = sections.filter((name) => only.includes(name) || (only.length === 0 && !ofTraces && name !== 'soak'));

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}\n`);
for (const name of asked.length > 0 ? asked : [ofTraces ? 'day' : 'planning']) {
  console.log(`## ${name}\n`);
  const startMs = Date.now();
  // A section that fails costs only its own figures.
  const met = await SECTIONS[name](given).catch((error) => console.log(`FAILED: ${error.stack}\n`));
  if (!met) process.exitCode = 1;
  console.error(`${name} took ${Math.round((Date.now() - startMs) / 1000)} s`);
}
