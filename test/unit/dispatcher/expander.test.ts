import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { diagnoseExpander } from '../../../activities/expander/diagnose.ts';
import { issueCertificates } from '../../../lab/pools/certificates.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { expanderSchema } from '../../../model/config/expander.ts';
import { startExpander } from '../../support/expander.ts';
import { container, L, M, pod, pods, S } from '../planner/builders.ts';
import { FakeCluster, planNow } from './fake-term.ts';

const stops = [];
afterEach(async () => {
  for (const stop of stops.splice(0)) await stop();
});

const named =
  (...names) =>
  (options) =>
    options.filter(({ nodeGroupId }) => names.includes(nodeGroupId.split('/')[1]));

/** The types S, M and L are node groups. `buy` runs the round that asks and the one that follows it. */
async function start(choose, { yaml = '', server = {}, settings = {} } = {}) {
  const expander = await startExpander(choose, server);
  const cluster = new FakeCluster(yaml);
  stops.push(() => cluster.stop(), expander.stop);
  cluster.types = [S, M, L].map((type) => ({ ...type, nodeGroup: { id: `group/${type.name}` } }));
  cluster.config.expander = expanderSchema.parse({
    ...{ address: expander.address, plainText: !server.tls, timeout: '30s' },
    ...settings,
  });
  const term = await cluster.lead();
  const warnings = [];
  term.context.log.warn = (_fields, line) => warnings.push(line);
  async function buy(...pending) {
    for (const each of pending) cluster.addPod(each);
    const before = cluster.outbox.launches.length;
    await planNow(term);
    await term.loop.round();
    return cluster.outbox.launches
      .slice(before)
      .map(({ request, reason }) => `${request.count} ${request.instanceType}: ${reason.split(', for')[0]}`);
  }
  return { expander, cluster, term, buy, warnings };
}

const CHOSEN = 'The expander chose this node group';
const OWN = 'Part of the cheapest plan found';
const FALLBACK = `${OWN}, since the expander made no choice`;

test.each(['Old', 'New'])(
  'a server of the generation %s sees the options, and its choice is bought',
  async (generation) => {
    const { expander, buy } = await start(named('L'), { server: { generation } });
    const main = container(
      { cpu: '1500m', memory: '1Gi' },
      { env: [{ name: 'KEY', value: 'hunter2' }], args: ['hunter2'] },
    );
    const spec = {
      containers: [main],
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      tolerations: [{ key: 'a', operator: 'Exists' }],
    };
    expect(await buy(...pods(2, 'web', {}, spec))).toEqual([`1 L: ${CHOSEN}`]);

    const [{ options, bytes }, ...more] = expander.questions;
    expect(more).toEqual([]);
    expect(options.map(({ nodeGroupId, nodeCount, pods }) => [nodeGroupId, nodeCount, pods.length])).toEqual([
      ['group/S', 2, 2],
      ['group/M', 1, 2],
      ['group/L', 1, 2],
    ]);
    expect(options[0].node.status.allocatable.cpu).toEqual({ text: '2000m' });
    expect(options[0].pods[0]).toEqual({
      metadata: { name: 'web-0', namespace: 'default' },
      spec: {
        ...spec,
        containers: [{ resources: { requests: { cpu: { text: '1500m' }, memory: { text: '1073741824' } } } }],
      },
    });
    expect(Buffer.from(bytes).includes('hunter2')).toBe(false);
  },
);

test('of several groups that it chooses, the cheapest is bought', async () => {
  const { buy } = await start(named('M', 'L'));
  expect(await buy(pod('web', { cpu: '1' }))).toEqual([`1 M: ${CHOSEN}`]);
});

test('it is asked again about the pods that its choice cannot take', async () => {
  const { buy, expander } = await start((options) => [options.length === 3 ? options[0] : options[1]]);
  const picky = { nodeSelector: { 'topology.kubernetes.io/zone': 'b' } };
  const bought = await buy(pod('small', { cpu: '1' }), pod('big', { cpu: '3' }, picky));
  expect(bought.sort()).toEqual([`1 L: ${CHOSEN}`, `1 S: ${CHOSEN}`]);
  expect(expander.questions[1].options.map(({ pods }) => pods[0].metadata.name)).toEqual(['big', 'big']);
});

test('a group that a limit or a back-off rules out is not offered, and not bought if it is named', async () => {
  const insistsOnL = () => [{ nodeGroupId: 'group/L' }];
  const limited = await start(insistsOnL, { yaml: 'limits: {cpu: 4}' });
  expect(await limited.buy(pod('web', { cpu: '1' }))).toEqual([`1 S: ${FALLBACK}`]);
  const backedOff = await start(insistsOnL);
  for (const offering of L.offerings)
    backedOff.term.backoffs.avoid({ ...offering, instanceType: 'L', profile: 'default' }, 'interruption', 'taken');
  expect(await backedOff.buy(pod('web', { cpu: '1' }))).toEqual([`1 S: ${FALLBACK}`]);
  for (const { expander } of [limited, backedOff])
    expect(expander.questions[0].options.map(({ nodeGroupId }) => nodeGroupId)).toEqual(['group/S', 'group/M']);
});

