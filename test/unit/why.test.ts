/** `neap why`, on an API server that holds only what a test gives it. */
import { describe, expect, test } from '@jest/globals';
import { formatAnswer } from '../../cli/why/answer.ts';
import { answerAbout } from '../../cli/why/command.ts';
import { configSchema } from '../../model/config/config.ts';
import { pdbBlocker, podBlocker } from '../../model/disruption/blockers.ts';
import { pdbRecord } from '../../model/kubernetes/pdb.ts';
import { podRecord } from '../../model/kubernetes/pods/pod.ts';
import { WhyAnnotations } from '../../workers/dispatcher/reporting/why-annotations.ts';

const STATUS = {
  ...{ cluster: 'c', paused: false, temporal: { namespace: 'neap' }, machines: 1, hourlyCost: 1, pendingPods: 0 },
  ...{ nodes: [], limits: [], backoffs: [], operations: [], unlisted: { nodes: 0, backoffs: 0, operations: 0 } },
};

const pod = (name) => ({
  metadata: { namespace: 'shop', name, labels: { app: name } },
  spec: { nodeName: 'a', containers: [] },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
});

const budget = (name, app) => ({
  metadata: { namespace: 'shop', name },
  spec: { selector: { matchLabels: { app } }, maxUnavailable: 0 },
  status: { desiredHealthy: 1, expectedPods: 1 },
});

function ask(subject, { blockers = [], budgets = [], phase = 'ready', status = {}, workflow = {} } = {}) {
  const why = { hourlyCost: 1, blockers: blockers.map((each) => ({ ...each, since: '2026-01-01T00:00:00Z' })) };
  const node = {
    metadata: {
      name: 'a',
      labels: { 'neap.sh/profile': 'default' },
      annotations: { 'neap.sh/phase': phase, 'neap.sh/why': JSON.stringify(why) },
    },
    spec: { providerID: 'aws:///us-east-1a/i-0123456789abcdef0' },
  };
  const published = { ...STATUS, updatedAt: new Date().toISOString(), ...status };
  const kube = {
    list: async () => budgets,
    async get(path) {
      const [kind, name] = path.split('/').slice(-2);
      if (kind !== 'configmaps') return kind === 'nodes' ? node : pod(name);
      if (name !== 'neap-status' || !status) return undefined;
      if (status instanceof Error) throw status;
      return { data: { 'status.json': JSON.stringify(published) } };
    },
  };
  return answerAbout(subject, { kube, neapNamespace: async () => 'neap', statusOf: async () => workflow });
}

describe('a pod that has a node', () => {
  const config = configSchema.parse({});
  const WEB = { namespace: 'shop', podName: 'web' };
  const record = podRecord(pod('web'));

  test('keeps it by a blocker of its own or of its budgets, however that is worded', async () => {
    const [one, two] = [budget('one', 'web'), budget('two', 'web')];
    const ofBudgets = (...all) => pdbBlocker(record, all.map(pdbRecord), config.disruption, () => false);
    for (const blocker of [podBlocker(record, config, config.disruption, 0), ofBudgets(one), ofBudgets(one, two)]) {
      const cluster = { blockers: [{ ...blocker, detail: 'reworded' }], budgets: [one, two] };
      expect(await ask(WEB, cluster)).toMatchObject({
        summary: 'keeps node a from being removed',
        blockers: [{ kind: blocker.kind }],
      });
      expect((await ask({ ...WEB, podName: 'db' }, cluster)).blockers).toEqual([]);
    }
  });

  test('the dispatcher writes on the Node whose blocker it is', async () => {
    const blockers = [
      podBlocker(record, config, config.disruption, 0),
      pdbBlocker(record, [pdbRecord(budget('one', 'web'))], config.disruption, () => false),
    ];
    const node = { name: 'a', uid: 'a', phase: 'ready' };
    const stop = new AbortController();
    let written;
    const annotations = new WhyAnnotations({
      cache: { nodes: { items: new Map([['a', node]]) } },
      kube: { patch: async (_path, { metadata }) => ((written = metadata.annotations['neap.sh/why']), stop.abort()) },
      metrics: { stayingNodes: { reset: () => undefined, set: () => undefined } },
      now: Date.now,
      signal: stop.signal,
    });
    annotations.note([{ node, usage: { priceMicros: 0 } }], new Map([['a', { blockers }]]));
    await expect(annotations.run()).rejects.toThrow('aborted');
    expect(JSON.parse(written).blockers).toMatchObject([{ pod: 'shop/web' }, { budgets: ['shop/one'] }]);
  });

  test('does not keep it by being mentioned', async () => {
    const blockers = [{ kind: 'protected', detail: 'the node is protected (to debug pod shop/web )', remedy: '' }];
    expect(await ask(WEB, { blockers })).toMatchObject({ summary: 'is on node a, which stays', blockers: [] });
  });

  test("is told what the node's drain waits for", async () => {
    const workflow = { removal: { why: 'it has expired', sinceMs: 0 }, waitingFor: 'a new node' };
    expect(await ask(WEB, { phase: 'draining', workflow })).toMatchObject({
      summary: 'is on node a, which is being removed: it has expired',
      blockers: [{ detail: 'it is waiting for a new node' }],
    });
  });
});

describe.each([{ nodeName: 'a' }, { namespace: 'shop', podName: 'web' }])('the answer about %j', (subject) => {
  test.each([
    ['after an uninstall', { stopped: 'Neap has been uninstalled' }, 'scaling has stopped: Neap has been uninstalled'],
    ['with no leader', { updatedAt: '2026-01-01T00:00:00Z' }, 'no dispatcher has reported since 2026-01-01T00:00:00Z'],
    ['with no status', null, 'no dispatcher has published a status'],
  ])('may be out of date %s', async (_when, status, stale) => {
    const answer = await ask(subject, { status });
    expect(answer.stale).toBe(stale);
    expect(formatAnswer(answer, Date.now()).split('\n')[0]).toBe(`This may be out of date, since ${stale}.`);
  });

  test('has no such warning under a leader, or for a user who may not read the status', async () => {
    for (const status of [{}, new Error('forbidden')]) expect((await ask(subject, { status })).stale).toBeUndefined();
  });
});
