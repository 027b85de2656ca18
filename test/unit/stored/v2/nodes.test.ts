/** What Neap wrote on Nodes, pods and machines in format version 2 means what it meant. */
import { EC2Client } from '@aws-sdk/client-ec2';
import { afterEach, expect, jest, test } from '@jest/globals';
import { listMachines, lookAtMachine } from '../../../../activities/aws/inventory.ts';
import { markKind } from '../../../../model/clouds/clusterapi/marks.ts';
import { driftOf } from '../../../../model/disruption/drift.ts';
import { LABEL, MIGRATION_TAINT, NODE_FINALIZER, ZONE_TAINT } from '../../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { deletionCostOf } from '../../../../model/kubernetes/pods/deletion-cost.ts';
import { claimedMachine } from '../../../../model/clouds/claimed-machine.ts';
import { configOf, dataOf, read, WRITTEN_MS } from './files.ts';

afterEach(() => jest.restoreAllMocks());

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

test('an EC2 instance in a Capacity Block keeps the time at which EC2 takes it back', async () => {
  jest.spyOn(Date, 'now').mockReturnValue(WRITTEN_MS);
  const stored = read('clouds/ec2-capacity-block.yaml');
  const send = async () => ({
    Reservations: [{ Instances: [{ ...stored, LaunchTime: new Date(stored.LaunchTime) }] }],
  });
  const ec2 = Object.assign(Object.create(EC2Client.prototype), { send });
  expect(await listMachines(ec2, { cluster: 'lab' }, async () => 1)).toMatchObject([
    { capacityType: 'reserved', priceMicros: 0, reclaimsAtMs: Date.parse('2027-01-02T11:00:00Z') },
  ]);
});

test("Neap's mark on a Machine of Cluster API is known as its own, and by its age", () => {
  const { machine } = read('clouds/node-groups.yaml');
  expect([markKind(machine, WRITTEN_MS), markKind(machine, WRITTEN_MS + 600_000)]).toEqual(['fresh', 'stale']);
});
