/** What holds a migration back, ends it or undoes it, and `neap drain` of a foreign node. */
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { BEHAVIOUR } from '../../../lab/kubelet/pod-life.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment, disruptionBudget, pod, statefulSet } from '../../../lab/workloads.ts';
import { startWorld } from '../../support/world.ts';
import { addOldNode, EMPTIED, isOwn, marked, marksOn, podsOn, POOL } from './old-nodes.ts';

const SETTINGS = { profiles: [{ name: 'general', labels: { [POOL]: 'general' } }], disruption: { emptyFor: '1h' } };
const SLOW_TO_STOP = { annotations: { [BEHAVIOUR.stopSeconds]: '600' }, spec: { terminationGracePeriodSeconds: 600 } };

let world, lab;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  await world.configure(SETTINGS);
  await world.start('run');
});
afterAll(() => world?.stop());

afterEach(async () => {
  delete lab.kubelets.boot;
  for (const kind of ['apps/v1/deployments', 'apps/v1/statefulsets', 'policy/v1/poddisruptionbudgets'])
    await lab.kube.request('DELETE', `/apis/${kind.replace(/[a-z]+$/, 'namespaces/default/$&')}`);
  for (const node of await lab.nodes()) {
    if (isOwn(node)) continue;
    lab.kubelets.halt(node.spec.providerID);
    await world.removeStranger(node.metadata.name);
  }
});

const migrate = (...args) => world.neap.command(['migrate', ...args]);
const progress = async () => JSON.parse((await migrate('status', '-o', 'json')).stdout);
const why = async (name) => JSON.parse((await world.neap.command(['why', `node/${name}`, '-o', 'json'])).stdout);
const ended = () => world.temporal.workflow.getHandle('migration').result();

/** Adds an old node, and runs the workloads on it and on no other. */
async function oldNode(name, manifests, options?) {
  const others = (await lab.nodes()).map(({ metadata }) => metadata.name);
  const cordon = (unschedulable) =>
    Promise.all(others.map((other) => lab.kube.patch(`/api/v1/nodes/${other}`, { spec: { unschedulable } })));
  await Promise.all([addOldNode(lab, name, options), cordon(true)]);
  await lab.apply(...manifests);
  for (const { metadata, spec } of manifests) await world.running(metadata.name, spec.replicas ?? 1);
  await cordon(null);
}

/** Keeps new machines from joining until the function that it returns is called. */
function holdBoots() {
  const booting = [];
  lab.kubelets.boot = (machine) => booting.push(machine);
  return Object.assign(
    () => {
      delete lab.kubelets.boot;
      for (const machine of booting) lab.kubelets.boot(machine);
    },
    { booting },
  );
}

test('bad requests are refused, and change nothing', async () => {
  const results = await Promise.all([migrate('start'), migrate('start', '-l', 'a in b'), migrate('cancel')]);
  expect(results.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual([
    expect.stringMatching(/^2 neap: choose the nodes to empty/),
    expect.stringMatching(/^2 neap: "a in b" in the selector/),
    expect.stringMatching(/^2 neap: no migration is under way/),
  ]);
  expect(await migrate('start', 'typo')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/no Node named typo/),
  });
});

test("it outlives Temporal's database", async () => {
  await oldNode('lost-1', [deployment('wiki', { cpu: 1 })]);
  const boot = holdBoots();
  await migrate('start', 'lost-1');
  await waitFor('a purchase', () => boot.booting.length > 0);
  await lab.stopTemporal({ wipe: true });
  await lab.startTemporal();
  boot();
  await marked(world, 'lost-1', EMPTIED);
  expect(await ended()).toMatchObject({ progress: { phase: 'done', nodes: 1 } });
  expect(lab.cloud.instances()).toHaveLength(1);
}, 300_000);

