import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import pino from 'pino';
import { HistoryRecorder } from '../../../activities/history/recorder.ts';
import { readHistory } from '../../../cli/history/read.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment, disruptionBudget } from '../../../lab/workloads.ts';
import { pruneSweeps } from '../../../workers/dispatcher/history/sweep-pruning.ts';
import { inZone, machineOf, onlyTypes, startWorld } from '../../support/world.ts';

let world, lab, cloud;
beforeAll(async () => {
  world = await startWorld();
  ({ lab, cloud } = world);
  await configure();
  await world.start('run');
});
afterEach(async () => {
  await configure();
  await world.backToZero();
});
afterAll(() => world?.stop());

const configure = (disruption = {}, more = {}) =>
  world.configure({
    profiles: [
      {
        name: 'default',
        requirements: [
          { key: 'neap.sh/capacity-type', values: ['spot'] },
          ...onlyTypes('c5.large', 'm5.large', 'r5.large'),
        ],
      },
    ],
    aws: { interruptionQueue: cloud.queue.name },
    disruption: { surge: false, ...disruption },
    ...more,
  });
const app = (name) => deployment(name, { cpu: 1, spec: inZone('us-east-1a') });
const ask = async (...args) => JSON.parse((await world.neap.command(['history', ...args, '-o', 'json'])).stdout);
const entryOf = (kind, subject) =>
  waitFor(`a ${kind} of ${subject}`, async () => (await ask(subject)).entries.find((entry) => entry.kind === kind));

