/** What Neap wrote on Nodes, pods and machines in format version 2 means what it meant. */
import { EC2Client } from '@aws-sdk/client-ec2';
import { expect, test } from '@jest/globals';
import { lookAtMachine } from '../../../../activities/aws/inventory.ts';
import { driftOf } from '../../../../model/disruption/drift.ts';
import { LABEL, MIGRATION_TAINT, NODE_FINALIZER, ZONE_TAINT } from '../../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { deletionCostOf } from '../../../../model/kubernetes/pods/deletion-cost.ts';
import { claimedMachine } from '../../../../model/clouds/claimed-machine.ts';
import { configOf, dataOf, read } from './files.ts';

const written = read('nodes.yaml');
const endOn = (node, key) => Date.parse(written[node].metadata.annotations[key].replace('until ', ''));
const tainted = ({ key }) => ({ taints: expect.arrayContaining([expect.objectContaining({ key })]) });

test.each([
  [
    'hooked',
    { hooks: { point: 'before-use', awaited: [{ name: 'images', untilMs: endOn('hooked', 'hook.neap.sh/images') }] } },
  ],
  ['awaiting-jobs', { phase: 'ready', jobWait: { reason: 'drift', sinceMs: expect.any(Number) } }],
  [
    'marked',
    {
      protectedBy: 'neap.sh/do-not-remove',
      protection: { untilMs: endOn('marked', 'neap.sh/do-not-remove'), reason: 'month end' },
      paused: true,
      pause: { untilMs: endOn('marked', 'neap.sh/paused'), reason: 'debugging' },
    },
  ],
  ['zone-cordoned', tainted(ZONE_TAINT)],
  ['migrating', tainted(MIGRATION_TAINT)],
  ['emptied', { emptied: 'cordoned', cordoned: true }],
])('the Node that was %s still is', (name, expected) => {
  expect(nodeRecord(written[name])).toMatchObject(expected);
});

test.each(['hooked', 'marked'])("the %s Node is Neap's, and has not drifted", (name) => {
  const node = nodeRecord(written[name]);
  const profile = configOf('lab').profiles.find(({ name }) => name === node.labels[LABEL.profile]);
  expect(claimedMachine(node)).toMatchObject({ profile: profile.name });
  expect(written[name].metadata.finalizers).toContain(NODE_FINALIZER);
  expect(driftOf(node.labels, profile)).toBeUndefined();
});

test("a node group's Node is Neap's", () => {
  const { clusterapi } = written;
  expect(claimedMachine(nodeRecord(clusterapi))).toMatchObject({
    profile: 'default',
    pool: clusterapi.metadata.labels['neap.sh/pool'],
  });
});

test("a pod's deletion cost is Neap's", () => {
  expect(deletionCostOf(read('pod.yaml').metadata).deletionCost).toMatchObject({ isOurs: true });
});

test('an EC2 instance names the Kubernetes cluster that the state is bound to', async () => {
  const instance = read('clouds/ec2-instance.yaml');
  // The SDK's paginator checks the class.
  const send = async () => ({ Reservations: [{ Instances: [instance] }] });
  const ec2 = Object.assign(Object.create(EC2Client.prototype), { send });
  const clusterUid = JSON.parse(dataOf('neap-state').binding).uid;
  expect(await lookAtMachine(ec2, 'lab', instance.InstanceId)).toEqual({ state: 'running', clusterUid });
});