test('it buys first; a pause gives the nodes back; and a protected node waits until it is unprotected', async () => {
  await oldNode('a-1', [deployment('web', { cpu: 3 })]);
  await oldNode('a-2', [deployment('api', { cpu: 1 }), deployment('cron', { cpu: '100m' })]);
  await oldNode('a-kept', [deployment('db', { cpu: 1 })]);
  const protect = (value) =>
    lab.kube.patch('/api/v1/nodes/a-kept', { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': value } } });
  await protect('true');
  const boot = holdBoots();
  expect(await migrate('start', '-l', `${POOL}=general`)).toMatchObject({ code: 0 });
  await world.nodeIn('replacing', 'a-1');
  await waitFor('a purchase', () => boot.booting.length > 0);
  expect(await podsOn(lab, 'a-1')).toHaveLength(1);
  expect(marksOn(await world.node('a-2'))).toContain('taint neap.sh/migrating');
  expect((await why('a-1')).summary).toMatch(/^is being emptied: a migration/);
  expect(await migrate('start', 'a-2')).toMatchObject({ code: 2, stderr: expect.stringMatching(/is under way/) });

  expect(await migrate('pause')).toMatchObject({ code: 0, stdout: expect.stringMatching(/is paused: 0 of 3/) });
  for (const name of ['a-1', 'a-2', 'a-kept']) await marked(world, name, []);
  expect(await world.event('a-1', 'DrainRolledBack')).toContain('the migration is paused');
  expect((await why('a-2')).blockers).toMatchObject([{ kind: 'paused', remedy: 'Run: neap migrate resume' }]);
  boot();
  await world.noReservation();
  expect(await podsOn(lab, 'a-1')).toHaveLength(1);

  expect(await migrate('resume')).toMatchObject({ code: 0 });
  for (const name of ['a-1', 'a-2']) await marked(world, name, EMPTIED);
  await marked(world, 'a-kept', ['neap.sh/why']);
  expect(await progress()).toMatchObject({
    phase: 'running',
    left: 1,
    waiting: [{ name: 'a-kept', blocker: 'protected' }],
  });
  expect(await world.event('a-kept', 'MigrationBlocked')).toContain('protected by karpenter.sh/do-not-disrupt');
  expect((await why('a-kept')).blockers[0].kind).toBe('protected');
  expect((await podsOn(lab, 'a-kept')).map(({ metadata }) => metadata.labels.app)).toContain('db');

  await protect(null);
  expect(await ended()).toMatchObject({ progress: { phase: 'done', left: 0 } });
  await marked(world, 'a-kept', EMPTIED);
}, 400_000);

test('a cancel in the middle of a drain leaves the node as it was, with the pods that it still has', async () => {
  await oldNode('b-1', [statefulSet('queue', { cpu: '500m', replicas: 2, spread: false, ...SLOW_TO_STOP })]);
  await migrate('start', 'b-1');
  await waitFor('the first eviction', async () => (await podsOn(lab, 'b-1')).length === 1, { timeoutMs: 120_000 });
  expect(await migrate('cancel')).toMatchObject({ code: 0, stdout: expect.stringMatching(/was cancelled: 0 of 1/) });
  await marked(world, 'b-1', []);
  await world.sweepPassed();
  expect([(await podsOn(lab, 'b-1')).length, marksOn(await world.node('b-1'))]).toEqual([1, []]);
}, 300_000);

test('it stops, and says why, when the old autoscaler buys; a resume takes the new node in', async () => {
  await oldNode('c-1', [deployment('large', { cpu: 3, memory: '14Gi' })]);
  await world.neap.command(['pause']);
  await migrate('start', '-l', POOL);
  const { creationTimestamp } = (await world.node('c-1')).metadata;
  await waitFor('a later second', () => Date.now() > Date.parse(creationTimestamp) + 1000);
  await addOldNode(lab, 'c-2');
  const watched = await migrate('status', '--watch');
  expect(watched).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/still buying \(c-2 joined.*NodePool general/),
  });
  expect(await world.event('neap-state', 'MigrationStopped')).toContain('Stop the old autoscaler from buying');
  await world.neap.command(['resume']);
  await world.sweepPassed();
  expect([(await podsOn(lab, 'c-1')).length, marksOn(await world.node('c-1'))]).toEqual([1, []]);
  expect((await why('c-1')).blockers[0].detail).toMatch(/the old autoscaler is still buying/);

  await migrate('resume');
  expect(await ended()).toMatchObject({ progress: { phase: 'done', nodes: 2 } });
  for (const name of ['c-1', 'c-2']) await marked(world, name, EMPTIED);
}, 300_000);

