import { expect, test } from '@jest/globals';
import { HistoryRecorder } from '../../../activities/history/recorder.ts';
import { waitFor } from '../../../lab/wait.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { ConfigurationLog } from '../../../workers/dispatcher/history/configuration-log.ts';
import { RefusalLog } from '../../../workers/dispatcher/history/refusal-log.ts';
import { newOperationId } from '../../../workers/dispatcher/state/admission.ts';

function term() {
  const context = {
    entries: [],
    nowMs: 0,
    now: () => context.nowMs,
    cache: { pods: { items: new Map([['shop/a', { workload: { id: 'shop/Job/a' } }]]) } },
    history: { record: async (...entries) => void context.entries.push(...entries) },
    config: () => context.current,
    configure(yaml) {
      context.current = forLiveCluster(parseConfig(`cluster: lab\n${yaml}`, 'test'), 'test');
    },
  };
  return context;
}

test('entries wait for Temporal, and are then sent in order', async () => {
  const stored = [];
  let isUp = false;
  const signalWithStart = async (_type, { signalArgs: [batch] }) =>
    isUp ? stored.push(...batch) : Promise.reject(new Error('down'));
  const recorder = new HistoryRecorder(
    { withDeadline: (_ms, call) => call(), workflow: { signalWithStart } },
    { warn() {} },
  );
  void recorder.record({ kind: 'pause', what: 'first' });
  await new Promise(setImmediate);
  await recorder.record({ kind: 'pause', what: 'x'.repeat(5000) });
  expect(stored).toEqual([]);
  isUp = true;
  await waitFor('the entries', () => stored.length > 0);
  expect(stored.map(({ what }) => what.length)).toEqual([5, 950]);
});

test('a change of configuration names its keys, and gives the values only of limits and switches', () => {
  const context = term();
  const log = new ConfigurationLog(context, undefined, () => undefined);
  for (const yaml of [
    'limits: { nodes: 4 }\nprofiles: [{ name: a }, { name: b }]',
    'limits: { nodes: 4 }\nprofiles: [{ name: a }, { name: b }] # a comment',
    'limits: { nodes: 9 }\nsteering: { enabled: false }\nprofiles: [{ name: a, labels: { team: secret } }, { name: c }]',
  ]) {
    context.configure(yaml);
    log.review();
  }
  expect(context.entries.map(({ reason }) => reason.split(', ').sort())).toEqual([
    [
      'added profiles.a.labels.team',
      'added profiles.c',
      'removed profiles.b',
      'set limits.nodes to 9 from 4',
      'set steering.enabled to false from true',
    ],
  ]);
});

test('a change that was made between two leaders is recorded by the second', () => {
  const context = term();
  let stored;
  for (const yaml of ['limits: { nodes: 4 }', 'limits: { nodes: 4 }', 'limits: { nodes: 5 }', 'limits: { nodes: 5 }']) {
    context.configure(yaml);
    new ConfigurationLog(context, stored, (hashes) => (stored = hashes)).review();
  }
  expect(context.entries).toMatchObject([{ kind: 'configuration', reason: 'changed limits' }]);
});

test('pods that are refused for one reason, round after round, have one entry a minute', () => {
  const context = term();
  const log = new RefusalLog(context);
  for (const name of ['a', 'b', 'c']) {
    log.note([{ pod: `shop/${name}`, cause: 'limit', reason: 'the limit' }]);
    context.nowMs += 1000;
  }
  expect(context.entries).toMatchObject([{ atMs: 0, pods: ['shop/a'], workloads: ['shop/Job/a'], cause: 'limit' }]);
  context.nowMs = 60_000;
  log.flush();
  expect(context.entries.slice(1)).toMatchObject([{ atMs: 1000, pods: ['shop/b', 'shop/c'] }]);
});

test('a thousand reasons make few entries, which count every pod', () => {
  const context = term();
  new RefusalLog(context).note(
    Array.from({ length: 1000 }, (_, n) => ({ pod: `shop/${n}`, reason: `needs ${n} CPUs` })),
  );
  expect(context.entries.map(({ pods }) => pods.length)).toEqual([...Array(20).fill(1), 980]);
});

test("an operation's id says what it does, and is fit for a tag and a tag filter", () => {
  expect(newOperationId('2x', 'm5.large', 'for', "shop/we*b?'")).toMatch(/^2x-m5\.large-for-shop-we-b-[0-9a-f]{12}$/);
  expect(newOperationId('x'.repeat(999))).toHaveLength(113);
  expect(newOperationId()).toMatch(/^[0-9a-f]{12}$/);
});
