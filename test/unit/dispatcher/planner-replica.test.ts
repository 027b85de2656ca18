import { Readable } from 'node:stream';
import { expect, test } from '@jest/globals';
import { daemonSet, pod } from '../../../lab/workloads.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { daemonSetRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { compactHeader, bodyOf, PlannerReplica } from '../../../workers/dispatcher/clients/planner-replica.ts';
import { ClusterCache } from '../../../workers/dispatcher/state/cluster-cache.ts';
import { node, S, snapshot } from '../planner/builders.ts';

const SECRET = 'marker-51b0e2';
const secretive = {
  annotations: { note: SECRET },
  spec: { nodeName: 'a', containers: [{ name: 'main', args: [SECRET], env: [{ name: 'KEY', value: SECRET }] }] },
};
const bound = (name) => ({ ...podRecord(pod('web', secretive)), name, uid: name });

function mirrorOf(...changes) {
  const mirror = new PlannerReplica();
  for (const change of changes) mirror.apply(structuredClone([change]));
  return mirror;
}

test("a thread's snapshot is the one that the dispatcher would have sent whole", () => {
  const [a, b, upcoming] = ['a', 'b', 'c'].map((name) => node(name, S));
  const nodes = [a, { ...b, taints: [{ key: 'changed' }] }, upcoming];
  const [one, two] = [bound('one'), bound('two')];
  const mirror = mirrorOf(
    ...[a, b].map((each) => ['Node', each.name, bodyOf(each)]),
    ...[one, bound('gone'), two].map((each) => ['Pod', each.name, each]),
    ['Pod', 'gone'],
    ['Namespace', 'default', { name: 'default' }],
  );
  const sent = compactHeader(snapshot({ nodes }), new Map(Object.entries({ a, b })));
  expect(sent.nodes.map((each) => 'labels' in each)).toEqual([false, true, true]);
  expect(mirror.complete(sent)).toEqual(
    snapshot({ nodes, bound: [one, two], objects: { Namespace: [{ name: 'default' }] } }),
  );
});

test('a pod that takes the name of another takes its place, and one that is as it was is not sent again', async () => {
  const version = (uid, nodeName) => ({ metadata: { name: 'db-0', uid }, spec: { nodeName, containers: [] } });
  const versions = [version('1', 'a'), version('1', 'a'), version('2', 'b'), version('3'), version('3', 'c')];
  const kube = {
    pages: () => [{ items: [], metadata: { resourceVersion: '1' } }],
    open: async () => Readable.from(versions.map((object) => `${JSON.stringify({ type: 'MODIFIED', object })}\n`)),
  };
  const cache = new ClusterCache({ kube, config: () => parseConfig('', 'test'), log: console });
  const [stop, mirror, seen] = [new AbortController(), new PlannerReplica(), []];
  cache.on('mirrored', (change) => {
    mirror.apply(structuredClone([change]));
    seen.push(mirror.complete({ nodes: [] }).bound.map(({ uid, nodeName }) => `${uid} on ${nodeName}`));
    if (change[2]?.nodeName === 'c') stop.abort();
  });
  await cache.pods.run(stop.signal);
  expect(seen).toEqual([['1 on a'], [], ['2 on b'], [], ['3 on c']]);
  expect(mirrorOf(...cache.mirrored()).complete({ nodes: [] })).toEqual(mirror.complete({ nodes: [] }));
});

test('pods that came in different messages share their shape and labels', () => {
  const [one, two] = mirrorOf(['Pod', 'one', bound('one')], ['Pod', 'two', bound('two')]).complete(snapshot({})).bound;
  expect([one.shape === two.shape, one.labels === two.labels]).toEqual([true, true]);
});

test('the version goes up for every change but those that leave a record as it was', () => {
  const body = bodyOf(node('a', S));
  const mirror = mirrorOf(['Node', 'a', body], ['Pod', 'one', bound('one')], ['Namespace', 'x', { name: 'x' }]);
  const counts = (change) => {
    const before = mirror.version;
    mirror.apply(structuredClone([change]));
    return mirror.version > before;
  };
  expect(counts(['Node', 'a', body])).toBe(false);
  expect(counts(['Pod', 'one', bound('one')])).toBe(false);
  expect(counts(['Namespace', 'x', { name: 'x' }])).toBe(false);
  expect(counts(['Pod', 'unknown'])).toBe(false);

  expect(counts(['Node', 'a', { ...body, taints: [{ key: 'new' }] }])).toBe(true);
  expect(counts(['Pod', 'one', { ...bound('one'), terminating: true }])).toBe(true);
  expect(counts(['Namespace', 'x', { name: 'x', labels: { team: 'a' } }])).toBe(true);
  expect(counts(['Pod', 'one'])).toBe(true);
});

test("no pod's arguments, environment or annotations enter a snapshot", () => {
  const daemonSets = [daemonSetRecord(daemonSet('agent', secretive))];
  const whole = JSON.stringify(mirrorOf(['Pod', 'one', bound('one')]).complete(snapshot({ daemonSets })));
  expect([whole.includes('"one"'), whole.includes('agent'), whole.includes(SECRET)]).toEqual([true, true, false]);
});
