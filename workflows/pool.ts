/** The only writer of one cloud node pool: makes it, grows it, removes its machines by name, and deletes it when idle. */
import {
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  log,
  setHandler,
  sleep,
  uuid4,
} from '@temporalio/workflow';
import type { RemovalTarget } from '../activities/kubernetes/removal-check.ts';
import type { PoolReading, PoolView } from '../activities/pools/pool-activities.ts';
import { formatDuration, type Millis } from '../model/duration.ts';
import { observedSignal } from '../model/node-messages.ts';
import {
  growSignal,
  type PoolRequest,
  REMOVE_SIGNAL,
  servingQuery,
  terminatingSignal,
} from '../model/pool-messages.ts';
import { counted } from '../model/wording.ts';
import { nodeWorkflowId } from '../model/workflow-names.ts';
import { asUnknown, cloud, mustRollOver, ONCE_AND_NOW } from './calls.ts';
import { Desk, type PoolState } from './pool/desk.ts';
import { beginRaise, endRaise, isStuck, pursue, takeBack } from './pool/raise.ts';

/** Nodes that empty together ask within moments of each other. */
const GATHER_MS = 1000;
const REMOVALS_PER_CALL = 100;

export async function pool(name: string, carried?: PoolState): Promise<string> {
  const desk = new Desk(name, carried);
  const { state } = desk;
  listen(desk);

  // Each turn reads the pool, makes one call at most, and waits.
  for (;;) {
    if (mustRollOver()) await continueAsNew<typeof pool>(name, state);
    await followOperation(desk);
    state.woken = false;
    const { pool: found, ...policy } = await cloud('Read the pool').readPool(name, state.raise?.before);
    await dropOverdue(desk, found);

    if (typeof found === 'object') await tend(desk, found, policy);
    else if (state.operation) await desk.poll(`the cloud to ${state.operation.what}`);
    else if (state.raise) await endRaise(desk, { cause: 'stale', message: `pool ${name} was deleted from outside` });
    else if (found === 'foreign' && state.waiting.length > 0)
      await desk.answer([...state.waiting], {
        cause: 'configuration',
        message: `pool ${name} exists, and is not Neap's`,
      });
    else if (state.waiting.length > 0) await create(desk, policy);
    else if (Object.keys(state.removals).length > 0) await removeMachines(desk);
    else if (!state.woken)
      return found ? "Left alone: the pool does not carry this cluster's ownership tag." : 'The pool is gone.';
  }
}

function listen(desk: Desk): void {
  const { state } = desk;
  setHandler(
    growSignal,
    (request: Partial<PoolRequest> | null | undefined) => {
      const { launchId, count = 0, spec, notAfterMs } = request ?? {};
      const sound =
        typeof launchId === 'string' && Number.isSafeInteger(count) && count > 0 && typeof notAfterMs === 'number';
      if (sound && spec?.name === desk.name)
        desk.hear({ launchId, count, spec, notAfterMs, repeat: request?.repeat === true });
      else log.warn('Ignored a malformed grow signal');
    },
    { description: 'For a launch: add machines.' },
  );
  setHandler(
    defineSignal<[Partial<RemovalTarget> | null | undefined]>(REMOVE_SIGNAL),
    (target) => {
      const id = target?.machine?.id;
      if (typeof id !== 'string') return log.warn('Ignored a malformed remove signal');
      state.woken ||= !Object.hasOwn(state.removals, id);
      state.removals = { ...state.removals, [id]: target as RemovalTarget };
    },
    { description: "For a node's workflow: end this drained machine." },
  );
  setHandler(observedSignal, () => void (state.woken = true), { description: 'For the sweep: look again.' });
  setHandler(servingQuery, () => [...state.waiting, ...(state.raise?.orders ?? [])].map(({ launchId }) => launchId));
}

async function followOperation({ state, name }: Desk): Promise<void> {
  if (!state.operation) return;
  const { handle, what } = state.operation;
  const outcome = await cloud(`See whether the cloud is done: ${what}`).followOperation(handle);
  if (!outcome.over) return;
  state.operation = undefined;
  state.failure ??= outcome.failure;
  if (outcome.failure)
    log.warn(`Pool ${name}: the cloud failed to ${what}: ${outcome.failure.message}`, { event: 'PoolCallFailed' });
}

/** A launch that has waited too long is told to look elsewhere. One whose earlier word was lost is, once all is still. */
async function dropOverdue(desk: Desk, found: PoolReading['pool']): Promise<void> {
  const { waiting, operation, raise } = desk.state;
  const late = waiting.filter(({ notAfterMs, repeat }) => !repeat && Date.now() > notAfterMs);
  const busy = operation !== undefined || (typeof found === 'object' && found.busy);
  await desk.answer(
    late,
    busy
      ? { cause: 'capacity', message: `pool ${desk.name} stayed busy` }
      : { cause: 'expired', message: 'the launch waited too long' },
  );
  if (busy || raise || (typeof found === 'object' && found.target > found.running)) return;
  await desk.answer(
    waiting.filter(({ repeat }) => repeat),
    { cause: 'stale', message: "the pool's workflow was lost" },
  );
}

