/** The node and disruption workflows as plain functions, for nodes that are tainted and stay. */
import { beforeEach, expect, jest, test } from '@jest/globals';

const nothing = () => undefined;
const handlers = new Map();
/** `patched` is false while the history that a worker of release 0.1.0 wrote is replayed. */
const world = { patched: true, calls: [], onSignal: nothing };

jest.unstable_mockModule('@temporalio/workflow', () => ({
  ...Object.fromEntries(['Query', 'Signal', 'Update'].map((kind) => [`define${kind}`, (name) => name])),
  ...{ continueAsNew: nothing, sleep: nothing, upsertSearchAttributes: nothing, CancellationScope: {} },
  condition: async (isTrue) => isTrue(),
  isCancellation: () => false,
  log: { info: nothing, warn: nothing },
  patched: () => world.patched,
  setHandler: (name, handler) => handlers.set(name, handler),
  workflowInfo: () => ({ searchAttributes: {}, typedSearchAttributes: { get: nothing } }),
}));
const activity = (name) => async () => {
  world.calls.push(name);
  return /sync/.test(name) ? { node: { name: 'one', uid: 'one', ready: true }, policy: {} } : { kind: 'clear' };
};
const activities = () => new Proxy({}, { get: (_target, name) => activity(name) });
jest.unstable_mockModule('../../../workflows/calls.ts', () => ({
  ...{ cloud: activities, kubernetes: activities, asUnknown: nothing, pollDelay: () => 1, ONCE_AND_NOW: {} },
  shouldContinueAsNew: () => false,
}));
jest.unstable_mockModule('../../../workflows/children.ts', () => ({
  startDetached: nothing,
  trySignal: async (workflowId, _signal, instruction) => (world.onSignal(workflowId, instruction), true),
}));
jest.unstable_mockModule('../../../workflows/details.ts', () => ({ showDetails: nothing, timerFor: nothing }));
const { disruption } = await import('../../../workflows/disruption.ts');
const { NodeContext } = await import('../../../workflows/node/context.ts');
const { drain } = await import('../../../workflows/node/drain.ts');
const { handleNodeSignals } = await import('../../../workflows/node/signals.ts');

beforeEach(() => void Object.assign(world, { patched: true, calls: [] }));

const newNode = () => new NodeContext({ machine: { id: 'one' }, reason: '', adopted: false }, undefined);

test.each([
  ['rebalance', ['syncStayingNode', 'evictChosenPods']],
  ['drift', ['syncNode', 'evictPods', 'terminateMachine']],
])('a drain for %s calls %j, since a worker of 0.1.0 knows only the activities of a removal', async (cause, calls) => {
  const context = newNode();
  const current = { cause, reason: '', pods: ['web'], step: 'draining', sinceMs: 0, hadNode: true, blockedFor: 0 };
  context.state.drain = current;
  await drain(context, current);
  await drain(context, current);
  expect(world.calls).toEqual(calls);
});

test.each([
  ['rebalance', true, 'rebalance'],
  ['rebalance', false, undefined],
  ['drift', false, 'drift'],
])('an instruction for %s, with the patch %s, makes the request %s', (reason, patched, cause) => {
  world.patched = patched;
  const context = newNode();
  handleNodeSignals(context);
  handlers.get('instruct')({ moveId: 'D', step: 'close', reason, why: '', notAfterMs: Infinity });
  expect(context.state.request?.cause).toBe(cause);
});

/** Returns the instructions that it sent. Each node obeys at once, and has no record of a drain that it has finished. */
async function run(reason, last) {
  const sent = [];
  world.onSignal = (workflowId, { step }) => {
    const machineId = workflowId.replace(/.*\//, '');
    const isRepeated = sent.includes(`${step} ${machineId}`);
    sent.push(`${step} ${machineId}`);
    const outcome = { close: 'closed', drain: isRepeated ? 'kept' : last, release: 'kept' }[step];
    handlers.get('report')({ machineId, outcome });
  };
  const [members, alsoTainted] = ['one', 'two'].map((name) => [{ machineId: name, nodeName: name }]);
  await disruption({ id: 'D', reason, why: '', members, alsoTainted, atOnce: 1, notAfterMs: Infinity });
  return sent;
}

test.each([
  ['consolidation', 'removed'],
  ['rebalance', 'rebalanced'],
])('a %s taints the other nodes first, never drains them, and releases them last', async (reason, last) => {
  expect(await run(reason, last)).toEqual(['close one', 'close two', 'drain one', 'release two']);
});

test('a disruption that a worker of 0.1.0 began sends what that worker sent', async () => {
  world.patched = false;
  expect(await run('consolidation', 'removed')).toEqual(['close one', 'drain one']);
  expect(await run('rebalance', 'rebalanced')).toEqual(['close one', 'drain one', 'drain one']);
});