test('it is not asked where there is no choice, nor during a pause', async () => {
  const { buy, expander, cluster } = await start(named('L'));
  expect(await buy(pod('huge', { cpu: '8' }))).toEqual([`1 L: ${OWN}`]);
  cluster.cache.paused = true;
  await buy(pod('web', { cpu: '1' }));
  expect(expander.calls).toEqual([]);
});

test.each([
  ['chooses nothing', () => [], () => undefined, /chose none/],
  ['names an unknown group', () => [{ nodeGroupId: 'other' }], () => undefined, /chose none/],
  ['sends garbage', () => Uint8Array.of(10, 200, 200), () => undefined, /gave no answer/],
  ['fails', named('L'), ({ faults }) => faults.fail('BestOptions', { code: 'INTERNAL', status: 500 }), /INTERNAL/],
  ['is down', named('L'), ({ stop }) => stop(), /UNAVAILABLE/],
])("Neap's own choice stands if it %s", async (_case, choose, breakIt, warning) => {
  const { buy, expander, term, warnings } = await start(choose);
  await breakIt(expander);
  expect(await buy(pod('web', { cpu: '1' }))).toEqual([`1 S: ${FALLBACK}`]);
  expect(warnings).toEqual([expect.stringMatching(warning)]);
  const { values } = await term.context.metrics.expanderFailures.get();
  const cause = warning.source === 'chose none' ? 'no-choice' : 'no-answer';
  expect(values.filter(({ value }) => value > 0)).toEqual([{ labels: { cause }, value: 1 }]);
});

test('the doctor asks the expander nothing, and warns if it cannot be reached as configured', async () => {
  const { expander, cluster } = await start(named('L'));
  const settings = cluster.config.expander;
  const unreached = [{ outcome: 'warning', detail: expect.stringContaining('UNAVAILABLE') }];
  expect([await diagnoseExpander(settings), expander.questions]).toMatchObject([[{ outcome: 'ok' }], []]);
  expect(await diagnoseExpander({ ...settings, plainText: false })).toMatchObject(unreached);
  await expander.stop();
  expect(await diagnoseExpander(settings)).toMatchObject(unreached);
});

test('one that hangs delays a single scale-up, and is asked again after a rest', async () => {
  const { buy, expander, cluster, warnings } = await start(named('L'), { settings: { timeout: '2s' } });
  const held = expander.faults.hold('BestOptions');
  expect(await buy(pod('a', { cpu: '2' }))).toEqual([`1 S: ${FALLBACK}`]);
  held.release();
  expect(await buy(pod('b', { cpu: '2' }))).toEqual([`1 S: ${FALLBACK}`]);
  expect(warnings).toEqual([expect.stringContaining('DEADLINE_EXCEEDED')]);
  cluster.nowMs += 31_000;
  expect(await buy(pod('c', { cpu: '2' }))).toEqual([`1 L: ${CHOSEN}`]);
});

test('over TLS, only a server with a trusted certificate is heard', async () => {
  const directory = await mkdtemp(join(tmpdir(), 'neap-expander-'));
  stops.push(() => rm(directory, { recursive: true }));
  const { files, server } = await issueCertificates(directory);
  const tls = { cert: server.cert, key: server.key };
  const trusting = await start(named('L'), { server: { tls }, settings: { caFile: files.ca } });
  expect(await trusting.buy(pod('web', { cpu: '1' }))).toEqual([`1 L: ${CHOSEN}`]);
  const wary = await start(named('L'), { server: { tls } });
  expect(await wary.buy(pod('web', { cpu: '1' }))).toEqual([`1 S: ${FALLBACK}`]);
  expect(wary.expander.calls).toEqual([]);
});

test("a question about very many pods stays within a Go server's 4 MiB", async () => {
  const { buy, expander } = await start(named('L'));
  const labels = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`key-${n}`, 'v'.repeat(60)]));
  expect(await buy(...pods(100, 'web', { cpu: '10m' }).map((each) => ({ ...each, labels })))).toEqual([
    `1 L: ${CHOSEN}`,
  ]);
  const [{ bytes, options }] = expander.questions;
  expect(bytes.length).toBeLessThan(4 * 2 ** 20);
  expect(options[0]).toMatchObject({ debug: '1 node for 100 pods', pods: { length: 50 } });
});

test.each([
  ['expander: {address: "a:1"}', 'expander can be set only on a cloud with node groups'],
  ['expander: {address: "https://a"}', 'expander.address must be a host and a port'],
  ['expander: {address: "a:1", plainText: true, caFile: /ca}', 'expander.caFile cannot be set with plainText'],
])('%s is refused', (yaml, message) => {
  expect(() => parseConfig(yaml, 'test')).toThrow(message);
});