async function create(desk: Desk, { patience }: Omit<PoolReading, 'pool'>): Promise<void> {
  const { state } = desk;
  const [first] = state.waiting.filter(({ repeat }) => !repeat);
  if (state.createToken !== undefined && state.failure) return failCreation(desk);
  if (!first) return;
  if (state.createToken === undefined) {
    Object.assign(state, { createToken: uuid4(), failure: undefined });
    for (const order of state.waiting) order.notAfterMs = Math.max(order.notAfterMs, Date.now() + patience);
  }
  const call = await cloud('Make the pool, empty', ONCE_AND_NOW)
    .createPool(first.spec, state.createToken ?? '')
    .catch(asUnknown);
  if (call.kind === 'refused') state.failure = call.shortfall;
  else await desk.after('make the pool', call);
  if (call.kind === 'started' && !call.operation) await desk.poll('the cloud to list the pool');
}

async function failCreation(desk: Desk): Promise<void> {
  const { state } = desk;
  const failure = state.failure ?? { cause: 'configuration', message: `the cloud could not make pool ${desk.name}` };
  Object.assign(state, { createToken: undefined, failure: undefined });
  await desk.answer([...state.waiting], failure);
}

/** Whether the pool lacks machines that are not worth waiting for. */
function staysShort(state: PoolState, found: PoolView, patience: Millis): boolean {
  state.shortSinceMs = found.target > found.running ? (state.shortSinceMs ?? Date.now()) : undefined;
  return (
    state.shortSinceMs !== undefined && (found.failure !== undefined || Date.now() >= state.shortSinceMs + patience)
  );
}

async function tend(desk: Desk, found: PoolView, { patience, idleFor }: Omit<PoolReading, 'pool'>): Promise<void> {
  const { state } = desk;
  if (state.raise) return pursue(desk, state.raise, found, patience);
  const hopeless = staysShort(state, found, patience);
  if (state.operation) return desk.poll(`the cloud to ${state.operation.what}`);
  if (found.busy) return desk.poll('the pool to be free');
  if (hopeless) return mend(desk, found);
  state.takeBacks = undefined;

  const empty = found.target === 0 && found.marks.length === 0;
  if (found.broken && state.createToken !== undefined) await failCreation(desk);
  if (found.broken && empty) return remove(desk);
  state.createToken = undefined;
  state.emptySinceMs = empty ? (state.emptySinceMs ?? Date.now()) : undefined;

  const wanted = state.waiting.some(({ repeat }) => !repeat);
  if (Object.keys(state.removals).length > 0 && (state.raisedLast === true || !wanted)) return removeMachines(desk);
  if (wanted) return beginRaise(desk, found, patience);
  return rest(desk, found, idleFor);
}

/** A target that will not come down holds up no removal, and sends launches elsewhere. */
async function mend(desk: Desk, found: PoolView): Promise<void> {
  const { state } = desk;
  if (!isStuck(desk, found)) return takeBack(desk, found);
  const message = `pool ${desk.name} lacks machines, and its target cannot be lowered`;
  await desk.answer([...state.waiting], found.failure ?? { cause: 'capacity', message });
  return state.raisedLast && Object.keys(state.removals).length > 0 ? removeMachines(desk) : takeBack(desk, found);
}

async function rest(desk: Desk, found: PoolView, idleFor: number): Promise<void> {
  const { emptySinceMs, woken } = desk.state;
  if (found.target > found.running || found.marks.length > found.running) return desk.poll('machines to come or go');
  if (emptySinceMs === undefined) return desk.wait('a launch or a removal');
  const leftMs = emptySinceMs + idleFor - Date.now();
  return leftMs > 0 || woken
    ? desk.wait(`a launch; it is deleted once empty for ${formatDuration(idleFor)}`, leftMs)
    : remove(desk);
}

async function remove(desk: Desk): Promise<void> {
  await desk.after(
    'delete the pool',
    await cloud('Delete the empty pool', ONCE_AND_NOW).deletePool(desk.name).catch(asUnknown),
  );
}

async function removeMachines(desk: Desk): Promise<void> {
  const { state } = desk;
  state.raisedLast = false;
  if (!state.backlog) await sleep(GATHER_MS, { summary: 'For other nodes to ask' });
  const targets = Object.values(state.removals).slice(0, REMOVALS_PER_CALL);
  const removal = (count: number) => `remove ${counted(count, 'drained machine')}`;
  const call = await cloud(`Check again, and ${removal(targets.length)}`, ONCE_AND_NOW)
    .removeFromPool(desk.name, targets)
    .catch(asUnknown);

  // A node whose machine was not taken asks again, so that one bad request cannot fail every call after it.
  const { leaving, refused } = 'leaving' in call ? call : { leaving: [] as string[], refused: [] };
  const settled =
    call.kind === 'started' || call.kind === 'retry'
      ? [...leaving, ...refused]
      : targets.map(({ machine }) => machine.id);
  state.removals = Object.fromEntries(Object.entries(state.removals).filter(([id]) => !settled.includes(id)));
  state.backlog = call.kind === 'started' && settled.length < targets.length;
  await Promise.all(
    settled.map((id) => {
      const node = getExternalWorkflowHandle(nodeWorkflowId(id));
      const told = leaving.includes(id)
        ? node.signal(terminatingSignal)
        : node.signal(observedSignal, { machineInDoubt: true });
      return told.catch(asUnknown);
    }),
  );
  if (call.kind !== 'started') await desk.after(removal(targets.length), call);
  else if (call.operation !== undefined) await desk.after(removal(leaving.length), call);
}
