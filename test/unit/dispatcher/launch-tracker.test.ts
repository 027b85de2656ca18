import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { pod, S } from '../planner/builders.ts';
import { FakeCluster, planNow } from './fake-term.ts';

let cluster, term, order;
beforeEach(async () => {
  cluster = new FakeCluster('launch: {registrationTimeout: 10m}');
  term = await cluster.lead();
  cluster.addPod(pod('web', { cpu: '1' }));
  await planNow(term);
  [order] = cluster.outbox.launches;
});
afterEach(() => cluster.stop());

const causes = () => term.backoffs.stored().map(({ cause }) => cause);

async function finish(result) {
  cluster.finish(order, result);
  await waitFor('the launch to end', () => !term.tracker.awaitsAnswer);
}

test('a snapshot shows that a machine has failed to register, and only a round acts on it', async () => {
  const machine = cluster.addMachine(S, order.request.id);
  await finish({ machines: [machine] });
  cluster.nowMs += 10 * 60_000 - 1;
  await term.loop.round();
  expect(term.tracker.snapshot().progress(machine.id)).toBe('starting');

  cluster.nowMs += 1;
  cluster.saved.length = 0;
  const state = term.tracker.snapshot();
  term.prepare(state);
  expect(state.progress(machine.id)).toBe('failed');
  expect([causes(), cluster.saved, term.breaker.failuresOf('default')]).toEqual([[], [], undefined]);

  await term.loop.round();
  expect(causes()).toEqual(['registration']);
  expect(term.breaker.failuresOf('default')).toMatchObject({ count: 1, lastMs: cluster.nowMs });
  expect(cluster.fleet.open.map(({ id }) => id)).not.toContain(order.request.id);
});

test('a launch that the cloud refuses backs its offering off for backoff.capacity, and is planned again at once', async () => {
  await finish({ shortfall: { cause: 'capacity', message: 'sold out' } });
  expect(causes()).toEqual(['capacity']);
  expect(await term.loop.round()).toBe(true);
  expect(cluster.outbox.launches).toHaveLength(2);

  cluster.nowMs += cluster.config.backoff.capacity;
  expect(causes()).toEqual([]);
});

test('a machine that the cloud reclaims before it has registered does not count against its profile', async () => {
  const machine = cluster.addMachine(S, order.request.id);
  await finish({ machines: [machine] });
  await term.tracker.noteSpotNotice(machine, 'reclaim', 'it is being reclaimed');
  expect(causes()).toEqual(['interruption']);

  cluster.nowMs += 10 * 60_000;
  await term.loop.round();
  expect(term.breaker.failuresOf('default')).toBeUndefined();
});

test("a node that the cloud has added to a pool waits for that pool's launches alone", async () => {
  const { tracker } = term;
  tracker.launches[0].reservation.pool = 'growing';
  const [own, other] = ['growing', 'upgraded'].map((pool) => Object.assign(cluster.addMachine(S, ''), { pool }));
  await tracker.listCloud();
  expect([tracker.podsBoughtFor(own.id), tracker.podsBoughtFor(other.id)]).toEqual([undefined, {}]);
});
