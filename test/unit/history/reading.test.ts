import { expect, test } from '@jest/globals';
import { answerOf, answerText } from '../../../cli/history/answer.ts';
import { parseSubject } from '../../../cli/history/subject.ts';
import { isAbout, timelineOf } from '../../../model/history/timeline.ts';

const bought = { atMs: 1000, kind: 'purchase', what: 'Bought', machine: 'i-1', key: 'i-1', priceMicros: 96_000 };
const removed = { ...bought, atMs: 9000, kind: 'removal', what: 'Removed', node: 'one', priceMicros: -96_000 };
const evicted = {
  atMs: 5000,
  kind: 'eviction',
  what: 'Evicted',
  pods: ['shop/web-1'],
  workloads: ['shop/Deployment/web'],
};

test('what was recorded twice is shown once, in order, with all that either record knows', () => {
  const again = { ...bought, pods: ['shop/web-1'] };
  expect(timelineOf([removed, evicted, bought, { ...removed, atMs: 9500 }, again, { ...evicted }])).toEqual([
    { ...again, node: 'one' },
    evicted,
    removed,
  ]);
});

test.each([
  ['node/one', [], ['Removed']],
  ['node/one', ['i-1'], ['Bought', 'Removed']],
  ['machine/i-1', [], ['Bought', 'Removed']],
  ['po/shop/web-1', [], ['Evicted']],
  ['pod/web-1', [], []],
  ['deploy/shop/web', [], ['Evicted']],
  ['Deployment/shop/we', [], []],
  ['sts/shop/web', [], []],
])('%s, with the machines %j, finds %j', (written, machines, found) => {
  const about = [bought, evicted, removed].filter((entry) => isAbout(parseSubject(written), entry, new Set(machines)));
  expect(about.map(({ what }) => what)).toEqual(found);
});

test('any kind of controller can be asked about', () => {
  expect(parseSubject('SparkApplication/etl/daily')).toEqual({ kind: 'workload', id: 'etl/sparkapplication/daily' });
});

test.each(['', 'one', 'shop/web-1', 'node/a/b', "node/x' OR WorkflowId != '", 'pod/a/b/c'])(
  '"%s" is refused',
  (written) => {
    expect(() => parseSubject(written)).toThrow(/^ask about node\/NAME/);
  },
);

test('the table has the cost and the link, sends no escape code, and says how far back it reaches', () => {
  const entries = [{ ...bought, reason: 'for\u001b[2J a pod', workflowId: 'launch/a' }];
  const answer = answerOf(
    { entries, beginsMs: 1000, retention: 7 * 86_400_000 },
    { temporal: { namespace: 'neap', ui: 'http://ui/' }, priceNote: 'Prices are estimates.' },
    0,
  );
  expect(answerText(answer).split('\n')).toEqual([
    'TIME                  KIND      MACHINE       COST  WHAT, WHY AND THE WORKFLOW',
    '1970-01-01T00:00:01Z  purchase  i-1      +$0.096/h  Bought: for [2J a pod  http://ui/namespaces/neap/workflows/launch%2Fa',
    '',
    '1 purchase, 0 removals, 0 evictions, 0 refusals. The costs shown add up to +$0.096/h.',
    'Prices are estimates.',
    expect.stringMatching(/^The history reaches back to 1970-01-01T00:00:01Z\./),
    'Temporal keeps it for at least 7d, the retention period of its namespace.',
  ]);
});

test('the purchase of a machine that still runs has the name of its Node', () => {
  const nodes = [{ machine: 'i-1', name: 'one' }];
  const entries = [bought, { ...bought, machine: 'i-2' }, evicted];
  const answer = answerOf({ entries }, { temporal: { namespace: 'neap' }, nodes });
  expect(answer.entries.map(({ node }) => node)).toEqual(['one', undefined, undefined]);
});
