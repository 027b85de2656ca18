import { expect, test } from '@jest/globals';
import { asking, CATALOG, file, list, neap, workload } from './rig.ts';

const traceOf = (...lines) => ['workload,revision,kind,cpu,memory,gpus,start,end', ...lines, ''].join('\n');
const WEB = 'web,1,Deployment,1500m,1Gi,0,0,';
const LINES = [WEB, WEB, 'ci,1,Job,1500m,1Gi,0,600,1200'];
const TRACE = file('trace.csv', traceOf(...LINES));

const neapSimulate = (args, input = '') => neap(['simulate', '--catalog', CATALOG, '--duration', '1h', ...args], input);

function simulated(args, input = '') {
  const { status, stdout, stderr } = neapSimulate(['-o', 'json', ...args], input);
  if (status !== 0) throw new Error(stderr);
  return { ...JSON.parse(stdout), stderr };
}

test('the dollars are those of the machines listed, and a spreadsheet changes nothing', () => {
  const outcome = simulated(['--trace', TRACE]);
  const prices = { small: 1, large: 3 };
  const paid = outcome.machines.map(({ instanceType, start, end }) => (prices[instanceType] * (end - start)) / 3600);
  expect(outcome.dollars).toBeCloseTo(
    paid.reduce((a, b) => a + b),
    9,
  );
  expect(outcome.fresh).toBeCloseTo(2 + 1 / 6, 9);
  expect(outcome).toMatchObject({ evictions: 0, unschedulable: [], stderr: '' });
  expect(outcome.runs.map((run) => run.workload).sort()).toEqual(['ci', 'web', 'web']);
  const job = outcome.runs.find((run) => run.workload === 'ci');
  expect(job.end - job.start).toBeCloseTo(600);
  expect(job.start).toBeGreaterThanOrEqual(720);

  const saved = `\uFEFF${traceOf(...LINES.toReversed())
    .replaceAll(',', ';')
    .replaceAll('\n', '\r\n')}`;
  expect(simulated(['--trace', '-'], saved)).toEqual(outcome);
});

test('DaemonSets take room, and --boot says when a machine is usable', () => {
  const daemonSets = file('daemon-sets.json', list(workload('DaemonSet', 'logs', {}, asking(1))));
  const { machines, runs } = simulated(['--trace', '-', '-f', daemonSets, '--boot', '10s'], traceOf(WEB));
  expect(machines).toMatchObject([{ instanceType: 'large', end: 3600 }]);
  expect(runs).toHaveLength(1);
  expect(runs[0].start - machines[0].start).toBeGreaterThanOrEqual(10);
  expect(runs[0].start).toBeLessThan(120);
});

test('--ready says how long a drain waits for each pod that it has moved', () => {
  const trace = traceOf(
    ...Array(4).fill('web,1,Deployment,250m,1Gi,0,0,'),
    'big,1,Deployment,7,1Gi,0,0,300',
    'big,1,Deployment,7,1Gi,0,0,300',
  );
  const firstToLastEviction = (ready) => {
    const { runs } = simulated(['--trace', '-', '--ready', ready], trace);
    const ends = runs.filter(({ evicted }) => evicted).map(({ end }) => end);
    return Math.max(...ends) - Math.min(...ends);
  };
  expect(firstToLastEviction('1s')).toBeLessThan(120);
  expect(firstToLastEviction('2m')).toBeGreaterThanOrEqual(120);
});

test('configurations are compared, each with its own limits', () => {
  const [free, capped] = [file('free.yaml', '{}'), file('capped.yaml', 'limits: { dollarsPerHour: 1 }')];
  const { simulations } = simulated(['--trace', TRACE, '--config', free, '--config', capped]);
  expect(simulations).toMatchObject([
    { config: free, unschedulable: [] },
    { config: capped, peakNodes: 1, fresh: simulations[0].fresh },
  ]);
  expect(simulations[1].unschedulable[0].reason).toContain('limits.dollarsPerHour');
  expect(simulations[1].served).toBeLessThan(0.5);
});

test('the table says that the trace is longer than the run, and which pods got no node', () => {
  const trace = traceOf('huge,1,Job,900,1Gi,0,0,60', 'late,1,Job,1,1Gi,0,7000,7200');
  const { status, stdout } = neapSimulate(['--trace', '-'], trace);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Cost +\$0\.00$/m);
  expect(stdout).toMatch(/ {2}huge\n {4}needs 900 CPUs/);
  expect(stdout).toContain('longer than the run of 1h, which leaves out 1 pod. To play all of it, give --duration 2h.');
});

test('no duration is advised that would be refused', () => {
  const { stdout } = neapSimulate(['--trace', '-'], traceOf(WEB, 'late,1,Job,1,1Gi,0,9000000,9000060'));
  expect(stdout).toContain('which leaves out 1 pod. A run lasts 90d at most.');
  expect(stdout).not.toContain('--duration');
});

test('-o html draws the cost and the nodes', () => {
  const { stdout } = neapSimulate(['--trace', TRACE, '-o', 'html']);
  expect(stdout).toMatch(/^<!doctype html>.*aria-label="Cost per hour".*aria-label="Nodes"/s);
});

test.each([
  [['--trace', '-'], 'standard input: line 2: cpu is "lots"'],
  [['--trace', 'absent.csv'], 'absent.csv: cannot be read'],
  [['--trace', '-', '--config', '-'], 'only one of'],
  [['--trace', TRACE, '--duration', '0'], 'from 1s to 90d'],
])('%j is refused', (args, message) => {
  const { status, stdout, stderr } = neapSimulate(args, traceOf('web,1,Job,lots,1Gi,0,0,'));
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toContain(message);
});
