import { describe, expect, test } from '@jest/globals';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { requestedMark } from '../../../model/stored/mark.ts';
import { markEdits } from '../../../model/stored/node-marks.ts';
import { storedState } from '../../../model/stored/state.ts';

const NOW = Date.parse('2026-03-04T12:00:00Z');
const HOUR = 3_600_000;
const [KEY, REASON] = ['neap.sh/do-not-remove', 'neap.sh/do-not-remove-reason'];
const [PAST, SOON, LATER] = ['11', '13', '14'].map((hour) => `until 2026-03-04T${hour}:00:00.000Z`);

describe("a signal's argument", () => {
  test('gives the end and the reason', () => {
    expect(requestedMark({ for: '1h', reason: 'failover' }, NOW)).toEqual({ untilMs: NOW + HOUR, reason: 'failover' });
  });

  test.each([undefined, null, false, 7, [], { for: 60 }, { for: '0' }, { for: '-1h' }, { for: '31d' }, { reason: {} }])(
    '%j asks for no end',
    (sent) => expect(requestedMark(sent, NOW)).toEqual({}),
  );

  test('has its reason kept as one bounded line', () => {
    expect(requestedMark('a\n\u001b[2Jb', NOW)).toEqual({ reason: 'a  [2Jb' });
    expect(requestedMark({ reason: `${'x'.repeat(199)}😀 and more` }, NOW).reason).toBe(`${'x'.repeat(199)}\ufffd`);
  });
});

describe("a Node's protection", () => {
  const forAnHour = { untilMs: NOW + HOUR, reason: 'new' };
  test.each([
    ['is set with its end', {}, forAnHour, { [KEY]: SOON, [REASON]: 'new' }],
    ['is lengthened', { [KEY]: SOON, [REASON]: 'old' }, { untilMs: NOW + 2 * HOUR }, { [KEY]: LATER, [REASON]: 'old' }],
    ['loses its end to a request that has none', { [KEY]: SOON }, {}, { [KEY]: 'true', [REASON]: null }],
    ['is not shortened', { [KEY]: LATER }, forAnHour, {}],
    ['gets no end if it has none', { [KEY]: 'true' }, forAnHour, {}],
    ['is removed at its end', { [KEY]: PAST, [REASON]: 'old' }, undefined, { [KEY]: null, [REASON]: null }],
    ['is lifted before its end', { [KEY]: SOON }, false, { [KEY]: null, [REASON]: null }],
    ...['1s', '2020-01-01T00:00:00.000Z', 'until 2020-01-01', 'until Friday'].map((value) => [
      `never ends if a user wrote ${value}`,
      { [KEY]: value },
      undefined,
      {},
    ]),
  ])('%s', (_name, annotations, asked, edits) => {
    expect(markEdits({ annotations }, 'protect', asked, NOW)).toEqual(edits);
  });

  test("shows no end while a label or another tool's annotation outlasts it", () => {
    const annotations = { [KEY]: SOON, [REASON]: 'why' };
    expect(nodeRecord({ metadata: { annotations } }).protection).toEqual({ untilMs: NOW + HOUR, reason: 'why' });
    for (const more of [
      { labels: { [KEY]: 'true' } },
      { annotations: { ...annotations, 'karpenter.sh/do-not-disrupt': '' } },
    ])
      expect(nodeRecord({ metadata: { annotations, ...more } }).protection).toEqual({ reason: 'why' });
  });
});

test('the two pauses of the fleet are stored apart, and any value but false is a pause', () => {
  const data = { paused: 'false', pausedReason: 'old', evictionsPaused: 'yes' };
  expect(storedState({ data })).toMatchObject({ paused: false, pause: undefined, evictionPause: {} });
  expect(storedState({ data: { paused: SOON } })).toMatchObject({ paused: true, evictionPause: undefined });
});
