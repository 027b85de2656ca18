import { expect, test } from '@jest/globals';
import { removeNode } from '../../../activities/kubernetes/drain/remove-node.ts';
import { forgetEmptied } from '../../../activities/kubernetes/nodes/foreign-nodes.ts';
import { syncNode } from '../../../activities/kubernetes/nodes/sync.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { ANNOTATION, LABEL } from '../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';

const EXCLUSION = LABEL.excludeFromLoadBalancers;

/** The API server of one Node, whose patches change only labels and annotations. */
function serving(metadata, spec) {
  const node = { metadata: { name: 'n', uid: 'u', labels: {}, annotations: {}, ...metadata }, spec };
  const merged = (old, edits = {}) =>
    Object.fromEntries(
      Object.entries({ ...old, ...JSON.parse(JSON.stringify(edits)) }).filter(([, value]) => value !== null),
    );
  const patch = async (_path, { metadata: { labels, annotations } }) => {
    node.metadata.labels = merged(node.metadata.labels, labels);
    node.metadata.annotations = merged(node.metadata.annotations, annotations);
    return node;
  };
  return { node, kube: { get: async () => node, list: async () => [], patch } };
}

const sync = (kube, id, yaml = '') =>
  syncNode({ kube }, parseConfig(yaml, 'test'), {
    ...{ machine: { id, profile: 'default' }, nodeName: 'n' },
    ...{ search: false, started: true, wishes: {}, release: false, events: [] },
  });

test('an emptied foreign node stays out of its load balancers until it is uncordoned', async () => {
  const metadata = {
    labels: { [EXCLUSION]: 'neap' },
    annotations: { [ANNOTATION.emptied]: 'cordoned', [ANNOTATION.phase]: 'draining' },
  };
  const { node, kube } = serving(metadata, { unschedulable: true });
  await sync(kube, 'foreign-u');
  expect(node.metadata).toMatchObject({ labels: { [EXCLUSION]: 'neap' } });
  expect(nodeRecord(node).phase).toBeUndefined();

  node.spec.unschedulable = false;
  await forgetEmptied(kube, nodeRecord(node));
  expect([node.metadata.labels, node.metadata.annotations]).toEqual([{}, {}]);
});

test("a foreign node rejoins its load balancers after a rollback, unless the exclusion is someone else's", async () => {
  const labelsAfter = async (value) => {
    const { node, kube } = serving({ labels: { [EXCLUSION]: value } }, {});
    await sync(kube, 'foreign-u');
    return node.metadata.labels;
  };
  expect(await labelsAfter('neap')).toEqual({});
  expect(await labelsAfter('true')).toEqual({ [EXCLUSION]: 'true' });
});

test.each([
  ['eks', 'default'],
  ['clusterapi', undefined],
])("on %s, a Node that has lost its profile's label gets %s", async (cloud, profile) => {
  const { node, kube } = serving({}, { providerID: 'aws:///a/i-1' });
  expect((await sync(kube, 'i-1', `cloud: ${cloud}`)).node).toMatchObject({ name: 'n' });
  expect(node.metadata.labels[LABEL.profile]).toBe(profile);
});

test.each([
  ['clusterapi', 'u', 1],
  ['clusterapi', undefined, 1],
  ['clusterapi', 'old', 0],
  ['externalgrpc', '', 0],
  ['eks', 'old', 1],
])('on %s, the workflow of a machine that has gone and knew the Node %j deletes %d', async (cloud, knownUid, count) => {
  const { kube } = serving({}, { providerID: 'aws:///a/i-1' });
  const deleted = [];
  const tools = {
    kube: { ...kube, delete: async (path) => deleted.push(path) },
    history: { record: async () => undefined },
    config: parseConfig(`cloud: ${cloud}`, 'test'),
  };
  await removeNode(tools, { machine: { id: 'i-1' }, nodeName: 'n', knownUid });
  expect(deleted).toHaveLength(count);
});