test('a node that its owner deletes during the drain is left to that owner', async () => {
  await oldNode('gone-1', [deployment('huge', { cpu: '3800m' })]);
  await lab.kube.patch('/api/v1/nodes/gone-1', { metadata: { finalizers: ['karpenter.sh/termination'] } });
  const boot = holdBoots();
  await migrate('start', 'gone-1');
  await world.nodeIn('replacing', 'gone-1');
  await waitFor('a purchase', () => boot.booting.length > 0);
  await lab.kube.delete('/api/v1/nodes/gone-1');
  expect(await ended()).toMatchObject({ progress: { phase: 'done', emptied: [] } });
  await marked(world, 'gone-1', ['karpenter.sh/termination']);
  expect(await podsOn(lab, 'gone-1')).toHaveLength(1);
  boot();
  await lab.kube.patch('/api/v1/nodes/gone-1', { metadata: { finalizers: null } });
}, 300_000);

test('neap drain empties one foreign node, and leaves it as it was if a pod would be stranded or lost', async () => {
  const legacy = deployment('legacy', { spec: { nodeSelector: { legacy: 'true' } } });
  await oldNode('d-1', [deployment('shop', { cpu: 1 }), legacy, pod('debug')], { labels: { legacy: 'true' } });
  const drain = (...flags) => world.neap.command(['drain', 'd-1', ...flags]);
  expect(await drain()).toMatchObject({ code: 1, stdout: expect.stringMatching(/debug has no controller/) });
  await drain('--force');
  expect(await world.event('d-1', 'DrainRolledBack')).toMatch(/pod default\/legacy-.* has nowhere to go/);
  await marked(world, 'd-1', []);
  expect(await podsOn(lab, 'd-1')).toHaveLength(3);

  await lab.remove(legacy);
  await waitFor('the stranded pod to go', async () => (await lab.pods('legacy')).length === 0);
  expect(await drain('--force')).toMatchObject({ code: 0, stdout: expect.stringMatching(/kubectl delete node/) });
  await marked(world, 'd-1', EMPTIED);
  const [moved] = await world.running('shop', 1);
  expect(isOwn(await world.node(moved.spec.nodeName))).toBe(true);

  await lab.kube.patch('/api/v1/nodes/d-1', { spec: { unschedulable: null } });
  await marked(world, 'd-1', []);
}, 300_000);

test('neap uninstall cleans up after it', async () => {
  await oldNode('e-2', [statefulSet('log', { replicas: 2, spread: false, ...SLOW_TO_STOP })]);
  await oldNode('e-3', [deployment('pinned')]);
  await lab.apply(disruptionBudget('pinned', { app: 'pinned', maxUnavailable: 0 }));
  await addOldNode(lab, 'e-1');
  await migrate('start', '--all');
  await marked(world, 'e-1', EMPTIED);
  await world.nodeIn('draining', 'e-2');

  expect(await world.neap.command(['uninstall'])).toMatchObject({ code: 0 });
  for (const name of ['e-1', 'e-2', 'e-3']) expect(marksOn(await world.node(name))).toEqual([]);
  expect(await migrate('status')).toMatchObject({ code: 2, stderr: expect.stringMatching(/no migration/) });
}, 400_000);
