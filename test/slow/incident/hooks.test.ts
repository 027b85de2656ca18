import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { machineOf, phaseOf } from '../../support/world.ts';
import { startRelease } from './release.ts';

const LONG = { timeoutMs: 120_000 };
const REGISTRATION_MS = 20_000;

const profile = (name, hooks, more = {}) => ({ name, hooks, ...more });
const onProfile = (name, more = {}) =>
  deployment('web', { cpu: 1, spec: { nodeSelector: { 'neap.sh/profile': name }, ...more } });

let world, lab;
beforeAll(async () => {
  const spot = { requirements: [{ key: 'neap.sh/capacity-type', values: ['spot'] }] };
  world = await startRelease((lab) => ({
    aws: { ...lab.config.aws, interruptionQueue: lab.cloud.queue.name },
    launch: { cloudLag: '2s', registrationTimeout: `${REGISTRATION_MS}ms` },
    steering: { timeout: '1s' },
    disruption: { emptyFor: '1s', canaryFor: '0s', surge: false },
    profiles: [
      profile('use', { beforeUse: [{ name: 'images' }, { name: 'scan' }] }),
      profile('brief', {
        beforeUse: [{ name: 'images', timeout: '3s' }],
        beforeDrain: [{ name: 'lead', timeout: '3s' }],
      }),
      profile('drain', { beforeDrain: [{ name: 'lead' }] }, spot),
    ],
  }));
  lab = world.lab;
}, 300_000);
afterEach(() => world.clear());
afterAll(() => world?.stop());

const isAwaited = ({ metadata }, hook) => /^until /.test(metadata.annotations?.[`hook.neap.sh/${hook}`] ?? '');
const awaiting = (hook, name?) =>
  waitFor(
    `the hook ${hook} to be asked`,
    async () =>
      (await lab.nodes()).find((node) => isAwaited(node, hook) && node.metadata.name === (name ?? node.metadata.name)),
    LONG,
  );
/** That DaemonSet tolerates no taint of Neap's. */
const logAgentOn = (name) =>
  waitFor('a DaemonSet pod on the node', async () => {
    const query = { fieldSelector: `spec.nodeName=${name}`, labelSelector: 'app=log-agent' };
    return (await lab.kube.list('/api/v1/pods', query)).length > 0;
  });
const isPending = async () => (await lab.pods('web')).every(({ spec }) => !spec.nodeName);

test('hooks are asked and answered while Temporal is down, and the node stays closed until then', async () => {
  const bought = world.ledger();
  lab.kubelets.bootTime = () => 8000;
  await lab.apply(onProfile('use'));
  await waitFor('a machine', () => bought().length === 1);
  await lab.stopTemporal();
  const { name } = (await awaiting('scan')).metadata;
  await world.annotate(name, { 'hook.neap.sh/images': 'done' });
  await logAgentOn(name);
  expect(await isPending()).toBe(true);
  await world.annotate(name, { 'hook.neap.sh/scan': null });
  await world.running('web', 1);
  await lab.startTemporal();
  await waitFor('the node to be ready', async () => phaseOf(await world.node(name)) === 'ready', LONG);
  expect(bought()).toHaveLength(1);
}, 400_000);

test('a new node waits for its hooks past the registration timeout, and no second one is bought', async () => {
  const bought = world.ledger();
  await lab.apply(onProfile('use'));
  const node = await awaiting('images');
  const { name } = node.metadata;
  await world.workflowOf(node).signal('hookDone', { name: 'images' });
  await world.workflowOf(node).signal('hookDone', 7);
  await world.waiting(node, /^the before-use hook scan, until/);
  await waitFor('the registration timeout', () => Date.now() > bought()[0].launchedAtMs + REGISTRATION_MS);
  await world.sweepPassed();
  await world.sweepPassed();

  await logAgentOn(name);
  expect([await isPending(), phaseOf(await world.node(name))]).toEqual([true, 'initializing']);
  expect((await world.neap.command(['why', `node/${name}`])).stdout).toContain('the before-use hook scan');

  await world.annotate(name, { 'hook.neap.sh/scan': 'done' });
  expect((await world.running('web', 1))[0].spec.nodeName).toBe(name);
  expect(bought()).toHaveLength(1);
}, 400_000);

test("a drain waits for its replacement's hooks for longer than for a node that has none", async () => {
  const answer = (name) => world.annotate(name, { 'hook.neap.sh/images': 'done', 'hook.neap.sh/scan': 'done' });
  await lab.apply(onProfile('use'));
  const old = (await awaiting('scan')).metadata.name;
  await answer(old);
  await world.running('web', 1);
  await world.drift(old);
  const replacement = (await awaiting('scan')).metadata.name;
  const usualEndMs = Date.now() + 2 * REGISTRATION_MS;
  await waitFor('the usual wait to be over', () => Date.now() > usualEndMs, LONG);
  expect(phaseOf(await world.node(old))).toBe('replacing');

  await answer(replacement);
  await world.nodeGone(old);
  expect(await world.events(old, 'DrainRolledBack')).toEqual([]);
}, 500_000);

test('a hook that is never answered times out', async () => {
  const { name } = (await world.deploy(onProfile('brief'))).metadata;
  await lab.scale('web', 0);
  await world.nodeGone(name);
  expect(
    (await world.events(name, 'HookTimedOut')).map(({ message }) => /before-\w+ hook \w+/.exec(message)[0]).sort(),
  ).toEqual(['before-drain hook lead', 'before-use hook images']);
}, 300_000);

test('a drain waits for its hook, gives way to protection and paused evictions, and asks anew', async () => {
  const node = await world.deploy(onProfile('drain'));
  const { name } = node.metadata;
  const withdrawn = () =>
    waitFor('the hook to be withdrawn', async () => !(await world.annotationsOf(name))['neap.sh/hooks']);
  // Its replacements have the hook too.
  const answerOthers = async () => {
    for (const other of await lab.nodes())
      if (other.metadata.name !== name && isAwaited(other, 'lead')) await world.workflowOf(other).signal('hookDone');
  };

  await world.workflowOf(node).signal('hookDone');
  await world.exec('drain', name);
  await awaiting('lead', name);
  await world.exec('protect', name);
  await withdrawn();
  await world.exec('unprotect', name);

  await world.drift(name);
  await awaiting('lead', name);
  await world.exec('pause', '--evictions');
  await withdrawn();
  await world.exec('resume', '--evictions');

  await awaiting('lead', name);
  expect(await world.isUntouched('web', name)).toBe(true);
  await world.workflowOf(node).signal('hookDone');
  await world.nodeGone(name);
  await lab.scale('web', 0);
  await waitFor('no machine', async () => (await answerOthers(), lab.cloud.live().length === 0));
}, 400_000);

test('a spot notice cuts a hook short, so that the pod has its grace period', async () => {
  const node = await world.deploy(onProfile('drain', { terminationGracePeriodSeconds: 80 }));
  const { name } = node.metadata;
  await world.exec('drain', name);
  await awaiting('lead', name);
  lab.cloud.interrupt(machineOf(node), { afterMs: 120_000 });
  expect(await world.event(name, 'HookTimedOut')).toContain('before-drain hook lead');
  await waitFor('the pod to be evicted', async () => !(await world.isUntouched('web', name)));
  await lab.scale('web', 0);
  await world.workflowOf(await awaiting('lead')).signal('hookDone');
}, 400_000);
