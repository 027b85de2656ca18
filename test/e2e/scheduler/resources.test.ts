import { describe, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { daemonSet, pod } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { container, nodeAffinity, sidecar, when } from '../../support/scheduler/manifests.ts';
import { typesOf, useStage } from '../../support/scheduler/stage.ts';
import { testSince } from '../../support/tiers.ts';
import { instanceType, L, M, S } from '../../unit/planner/builders.ts';

const stage = useStage(['daemonset-controller']);

/** The plan is one `type`, on which the pods run. On the `tooSmall` one they would not. */
async function expectToNeed(type, { tooSmall, lacking = 'cpu', daemons }) {
  const plan = await stage.plan();
  expect(typesOf(plan)).toEqual([type]);
  if (tooSmall) {
    expect(await stage.refusalOn({ instanceType: tooSmall }, { daemons })).toMatch(`Insufficient ${lacking}`);
  }
  expect(await stage.pendingAfter(plan, { daemons })).toEqual([]);
}

const limited = (limits, more = {}) => ({
  containers: [{ name: 'main', image: 'main', resources: { limits, ...more } }],
});

describe("a pod's size", () => {
  test('an init container holds its CPUs for as long as the pod lives', async () => {
    const initContainers = [container('migrate', { cpu: '7' })];
    await stage.given(pod('app', { cpu: 1, spec: { initContainers } }));
    await expectToNeed('L', { tooSmall: 'M' });

    await stage.given(pod('next', { cpu: 2 }));
    await expectToNeed('S', {});
  });

  test('a sidecar adds to the init containers that follow it', async () => {
    const initContainers = [sidecar('proxy', { cpu: '1' }), container('migrate', { cpu: '3.5' })];
    await stage.given(pod('app', { cpu: 1, spec: { initContainers } }));
    await expectToNeed('L', { tooSmall: 'M' });
  });

  test('a sidecar does not add to the init containers before it', async () => {
    const initContainers = [container('migrate', { cpu: '3.5' }), sidecar('proxy', { cpu: '1' })];
    await stage.given(pod('app', { cpu: 1, spec: { initContainers } }));
    await expectToNeed('M', {});
  });

  test("a RuntimeClass's overhead keeps a pod off a node that has room for its containers", async () => {
    await stage.given(
      stage.node('idle', { instanceType: 'S' }),
      pod('app', { cpu: '1900m', spec: { runtimeClassName: 'sandboxed' } }),
    );
    await expectToNeed('M', {});
  });

  testSince(34)("a pod-level request takes the place of the containers' total", async () => {
    await stage.given(pod('app', { memory: '1Gi', spec: { resources: { requests: { cpu: '3' } } } }));
    await expectToNeed('M', { tooSmall: 'S' });
  });

  testSince(34)('overhead comes on top of a pod-level request', async () => {
    const spec = { resources: { requests: { cpu: '3900m' } }, runtimeClassName: 'sandboxed' };
    await stage.given(pod('app', { cpu: 1, spec }));
    await expectToNeed('L', { tooSmall: 'M' });
  });

  test('what the kubelet keeps back is not for pods', async () => {
    const allocatable = instanceType('XL', 5, { cpu: '8', memory: '28.8Gi' }).allocatable;
    const XL = instanceType('XL', 5, { cpu: '8', memory: '32Gi' }, { allocatable });
    stage.sell({ types: [L, XL, instanceType('XXL', 9, { cpu: '16', memory: '57.6Gi' })] });
    await stage.given(pod('app', { memory: '30Gi' }));
    await expectToNeed('XXL', { tooSmall: 'XL', lacking: 'memory' });
  });

  test('quantities in any spelling add up to the byte', async () => {
    // 4Gi in all, once the milli-bytes are rounded up.
    const amounts = ['1G', '1Gi', '1e3', '1288490188800m', '932734283'];
    const containers = amounts.map((memory, n) => container(`part-${n}`, { cpu: n < 4 ? '0.5' : '0', memory }));
    await stage.given(pod('exact', { spec: { containers } }));
    await expectToNeed('S', {});

    await stage.given(pod('over', { spec: { containers: [...containers, container('more', { memory: '1' })] } }));
    await expectToNeed('M', { tooSmall: 'S', lacking: 'memory' });
  });
});

describe('huge pages and extended resources', () => {
  const only = (...values) => [{ key: LABEL.instanceType, values }];
  const profiles = [
    { name: 'plain', requirements: only('S', 'L') },
    { name: 'huge', requirements: only('M'), resources: { 'hugepages-2Mi': '2Gi' } },
  ];

  test('a pod that asks for huge pages gets the type that is set up with them', async () => {
    stage.sell({ profiles });
    await stage.given(pod('app', { spec: limited({ 'hugepages-2Mi': '1Gi', memory: '1Gi' }) }));
    await expectToNeed('M', { tooSmall: 'L', lacking: 'hugepages-2Mi' });
  });

  test('huge pages come out of ordinary memory', async () => {
    stage.sell({ profiles });
    await stage.given(pod('app', { memory: '7Gi' }));
    await expectToNeed('L', {});
  });

  test('a resource that no type offers buys nothing, and is named', async () => {
    await stage.given(pod('app', { spec: limited({ 'example.com/dongle': '1' }) }));
    const plan = await stage.plan();
    expect(plan).toMatchObject({
      nodes: [],
      unschedulable: [{ reason: expect.stringContaining('example.com/dongle') }],
    });
    expect(await stage.refusalOn({ instanceType: 'L' })).toMatch('Insufficient example.com/dongle');
  });
});

describe('room for DaemonSets', () => {
  // Their priority gets them onto a new node first, as in a real cluster.
  const agent = (name, { spec, ...options }) =>
    daemonSet(name, { ...options, spec: { priorityClassName: 'patient', ...spec } });
  const app = pod('app', { cpu: '1500m' });

  test('a limit without a request counts as the request', async () => {
    await stage.given(agent('agent', { spec: limited({ cpu: '1' }) }), app);
    await expectToNeed('M', { tooSmall: 'S', daemons: 1 });
  });

  test('a request of zero stays zero, whatever the limit', async () => {
    await stage.given(agent('agent', { spec: limited({ cpu: '1' }, { requests: { cpu: '0' } }) }), app);
    await expectToNeed('S', { daemons: 1 });
  });

  test("a LimitRange's default request counts", async () => {
    await stage.given({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { name: 'defaults', namespace: 'limited' },
      spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '1' } }] },
    });
    await stage.given(agent('agent', { namespace: 'limited' }), app);
    await expectToNeed('M', { tooSmall: 'S', daemons: 1 });
  });

  test('each type is charged only for the DaemonSets that select it', async () => {
    const on = ({ name }) => ({ nodeSelector: { [LABEL.instanceType]: name } });
    await stage.given(agent('light', { cpu: '200m', spec: on(S) }), agent('heavy', { cpu: 2, spec: on(L) }), app);
    await expectToNeed('S', { daemons: 1 });
  });

  test('one matching term of its node affinity is enough', async () => {
    const spec = nodeAffinity([when(LABEL.os, 'In', 'windows')], [when(LABEL.os, 'In', 'linux')]);
    await stage.given(agent('agent', { cpu: 1, spec }), app);
    await expectToNeed('M', { tooSmall: 'S', daemons: 1 });
  });

  test('NotIn matches a node that lacks the label', async () => {
    await stage.given(agent('agent', { cpu: 1, spec: nodeAffinity([when('x', 'NotIn', 'y')]) }), app);
    await expectToNeed('M', { tooSmall: 'S', daemons: 1 });
  });

  test("a profile's label counts even if the node gets it only after joining", async () => {
    stage.sell({ profiles: [{ name: 'meshed', labels: { mesh: 'on' } }] });
    await stage.given(agent('agent', { cpu: 1, spec: { nodeSelector: { mesh: 'on' } } }), app);
    expect(typesOf(await stage.plan())).toEqual(['M']);

    stage.sell();
    const [joined] = await stage.open([{ instanceType: M.name }]);
    expect(await stage.schedule()).toEqual([]);
    await stage.patch(joined, { metadata: { labels: { mesh: 'on' } } });
    await waitFor("the DaemonSet's pod", async () => (await stage.pods()).length === 2);
    expect(await stage.schedule()).toEqual([]);
  });

  test('a DaemonSet that tolerates everything counts on tainted nodes, and one that tolerates nothing does not', async () => {
    stage.sell({ profiles: [{ name: 'batch', taints: [{ key: 'batch', effect: 'NoSchedule' }] }] });
    await stage.given(
      agent('everywhere', { cpu: 1, spec: { tolerations: [{ operator: 'Exists' }] } }),
      agent('choosy', { cpu: 2 }),
      pod('app', { cpu: '1500m', spec: { tolerations: [{ key: 'batch', operator: 'Exists' }] } }),
    );
    await expectToNeed('M', { tooSmall: 'S', daemons: 1 });
  });

  describe('with a host port', () => {
    const listening = (port) => ({
      spec: { containers: [container('main', {}, { ports: [{ containerPort: 8080, hostPort: 8080, ...port }] })] },
    });

    test.each([
      ['the same port', {}, {}],
      ['one address of a port that is taken on all', { hostIP: '0.0.0.0' }, { hostIP: '127.0.0.2' }],
    ])('nothing is bought for a pod that wants %s', async (_, theirs, ours) => {
      await stage.given(agent('agent', listening(theirs)), pod('app', listening(ours)));
      const plan = await stage.plan();
      expect(plan).toMatchObject({ nodes: [], unschedulable: [{ reason: expect.stringContaining('8080') }] });
      expect(await stage.refusalOn({ instanceType: 'L' }, { daemons: 1 })).toMatch("didn't have free ports");
    });

    test.each([
      ['protocol', {}, { protocol: 'UDP' }],
      ['address', { hostIP: '127.0.0.2' }, { hostIP: '127.0.0.3' }],
    ])('the same number with another %s is no clash', async (_, theirs, ours) => {
      await stage.given(agent('agent', listening(theirs)), pod('app', listening(ours)));
      await expectToNeed('S', { daemons: 1 });
    });
  });
});
