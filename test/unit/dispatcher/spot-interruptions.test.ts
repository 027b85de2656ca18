import { expect, test } from '@jest/globals';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { SpotInterruptions } from '../../../workers/dispatcher/backoff/spot-interruptions.ts';
import { storedState } from '../../../model/stored/state.ts';

const HOUR = 3_600_000;
const machine = (id, more = {}) => ({ id, instanceType: 'A', zone: 'a', capacityType: 'spot', ...more });

/** Each leader starts from what the ones before it have stored. */
function cluster(machines) {
  const world = { nowMs: 0, data: {} };
  const leader = () =>
    new SpotInterruptions(storedState(world).interruptions, {
      save: (records) => (world.data = { interruptions: JSON.stringify(records) }),
      machines: () => machines,
      now: () => world.nowMs,
    });
  return { world, leader };
}

test('a lost machine counts as its share of the pool, once, and a new leader knows of it', () => {
  const machines = [...'1234'].map((id) => machine(id));
  const { leader } = cluster([...machines, machine('5', { zone: 'b' }), machine('6', { capacityType: 'on-demand' })]);
  leader().note(machines[0]);
  leader().note(machines[0]);
  expect(leader().pools).toEqual([{ instanceType: 'A', zone: 'a', percent: 25, recent: true }]);
  for (const each of machines) leader().note(each);
  expect(leader().pools).toMatchObject([{ percent: 100 }]);
});

test('it is recent for half an hour, halves every six hours, and is forgotten within two days', () => {
  const { world, leader } = cluster([]);
  leader().note(machine('1'));
  const at = (hours) => ((world.nowMs = hours * HOUR), leader().pools.map(({ percent, recent }) => [percent, recent]));
  expect([0.4, 0.5, 6, 12, 48].map(at)).toEqual([[[95, true]], [[94, false]], [[50, false]], [[25, false]], []]);
});

test('a spot Node that goes with no notice counts, and one that Neap removes does not', () => {
  const { leader } = cluster([]);
  const node = (capacityType, annotations) =>
    nodeRecord({
      metadata: {
        labels: { 'neap.sh/profile': 'default', 'neap.sh/capacity-type': capacityType },
        annotations: { 'neap.sh/phase': 'terminating', ...annotations },
      },
      spec: { providerID: 'aws:///us-east-1a/i-0123456789abcdef0' },
    });
  leader().noteDeleted(node('spot', { 'neap.sh/leaving': 'empty' }));
  leader().noteDeleted(node('on-demand'));
  expect(leader().pools).toEqual([]);
  leader().noteDeleted(node('spot'));
  expect(leader().pools).toMatchObject([{ percent: 100 }]);
});

test('what is stored stays small when thousands of machines go at once', () => {
  const { world, leader } = cluster([]);
  const interruptions = leader();
  for (let n = 0; n < 3000; n++) interruptions.note(machine(`i-${n}`, { instanceType: `type-${n % 300}` }));
  expect(world.data.interruptions.length).toBeLessThan(100_000);
});
