/** What Neap does with the node groups that a user has made, through the whole program and with no profile configured. */
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { simGroup } from '../../lab/node-groups/specs.ts';
import { waitFor } from '../../lab/wait.ts';
import { deployment, disruptionBudget } from '../../lab/workloads.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { isTainted, phaseOf, startWorld } from './world.ts';

const spec = (name, more = {}) => ({ name, cpus: 2, labels: { team: name }, ...more });
/** Each pod takes a node of that group. */
const app = (team, replicas) => deployment(team, { replicas, cpu: '1100m', spec: { nodeSelector: { team } } });
const namesOf = (nodes) => nodes.map(({ metadata }) => metadata.name).sort();

export function nodeGroupSuite(cloudName): void {
  let world, lab, cloud, watcher, worker;
  const outOfBounds = new Set();
  const group = (name) => cloud.groups().find((each) => each.name === name);
  const nodesOf = async (team) => (await lab.nodes()).filter(({ metadata }) => metadata.labels.team === team);
  const settled = (team, count) =>
    waitFor(`${count} ready nodes of ${team}`, async () => {
      const nodes = await nodesOf(team);
      const isReady = (node) => phaseOf(node) === 'ready' && node.metadata.labels[LABEL.pool] === group(team).pool;
      return group(team).target === count && nodes.length === count && nodes.every(isReady) && nodes;
    });
  const neap = async (...args) => (await world.neap.command(args)).stdout;

  beforeAll(async () => {
    world = await startWorld({ cloud: cloudName, groups: [simGroup(spec('old', { min: 1, size: 4 }))] });
    ({ lab, cloud } = world);
    // Like Cluster API, most gRPC providers state no prices.
    if (cloudName === 'externalgrpc') cloud.service.habits.unimplemented = ['price'];
    watcher = setInterval(() => {
      for (const { name, min, max, target } of cloud.groups())
        if (target < min || target > max) outOfBounds.add(`${name} had the size ${target}`);
    }, 20);
    await lab.apply(app('old', 2));
    await world.running('old', 2);
    [worker] = await Promise.all([world.start('worker'), world.start('dispatcher')]);
  });
  afterEach(() => expect([...outOfBounds]).toEqual([]));
  afterAll(() => {
    clearInterval(watcher);
    return world?.stop();
  });

  test('nodes that exist are adopted as they are, and the empty ones go until the minimum is left', async () => {
    const pods = await world.running('old', 2);
    expect(namesOf(await settled('old', 2))).toEqual(pods.map(({ spec }) => spec.nodeName).sort());
    await lab.scale('old', 0);
    const [{ metadata }] = await settled('old', 1);
    await world.blocker(metadata.name, /minimum size of 1/);
    expect([cloud.instances().length, metadata.finalizers]).toEqual([4, undefined]);
    expect(world.logged('Draining')).toHaveLength(3);
    expect(await neap('why', `node/${metadata.name}`)).toMatch(/would fall below its minimum size of 1/);
  });

  test('a node of a group at its minimum is drained only once it has a successor, and never at the maximum', async () => {
    const [first] = await settled('old', 1);
    await world.workflowOf(first).signal('drain');
    await world.nodeGone(first.metadata.name);
    const [second] = await settled('old', 1);
    expect(cloud.instances()).toHaveLength(5);

    cloud.updateGroup('old', { max: 1 });
    await world.sweepPassed();
    await world.workflowOf(second).signal('drain');
    expect(await world.event(second.metadata.name, 'DrainRefused')).toMatch(/minimum size of 1, and its maximum/);
  });

  test('a dead node of a group at its minimum is repaired', async () => {
    cloud.updateGroup('old', { max: 5 });
    await world.configure({ disruption: { repairAfter: '1s' } });
    const [[dead], bought] = [await settled('old', 1), world.ledger()];
    lab.kubelets.report(dead.spec.providerID, { type: 'Ready', status: 'False', reason: 'Broken', message: '' });
    await world.nodeGone(dead.metadata.name);
    await settled('old', 1);
    expect(bought()).toHaveLength(1);
  });

  test('a full group is named to the pods, and its twin of the same type and zone takes the rest', async () => {
    cloud.addGroup(spec('web', { max: 2 }));
    const bought = world.ledger();
    await lab.apply(app('web', 3));
    await settled('web', 2);
    await world.running('web', 2);
    const waiting = (await lab.pods('web')).find(({ spec }) => !spec.nodeName);
    await waitFor('the reason', async () =>
      (await world.events(waiting.metadata.name, 'NoNodeBought')).some(({ message }) =>
        message.includes(`the maximum size (2) of node group ${group('web').pool}`),
      ),
    );
    cloud.addGroup({ ...spec('web'), name: 'twin' });
    await world.running('web', 3);
    expect([bought().length, group('twin').target]).toEqual([3, 1]);
    await lab.scale('web', 0);
    await waitFor('all three to go', async () => (await nodesOf('web')).length === 0);
  });

  test('groups in no zone, in several, of spot and of arm64 are bought from, once for each pod', async () => {
    const kinds = {
      nowhere: { zones: [] },
      wide: { zones: ['zone-a', 'zone-b'] },
      cheap: { spot: true },
      arm: { arch: 'arm64' },
    };
    for (const [name, more] of Object.entries(kinds)) cloud.addGroup(spec(name, more));
    const bought = world.ledger();
    const manifests = Object.keys(kinds).map((name) => app(name, 1));
    manifests.at(-1).spec.template.spec.nodeSelector[LABEL.arch] = 'arm64';
    await lab.apply(...manifests);
    for (const name of Object.keys(kinds)) await Promise.all([world.running(name, 1), settled(name, 1)]);
    const [[nowhere], [cheap]] = [await nodesOf('nowhere'), await nodesOf('cheap')];
    expect([bought().length, nowhere.metadata.labels[LABEL.zone], cheap.metadata.labels[LABEL.capacityType]]).toEqual([
      4,
      undefined,
      'spot',
    ]);
  });

  test('dollars are said to be estimates wherever they are shown', async () => {
    const [{ metadata }] = await settled('nowhere', 1);
    const [pod] = await lab.pods('nowhere');
    await world.blocker(metadata.name, /./);
    const config = ['-c', world.neap.configPath];
    for (const args of [['status'], ['history'], ['why', `node/${metadata.name}`], ['catalog', ...config]])
      expect(await neap(...args)).toContain('Dollars are estimates');
    expect(await world.event(pod.metadata.name, 'NodeBought')).toContain('at an estimated $');
  });

  test("a drain evicts nothing from a new Node that has the old one's name and provider id", async () => {
    cloud.addGroup(spec('metal', { max: 1 }));
    await lab.apply(disruptionBudget('metal', { app: 'metal', maxUnavailable: 0 }));
    const old = await world.deploy(app('metal', 1));
    const { name } = old.metadata;
    await world.workflowOf(old).signal('drain');
    await world.waiting(old, /PodDisruptionBudget/);

    await world.kill(worker);
    lab.kubelets.halt(old.spec.providerID);
    await world.removeStranger(name);
    await lab.kube.delete('/apis/policy/v1/namespaces/default/poddisruptionbudgets/metal');
    lab.kubelets.boot(cloud.live().find(({ nodeName }) => nodeName === name).node);
    const [pod] = await world.running('metal', 1);
    worker = await world.start('worker');

    expect(await world.event(name, 'DrainRolledBack')).toContain('a new Node has registered');
    expect(isTainted(await world.nodeIn('ready', name))).toBe(false);
    expect(await world.running('metal', 1)).toMatchObject([{ metadata: { uid: pod.metadata.uid } }]);
  });

  test('the nodes of a group that stops being enabled are let go as they are, and adopted again with it', async () => {
    const [{ metadata }] = await settled('cheap', 1);
    cloud.updateGroup('cheap', { enabled: false });
    const released = await waitFor('its labels to go', async () => {
      const node = await world.node(metadata.name);
      return !(LABEL.profile in node.metadata.labels) && node;
    });
    await lab.scale('cheap', 0);
    await world.sweepPassed();
    await world.sweepPassed();
    expect(JSON.stringify([released.metadata.labels, released.metadata.annotations, released.spec])).not.toContain(
      'neap.sh',
    );
    expect([(await world.node(metadata.name)).metadata.uid, group('cheap').target]).toEqual([metadata.uid, 1]);

    cloud.updateGroup('cheap', { enabled: true });
    await world.nodeGone(metadata.name);
  });
}
