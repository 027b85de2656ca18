/** The dispatcher's parts take their waits from the configuration. */
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { parseConfig } from '../../../model/config/document.ts';
import { podId, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { gangDemandsOf } from '../../../workers/dispatcher/gangs/gang-demand.ts';
import { PlaceholderSwaps } from '../../../workers/dispatcher/gangs/placeholder-swaps.ts';
import { PendingPods } from '../../../workers/dispatcher/provisioning/pending-pods.ts';
import { member, placeholder } from '../../support/gangs.ts';
import { pod } from '../planner/builders.ts';

const MINUTE = 60_000;
const nothing = () => undefined;

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** What `look` gives a second before the time is up, and a second after. */
function around(minutes, look) {
  jest.advanceTimersByTime(minutes * MINUTE - 1000);
  const before = look();
  jest.advanceTimersByTime(2000);
  return [before, look()];
}

test('a pod that twice did not run on its new node is not bought for until backoff.fruitless has passed', () => {
  const config = parseConfig('backoff: {fruitless: 42m}', 'test');
  const web = pod('web', { cpu: '1' });
  const context = {
    store: { saver: () => nothing },
    config: () => config,
    now: Date.now,
    cache: { pending: new Map([[podId(web), web]]), nodes: { items: new Set(['a', 'b']) }, podsOn: () => [] },
    fleet: { takeover: { stored: { fruitless: [] } } },
    metrics: { unplaceablePods: { reset: nothing, inc: nothing } },
  };
  const pending = new PendingPods(context, { refuse: nothing });
  const buyingAgain = { nodes: [{ pods: [podId(web)] }], placements: [], unschedulable: [] };
  for (const name of ['a', 'b']) {
    const launch = { reservation: {}, trackedSinceMs: Date.now() };
    pending.noteArrivals([{ launch, node: { name, uid: name }, plannedPods: { [web.shape.key]: 1 } }]);
    pending.review(buyingAgain, { pending: [web], nodes: [] });
  }
  expect(around(42, () => pending.eligible)).toEqual([[], [web]]);
});

test('a node that a placeholder has left is kept for the real pod until gangs.swapFor has passed', () => {
  const config = parseConfig('gangs: {swapFor: 7m}', 'test');
  const real = podRecord(member('app', 0, 1));
  const context = {
    config: () => config,
    now: Date.now,
    cache: { gangPods: new Map([[podId(real), real]]), pending: new Map() },
  };
  const swaps = new PlaceholderSwaps();
  const sources = { swaps, admittedGangs: { all: new Map() }, requests: { review: () => [] }, memos: new Map() };
  swaps.onStopping({ ...podRecord(placeholder('app', 0, 1)), nodeName: 'left' }, Date.now());
  expect(around(7, () => [...gangDemandsOf(context, sources).swaps.keys()])).toEqual([['left'], []]);
});
