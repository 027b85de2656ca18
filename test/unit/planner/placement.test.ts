import { expect, test } from '@jest/globals';
import { pod as manifest } from '../../../lab/workloads.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { limitsOf } from '../../../model/config/config.ts';
import { driftOf, settingsStamp } from '../../../model/disruption/drift.ts';
import { variantOfNode, profileIn, catalogForVariant } from '../../../model/catalog/node-variant.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { profileCatalogsOf } from '../../../model/catalog/profile-catalogs.ts';
import { snapshotNodeOf } from '../../../planner/apply-plan.ts';
import { estimates } from '../../../planner/estimates.ts';
import { plan } from '../../../planner/plan.ts';
import { poolKey } from '../../../planner/provisioning/pools.ts';
import { planAll } from '../../../planner/round.ts';
import { podTerm, reasons, relations, snapshot } from './builders.ts';

const ANY_CAPACITY = { key: 'neap.sh/capacity-type', operator: 'Exists' };
const ANY_ARCH = { key: 'kubernetes.io/arch', operator: 'Exists' };
const allowing = (...requirements) => ({ profiles: [{ name: 'default', requirements }] });
const catalog = ({ kubelet }) => sampleInstanceTypes({ maxPods: kubelet.maxPods });

let made = 0;
function pod(wishes = {}, { destination = '', ...more } = {}) {
  const annotations = Object.fromEntries(Object.entries(wishes).map(([name, value]) => [`neap.sh/${name}`, value]));
  const spec = destination ? { nodeSelector: { 'neap.sh/destination': destination } } : {};
  return podRecord(manifest(`p${made++}`, { cpu: '500m', annotations, spec, ...more }));
}

async function cluster(pending, settings = {}) {
  const config = parseConfig(JSON.stringify(settings), 'test');
  const catalogs = await profileCatalogsOf(config, catalog, pending);
  return { config, ...snapshot({ pending, catalogs, limits: limitsOf(config) }) };
}

const planned = async (pending, settings?) => plan(await cluster(pending, settings));

test.each([
  [{ 'instance-family-inclusions': 'R6i, m6i' }, {}, /^m6i\.large/],
  [{ 'instance-family-exclusions': 'c6a' }, {}, /^(?!c6a)\w+\.large/],
  [{ 'instance-type-regexp': '^R.*\\.2XLARGE$' }, {}, /^r\w+\.2xlarge/],
  [{ 'instance-gpu-skus': 'A10G' }, { gpus: 1 }, /^g5\.xlarge/],
  [{ 'instance-offerings': 'on-demand' }, {}, /^c6a\.large on-demand/],
  [{ 'instance-offerings': 'spot, on-demand' }, {}, /^c6a\.large spot/],
])('%j guides what is bought, with or without a destination', async (wishes, more, expected) => {
  for (const destination of ['', 'one']) {
    const { nodes } = await planned([pod(wishes, { ...more, destination })], allowing(ANY_CAPACITY));
    expect(nodes.map((node) => `${node.instanceType} ${node.capacityType}`)).toEqual([expect.stringMatching(expected)]);
  }
});

test('caps on cost and on GPUs hold for each machine', async () => {
  const cheap = await planned(Array.from({ length: 40 }, () => pod({ 'instance-max-cost': '0.2' })));
  expect(Math.max(...cheap.nodes.map(({ priceMicros }) => priceMicros))).toBeLessThanOrEqual(200_000);
  expect(reasons(cheap)).toEqual([]);
  const wide = await planned([pod({ 'instance-max-gpus': '1' }, { gpus: 4 })]);
  expect(reasons(wide)).toEqual([expect.stringMatching(/needs 4 of nvidia.com\/gpu; the largest allowed type has 1/)]);
});

test.each([
  [{ 'instance-offerings': 'spot' }, {}, /^no-fit: no allowed type meets its annotation neap.sh\/instance-offerings/],
  [{ 'instance-family-inclusions': 't3' }, {}, /^no-fit: .*instance-family-inclusions/],
  [{ 'instance-max-cost': '0.001' }, {}, /^no-fit: .*instance-max-cost/],
  [{ 'instance-type-regexp': '24xlarge' }, { limits: { cpu: 16 } }, /^limit: /],
  [{ 'instance-type-regexp': '^(.*)*(.*)*(.*)*(.*)*(.*)*(.*)*(.*)*!$' }, {}, /^no-fit: .*instance-type-regexp/],
  [{ 'gcp.localSsds': '2' }, {}, /^no-fit: .*gcp.localSsds can be honoured only on GKE/],
  [{ 'instance-max-cost': 'cheap' }, {}, /^no-fit: annotation neap.sh\/instance-max-cost must be dollars per hour/],
])('%j gets its pod past no rule, buys nothing, and holds up no other pod', async (wishes, settings, reason) => {
  const plain = pod();
  const result = await planned([pod(wishes), plain], settings);
  expect([result.nodes.map(({ pods }) => pods), reasons(result)]).toEqual([
    [[`default/${plain.name}`]],
    [expect.stringMatching(reason)],
  ]);
});

test('to name an arm64 family asks for arm64, and a cap that leaves only arm64 does not', async () => {
  const named = await planned([pod({ 'instance-family-inclusions': 'c7g' })], allowing(ANY_ARCH));
  expect(named.nodes).toMatchObject([{ instanceType: expect.stringMatching(/^c7g\./) }]);
  const cap = String(named.nodes[0].priceMicros / 1e6);
  expect(reasons(await planned([pod({ 'instance-max-cost': cap })], allowing(ANY_ARCH)))).toEqual([
    expect.stringMatching(/only arm64 types match/),
  ]);
});

