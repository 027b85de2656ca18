import { describe, expect, test } from '@jest/globals';
import { planningFieldsOf } from '../../../cli/live/planning-fields.ts';
import { daemonSet, deployment, pod } from '../../../lab/workloads.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { configSchema } from '../../../model/config/config.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { NodeLearner } from '../../../workers/dispatcher/provisioning/learned-nodes.ts';
import { fileOf, planOf } from '../input/files.ts';

const HOUR = 3_600_000;
const TYPES = sampleInstanceTypes();
const CONFIG = configSchema.parse({});
const [PROFILE] = CONFIG.profiles;
const typeNamed = (name, types = TYPES) => types.find((type) => type.name === name);

/** A node that has no room left. */
function node(name, labels = {}, { type = 'm5.large', zone = 'a', own = true, hours = 1, writer = '' } = {}) {
  const all = nodeLabels(PROFILE, typeNamed(type), { zone: `us-east-1${zone}`, capacityType: 'on-demand' });
  const given = Object.entries(all).filter(([key]) => own || !key.startsWith('neap.sh/'));
  const fields = Object.fromEntries(Object.keys(labels).map((key) => [`f:${key}`, {}]));
  const written = {
    manager: writer,
    time: new Date().toISOString(),
    fieldsV1: { 'f:metadata': { 'f:labels': fields } },
  };
  return {
    kind: 'Node',
    metadata: {
      ...{ name, labels: { ...Object.fromEntries(given), ...labels }, managedFields: writer ? [written] : [] },
      ...{ annotations: own ? { 'neap.sh/phase': 'ready' } : {} },
      creationTimestamp: new Date(Math.floor(Date.now() / 1000) * 1000 - hours * HOUR).toISOString(),
    },
    spec: { providerID: 'aws:///a/i-1' },
    status: { allocatable: { cpu: '0', memory: '0', pods: '9' }, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

const mirror = (name, nodeName, cpu) =>
  pod(`${name}-${nodeName}`, { cpu, annotations: { 'kubernetes.io/config.mirror': 'x' }, spec: { nodeName } });
const bought = async (...objects) => (await planOf(fileOf(objects))).nodes.map(({ instanceType }) => instanceType);
const zonesBought = async (...objects) => (await planOf(fileOf(objects))).nodes.map(({ zone }) => zone);
const selecting = (nodeSelector) => deployment('web', { cpu: 1, spec: { nodeSelector } });

describe('room', () => {
  const web = deployment('web', { cpu: 1.5 });
  const agent = (key) => daemonSet('agent', { cpu: 1, spec: { nodeSelector: { [key]: 'yes' } } });
  const [SMALL, LARGER] = [['c6a.large'], ['c6a.xlarge']];
  const [AGENT, HAS] = [agent('agent'), { agent: 'yes' }];

  test('is kept on every type for a DaemonSet whose label one node has', async () => {
    expect(await bought(web, AGENT, node('n'))).toEqual(SMALL);
    expect(await bought(web, AGENT, node('n', HAS))).toEqual(LARGER);
  });

  test('goes by the newest node that has had time to be labelled', async () => {
    expect(await bought(web, AGENT, node('old', {}, { hours: 9 }), node('n', HAS))).toEqual(LARGER);
    expect(await bought(web, AGENT, node('old', HAS, { hours: 9 }), node('n'))).toEqual(SMALL);
    expect(await bought(web, AGENT, node('old', HAS), node('n', {}, { hours: 0 }))).toEqual(LARGER);
  });

  test('is not kept for a label of a GPU node, one set by hand, or one of settings that have changed', async () => {
    expect(await bought(web, AGENT, node('n', HAS, { type: 'g5.xlarge' }))).toEqual(SMALL);
    expect(await bought(web, AGENT, node('n', HAS, { writer: 'kubectl-label' }))).toEqual(SMALL);
    expect(await bought(web, AGENT, node('n', { ...HAS, 'neap.sh/settings': 'v1-000000000000' }))).toEqual(SMALL);
  });

  test("is kept for the cloud's labels on others' nodes, and not for those of their groups", async () => {
    const other = (key) => [web, agent(key), node('n', { [key]: 'yes' }, { own: false })];
    expect(await bought(...other('addon.gke.io/dns'))).toEqual(LARGER);
    for (const key of ['team', 'eks.amazonaws.com/nodegroup', 'karpenter.k8s.aws/ec2nodeclass'])
      expect(await bought(...other(key))).toEqual(SMALL);
  });

  test("is kept for a static pod of Neap's nodes, or of all other workers", async () => {
    const [a, b] = ['a', 'b'].map((name) => node(name, {}, { own: false }));
    const server = node('server', { 'node-role.kubernetes.io/control-plane': '' }, { own: false });
    expect(await bought(web, node('n'), mirror('proxy', 'n', 1))).toEqual(LARGER);
    expect(await bought(web, a, b, mirror('proxy', 'a', 1), mirror('proxy', 'b', 1))).toEqual(LARGER);
    expect(await bought(web, a, b, mirror('proxy', 'a', 1))).toEqual(SMALL);
    expect(await bought(web, server, mirror('etcd', 'server', 1))).toEqual(SMALL);
  });

  test('is not kept twice for a static pod that was predicted', async () => {
    const objects = [deployment('web', { cpu: 1.6 }), node('n'), mirror('kube-proxy', 'n', '250m')];
    const { nodes } = await planOf(fileOf(objects), { config: { ...CONFIG, cloud: 'rke2' } });
    expect(nodes).toMatchObject([{ instanceType: 'c6a.large' }]);
  });
});

describe('a pod that selects a label', () => {
  const FAST = { disk: 'fast' };
  const web = selecting(FAST);
  const two = (options = {}) => [node('a', FAST, options), node('b', FAST, { zone: 'b', ...options })];

  test('gets the one type whose nodes have had it, in two zones', async () => {
    expect(await bought(web, ...two(), node('c', {}, { type: 'c6a.large' }))).toEqual(['m5.large']);
    expect(await bought(web, ...two({ writer: 'kubelet' }))).toEqual(['m5.large']);
  });

  test.each([
    ['one node has it', [node('a', FAST)]],
    ['another node lacks it', [...two(), node('c')]],
    ['its value differs', [...two(), node('c', { disk: 'slow' })]],
    ['it may depend on the zone', [node('a', FAST), node('b', FAST)]],
    ['kubectl wrote it', two({ writer: 'kubectl-label', hours: 0 })],
    ['it came late', two({ writer: 'terraform' })],
    ["the nodes are another's", two({ own: false })],
  ])('gets no node if %s', async (_, nodes) => {
    expect(await bought(web, ...nodes)).toEqual([]);
  });

  test("gets a node in the zone whose id anyone's node shows", async () => {
    const nodes = ['a', 'b'].map((zone) =>
      node(zone, { 'topology.k8s.aws/zone-id': `id-${zone}` }, { zone, own: false }),
    );
    expect(await zonesBought(selecting({ 'topology.k8s.aws/zone-id': 'id-b' }), ...nodes)).toEqual(['us-east-1b']);
    expect(await zonesBought(selecting({ 'topology.k8s.aws/zone-id': 'id-c' }), ...nodes)).toEqual([]);
  });

  test("gets a node in any zone if a driver repeats the zone's name on every node", async () => {
    const [web, has] = ['c', 'a'].map((zone) => ({ 'topology.example.com/zone': `us-east-1${zone}` }));
    expect(await zonesBought(selecting(web), node('a', has))).toEqual(['us-east-1c']);
    expect(await zonesBought(selecting(web), node('a', has), node('b'))).toEqual([]);
  });
});

describe('in a live cluster', () => {
  const catalog = { profile: PROFILE, instanceTypes: TYPES };
  const FAST = { disk: 'fast' };
  const fresh = (labels) => ['a', 'b'].map((zone) => node(zone, labels, { zone, hours: 0 }));

  function start(stored = [], now = Date.now) {
    const saved = [];
    const learner = new NodeLearner(stored, (list) => saved.push(list), now);
    const see = (nodes, config = CONFIG) => {
      const items = new Map(nodes.map((each) => [each.metadata.name, nodeRecord(each)]));
      learner.learn({ nodes: { items }, daemonSets: { items: new Map() }, podsOn: () => [] }, [catalog], config);
      return typeNamed('m5.large', learner.complete(catalog).instanceTypes).zoneLabels['us-east-1c'].disk;
    };
    return { see, saved, learner };
  }

  test('what was learned outlasts the nodes and the leader, but not a week or new settings', () => {
    const { see, saved } = start();
    expect([see(fresh(FAST)), see([])]).toEqual(['fast', 'fast']);
    expect(start(saved.at(-1)).see([])).toBe('fast');
    expect(start(saved.at(-1), () => Date.now() + 169 * HOUR).see([])).toBeUndefined();
    const changed = configSchema.parse({ profiles: [{ name: PROFILE.name, labels: { team: 'a' } }] });
    expect(start(saved.at(-1)).see([], changed)).toBeUndefined();
  });

  test('a label that came after the nodes were usable buys nothing, whoever wrote it', () => {
    const { see } = start();
    const nodes = fresh({});
    see(nodes);
    for (const { metadata } of nodes) Object.assign(metadata.labels, FAST);
    expect(see(nodes)).toBeUndefined();
  });

  test('a node that came without the label still refutes it after it has gone', () => {
    const { see } = start();
    const nodes = fresh(FAST);
    expect([see(nodes), see([...nodes, node('c', {}, { hours: 0 })]), see(nodes)]).toEqual([
      'fast',
      undefined,
      undefined,
    ]);
  });

  test('nodes that are as predicted leave the catalog the same object, and are saved once', () => {
    const { see, saved, learner } = start();
    const nodes = fresh({});
    for (let round = 0; round < 3; round++) see(nodes);
    expect(learner.complete(catalog).instanceTypes).toBe(TYPES);
    expect(saved).toHaveLength(1);
  });
});

test('a live listing keeps which labels were set by hand', () => {
  const managedFields = [{ manager: 'kubectl-label', fieldsV1: { 'f:metadata': { 'f:labels': { 'f:debug': {} } } } }];
  const listed = planningFieldsOf('Node', { metadata: { name: 'one', labels: { debug: 'true' }, managedFields } });
  expect(nodeRecord(listed).editedLabels).toEqual(['debug']);
});
