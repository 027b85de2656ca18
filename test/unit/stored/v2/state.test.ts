/** The ConfigMaps, the history, the snapshots and the trace of format version 2 open whole. */
import { gunzipSync } from 'node:zlib';
import { afterEach, expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import * as z from 'zod';
import { soldSpecSchema } from '../../../../activities/aws/catalog/specs.ts';
import { CatalogStore, storedMap, storedSet } from '../../../../activities/catalog/store.ts';
import { readReservations } from '../../../../activities/kubernetes/drain/reservations.ts';
import { readState } from '../../../../activities/kubernetes/state.ts';
import { readStatus } from '../../../../activities/kubernetes/status.ts';
import { Input } from '../../../../cli/input/input.ts';
import { settingsOf } from '../../../../cli/input/settings.ts';
import { snapshotOf } from '../../../../cli/input/snapshot.ts';
import { spendingReportOf } from '../../../../cli/report/spending.ts';
import { formatTraceRow, readTrace, TRACE_HEADER } from '../../../../cli/simulate/trace.ts';
import { catalogDocument } from '../../../../model/catalog/catalog-file.ts';
import { sum } from '../../../../model/collections/sums.ts';
import { isEntry } from '../../../../model/history/entry.ts';
import { encode, readCheckpoint, readMonth } from '../../../../model/spending/format.ts';
import { DAY_MS } from '../../../../model/text/duration.ts';
import { dataOf, kube, pathOf, read, textOf, WRITTEN_MS } from './files.ts';

afterEach(() => jest.restoreAllMocks());

// The reader drops a value that it cannot parse, and a field that it does not know, without a word.
test.each(Object.entries(dataOf('neap-state')).filter(([, text]) => /^[[{]|^\d+$/.test(text)))(
  'the key %s of the state comes back whole',
  async (key, text) => {
    expect(await readState(kube, 'neap')).toMatchObject({ [key]: JSON.parse(text) });
  },
);

test("the state of node groups keeps each group's size", async () => {
  const { data } = read('clouds/node-groups.yaml').state;
  const { groupSizes } = await readState({ get: async () => ({ data }) }, 'neap');
  expect(groupSizes).toEqual([{ group: 'small-a', size: 3, atMs: 1_798_732_130_336 }]);
});

test('both pauses keep their ends and reasons', async () => {
  const endOf = (key) => Date.parse(dataOf('neap-state')[key].replace('until ', ''));
  expect(await readState(kube, 'neap')).toMatchObject({
    paused: true,
    pause: { untilMs: endOf('paused'), reason: 'incident' },
    evictionPause: { untilMs: endOf('evictionsPaused'), reason: 'sale' },
    evictionsPausedSince: dataOf('neap-state').evictionsPausedSince,
  });
});

test('the status comes back whole', async () => {
  expect(await readStatus(kube, 'neap')).toMatchObject(JSON.parse(dataOf('neap-status')['status.json']));
});

test('the reserved evictions come back whole', async () => {
  const written = JSON.parse(dataOf('neap-evictions').workloads);
  jest.spyOn(Date, 'now').mockReturnValue(written[0].atMs);
  expect([...(await readReservations(kube, 'neap')).values()]).toMatchObject(written);
});

test('what was spent comes back whole, and adds up', () => {
  const data = dataOf('neap-spending');
  const month = JSON.parse(data['2026-12']);
  expect(JSON.parse(encode(readCheckpoint(data)))).toMatchObject(JSON.parse(data.checkpoint));
  expect(Object.fromEntries(readMonth(data, '2026-12'))).toEqual(month);

  const { totals, warnings } = spendingReportOf(data, DAY_MS, WRITTEN_MS);
  const ofProfiles = Object.keys(month).filter((series) => series.startsWith('profile/'));
  expect(totals.spent).toBeCloseTo(sum(ofProfiles.flatMap((series) => month[series])), 9);
  expect([[...totals.byProfile.keys()].sort(), warnings]).toEqual([['general', 'hooked', 'team'], []]);
});

test.each([
  ['ec2-types', storedMap(soldSpecSchema)],
  ['ec2-zones', storedSet],
  ['ec2-on-demand-prices', storedMap(z.number())],
  ['ec2-spot-prices', storedMap(z.number())],
])("the catalog's entry %s comes back whole", async (key, schema) => {
  const { value } = JSON.parse(gunzipSync(Buffer.from(dataOf('neap-catalog')[key], 'base64')).toString());
  const entry = new CatalogStore(kube, 'neap', pino({ level: 'silent' })).entry(key, schema, () => 'us-east-1');
  expect([...(await entry.read())]).toMatchObject(value);
});

test('every entry of the history is read', () => {
  const entries = Object.values(read('history-memo.json')).flat();
  expect(entries.filter(isEntry)).toEqual(entries);
  expect(entries.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['purchase', 'removal', 'refusal', 'pause']));
});

async function opened(file) {
  const input = await Input.read([pathOf(file)]);
  const { knowledge, takenAt, profiles, cordonedZones } = JSON.parse(textOf(file)).items.at(-1);
  expect([input.nowMs, input.skipped.size]).toEqual([Date.parse(takenAt), 0]);
  expect(input.recording).toMatchObject({ profiles, cordonedZones });
  const learned = input.recording.knowledge;
  expect(learned.catalogs.map(catalogDocument)).toMatchObject(knowledge.catalogs);
  for (const key of ['supplies', 'nodeSamples', 'backoffs', 'interruptions', 'upcoming', 'used'])
    expect(learned).toMatchObject(key in knowledge ? { [key]: knowledge[key] } : {});
  return { input, knowledge };
}

test('a snapshot with a Profile object, commitments and a cordoned zone opens whole', async () => {
  const { input } = await opened('snapshot.json');
  const snapshot = await snapshotOf(input, settingsOf({}, input.recording.knowledge));
  expect(input.recording.profiles).toMatchObject([{ name: 'team' }]);
  expect(snapshot).toMatchObject({
    cordonedZones: [{ zone: 'us-east-1c', by: 'operator', reason: 'maintenance' }],
    commitments: { savingsPlans: [{ name: 'compute' }] },
    interruptions: [{ recent: true }],
  });
});

test('a snapshot with node groups opens whole', async () => {
  const { input, knowledge } = await opened('snapshot-clusterapi.json');
  const { groups } = await snapshotOf(input, settingsOf({}, input.recording.knowledge));
  const asWritten = [...groups].map(([name, group]) => [name, { ...group, nodes: [...group.nodes] }]);
  expect(Object.fromEntries(asWritten)).toMatchObject(knowledge.groups);
  expect(sum([...groups.values()].map(({ machines }) => machines))).toBe(1);
});

test('a recorded trace opens whole', async () => {
  const rows = await readTrace(pathOf('trace.csv'));
  const linesOf = (text) => text.split('\n').sort();
  expect(linesOf(TRACE_HEADER + rows.map(formatTraceRow).join(''))).toEqual(linesOf(textOf('trace.csv')));
  expect(rows).toContainEqual(expect.objectContaining({ workload: 'default/train', kind: 'Job', cpu: '1000m' }));
});