test('like pods share a dedicated node, which is bought for no others and is no floor node', async () => {
  const pending = [pod({}, { destination: 'a' }), pod({}, { destination: 'a' }), pod({}, { destination: 'b' }), pod()];
  const world = await cluster(pending, { profiles: [{ name: 'default', minNodes: 4 }] });
  const { nodes } = planAll(world, 0);
  expect(nodes.map(({ lane, pods }) => `${lane?.destination} ${pods.length}`).sort()).toEqual([
    'a 2',
    'b 1',
    'undefined 0',
    'undefined 1',
  ]);
  expect(
    snapshotNodeOf(
      nodes.find(({ lane }) => lane?.destination === 'a'),
      'one',
      world,
    ).node,
  ).toMatchObject({
    labels: { 'neap.sh/destination': 'a', 'neap.sh/mode': 'bin-selection', 'node.elotl.co/mode': 'bin-selection' },
    taints: [{ key: 'neap.sh/destination', value: 'a' }],
  });
});

test('a node grows for a pod that must join another, whatever the annotations of other pending pods', async () => {
  const pairWith = (app, wishes) => [
    pod(wishes, { cpu: '1500m', labels: { app } }),
    pod(wishes, { cpu: '1500m', spec: relations({ near: [podTerm(app, 'kubernetes.io/hostname')] }) }),
  ];
  const result = await planned([...pairWith('plain', {}), ...pairWith('capped', { 'instance-max-cost': '1' })]);
  expect([result.nodes.map(({ pods }) => pods.length), reasons(result)]).toEqual([[2, 2], []]);
});

test('each mode has its own types, pricing and max pods, and an annotation takes the place of the pricing', async () => {
  const placement = {
    binPacking: { typePattern: '^m6i', capacityTypes: ['spot'] },
    binSelection: {
      requirements: [{ key: 'neap.sh/instance-family', values: ['r6i'] }],
      capacityTypes: ['on-demand'],
      maxPods: 1,
    },
  };
  const dedicated = [pod({}, { destination: 'a' }), pod({}, { destination: 'a' })];
  const pending = [pod(), pod(), ...dedicated, pod({ 'instance-offerings': 'spot' }, { destination: 'b' })];
  const { nodes } = await planned(pending, { ...allowing(ANY_CAPACITY), placement });
  expect(nodes.map((node) => `${node.instanceType} ${node.capacityType} ${node.pods.length}`).sort()).toEqual([
    'm6i.large spot 2',
    'r6i.large on-demand 1',
    'r6i.large on-demand 1',
    'r6i.large spot 1',
  ]);
});

test('on GKE a node gets the settings that its pods ask for, in a pool of its own, and has not drifted', async () => {
  const asking = pod({ 'gcp.minCpuPlatform': 'amd milan', 'gcp.localSsds': '2' }, { destination: 'a' });
  const world = await cluster([asking, pod()], { cloud: 'gke' });
  const { nodes } = plan({ ...world, pools: { existing: new Set(), room: 5, minSavingPercent: 10 } });
  const node = nodes.find(({ lane }) => lane);
  const { profile } = catalogForVariant(world.catalogs, node);
  expect(profile.gcp).toEqual({ minCpuPlatform: 'AMD Milan', localSsds: 2 });
  expect(poolKey(node)).not.toBe(poolKey({ ...node, lane: undefined }));
  const labels = { ...snapshotNodeOf(node, 'one', world).node.labels, 'neap.sh/settings': settingsStamp(profile) };
  expect(driftOf(labels, profileIn(world.config, 'default', variantOfNode(labels)))).toBeUndefined();
});

test('an estimate prices each workload apart, past the limits, and says when no type would do', async () => {
  const gated = (name, cpu) => ({ ...pod({}, { cpu }), gates: ['nodecostestimate'], workload: { id: name } });
  const pending = [gated('web', '1500m'), gated('db', '1500m'), gated('huge', 900)];
  expect(estimates(await cluster(pending, { limits: { nodes: 0 } })).map(({ message }) => message)).toEqual([
    expect.stringMatching(
      /^Estimated cost \$0.0765 per hour for each c6a.large .*; estimated node count 1; .* of web$/,
    ),
    expect.stringMatching(/; estimated node count 1; \$0.0765 per hour in all, for 1 pod of db$/),
    expect.stringMatching(/^No node type found: needs 900 CPUs/),
  ]);
});

test.each([
  [{ binPacking: { requirements: [{ key: 'neap.sh/instance-family', values: ['r6i'] }] } }, ['r6i 2'], ['c6a 2']],
  [{ binPacking: { maxPods: 1 } }, ['c6a 1', 'c6a 1'], ['c6a 2']],
  [{ binSelection: { typePattern: '^m6i' } }, ['c6a 2'], ['m6i 2']],
])('%j narrows the nodes of its own mode alone', async (placement, shared, dedicated) => {
  const { nodes } = await planned(
    ['', '', 'a', 'a'].map((destination) => pod({}, { destination })),
    { placement },
  );
  const bought = (destination) =>
    nodes
      .filter(({ lane }) => lane?.destination === destination)
      .map(({ instanceType, pods }) => `${instanceType.split('.')[0]} ${pods.length}`);
  expect([bought(undefined), bought('a')]).toEqual([shared, dedicated]);
});