test('a pod that is deleted at a hard deadline is told so, as is its Deployment', async () => {
  await lab.apply(disruptionBudget('stuck', { app: 'stuck', minAvailable: 1 }));
  const node = await world.deploy(app('stuck'));
  const [{ metadata }] = await lab.pods('stuck');
  await configure({ forceExpireAfter: '1s' }, { launch: { cloudLag: '2s', registrationTimeout: '20s' } });

  expect(await world.event(metadata.name, 'Deleted')).toMatch(
    /^Neap deleted this pod .*\(expiry.*, and the hard deadline came/,
  );
  await configure();
  expect(await world.event('stuck', 'PodDeleted')).toMatch(/^Neap deleted pod stuck-/);
  expect(await entryOf('eviction', `pod/default/${metadata.name}`)).toMatchObject({
    what: `Deleted pod default/${metadata.name}`,
    cause: 'expiry',
    machine: machineOf(node),
  });
});

test('a machine that is terminated from outside has its removal, and its pods are told why they went', async () => {
  const node = await world.deploy(app('lost'));
  const { id, priceMicros } = cloud.live()[0];
  cloud.terminate(id);
  expect(await entryOf('removal', `node/${node.metadata.name}`)).toMatchObject({
    cause: 'outside',
    hourlyCostChange: -priceMicros / 1e6,
  });
  expect(await world.event('lost', 'PodDeleted')).toMatch(/terminated from outside, and its machine has gone\.$/);
});

test('a change to the file that is refused is there, with its reason', async () => {
  await world.neap.configure({ limits: { nodes: 'many' } });
  const { reason } = await waitFor('the refusal', async () =>
    (await ask()).entries.find(({ what }) => what.startsWith('Refused a change')),
  );
  expect(reason).toContain('limits.nodes');
});

test('sweeps that found nothing are deleted, but for the last five and one that adopted a machine', async () => {
  const node = await world.deploy(app('adopted'));
  await world.noReservation();
  await world.workflowOf(node).terminate();
  await entryOf('adoption', `node/${node.metadata.name}`);
  const sweeps = () => world.workflows("WorkflowType = 'sweep' AND ExecutionStatus = 'Completed'");
  const count = (await sweeps()).length;
  await waitFor('more sweeps', async () => (await sweeps()).length >= count + 7);
  const schedule = world.temporal.schedule.getHandle('sweep');
  await schedule.pause();
  await waitFor(
    'no sweep',
    async () => (await world.workflows("WorkflowType = 'sweep' AND ExecutionStatus = 'Running'")).length === 0,
  );

  const before = await sweeps();
  const results = await Promise.all(before.map((id) => world.temporal.workflow.getHandle(id).result()));
  const kept = before.filter(
    (_id, index) => index < 5 || Object.values(results[index]).some(({ length }) => length > 0),
  );
  expect(kept.length).toBeLessThan(before.length);
  await pruneSweeps(world.temporal, 0);
  await waitFor('the deletions', async () => (await sweeps()).length <= kept.length, { timeoutMs: 120_000 });
  expect(await sweeps()).toEqual(kept);
  expect(results.filter((_result, index) => kept.includes(before[index]))).toContainEqual(
    expect.objectContaining({ adopted: [machineOf(node)] }),
  );
  await schedule.unpause();
  await world.sweepPassed();

  // The new workflow was not told the price.
  const { priceMicros } = cloud.live()[0];
  await lab.scale('adopted', 0);
  const removal = await entryOf('removal', `node/${node.metadata.name}`);
  expect(removal).toMatchObject({ cause: 'empty', hourlyCostChange: -priceMicros / 1e6 });
});

test('a drain by the dispatcher while Temporal is down has its Events at once, and its entries afterwards', async () => {
  const node = await world.deploy(app('warned'));
  await lab.stopTemporal();
  cloud.interrupt(machineOf(node));
  expect(await world.event('warned', 'PodEvicted')).toMatch(
    /^Neap evicted pod warned-.* \(interruption\): .*spot machine/,
  );
  const evictedByMs = Date.now();
  await lab.startTemporal();
  const { time, cause } = await entryOf('eviction', 'deployment/default/warned');
  expect([Date.parse(time) <= evictedByMs, cause]).toEqual([true, 'interruption']);
  await world.running('warned', 1);
});

test('machines that have no entries, as after an upgrade, are shown from their workflows', async () => {
  const lives = ({ entries }) =>
    entries
      .filter(({ kind }) => kind === 'purchase' || kind === 'removal')
      .map(({ kind, what, machine, reason, hourlyCostChange, workflowId }) => ({
        kind,
        what,
        machine,
        reason,
        hourlyCostChange,
        workflowId,
      }));
  const node = await world.deploy(app('old'));
  await lab.scale('old', 0);
  await world.workflowOf(node).result();
  const subject = `node/${node.metadata.name}`;
  await entryOf('removal', subject);
  const [purchase, removal] = lives(await ask(subject));

  const runs = () => Array.fromAsync(world.temporal.workflow.list({ query: "WorkflowType = 'history'" }));
  for (const { workflowId, runId } of await runs())
    await world.temporal.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId, runId },
    });
  const deletedMs = Date.now();
  await waitFor('no run', async () => (await runs()).length === 0, { timeoutMs: 120_000 });

  expect(lives(await ask(subject))).toEqual([purchase, removal]);
  const all = await ask();
  expect(
    lives(all)
      .filter(({ kind }) => kind === 'purchase')
      .map(({ machine }) => machine)
      .sort(),
  ).toEqual(
    cloud
      .instances()
      .map(({ id }) => id)
      .sort(),
  );
  expect(Date.parse(all.completeSince)).toBeGreaterThanOrEqual(deletedMs);
  expect((await world.neap.command(['history'])).stdout).toMatch(
    /The history reaches back to .*\nTemporal keeps it for at least 1d/,
  );
});

test('a burst is stored whole, in memos of a bounded size, and what is no entry is left out', async () => {
  const startMs = Date.now();
  const entries = Array.from({ length: 1000 }, (_, n) => ({
    kind: 'eviction',
    what: `burst ${n}`,
    reason: 'x'.repeat(200),
  }));
  await new HistoryRecorder(world.temporal, pino({ level: 'silent' })).record(...entries);
  const fake = { atMs: Date.now(), kind: 'eviction', what: 'burst' };
  for (const sent of [
    null,
    'text',
    [null, { ...fake, pods: 3 }, { ...fake, atMs: 1e99 }],
    [{ ...fake, more: 'x'.repeat(1e5) }],
    [{ ...fake, what: 'burst last' }],
  ])
    await world.temporal.workflow.getHandle('history').signal('record', sent);

  const burst = await waitFor('the burst', async () => {
    const found = (await readHistory(world.temporal, startMs)).entries.filter(({ what }) => what.startsWith('burst'));
    return found.length > 1000 && found.at(-1).what === 'burst last' && found;
  });
  expect(burst.map(({ what }) => what).sort()).toEqual([...entries.map(({ what }) => what), 'burst last'].sort());
  const runs = await Array.fromAsync(world.temporal.workflow.list({ query: "WorkflowType = 'history'" }));
  expect(Math.max(...runs.map(({ memo }) => JSON.stringify(memo).length))).toBeLessThan(41_000);
});
