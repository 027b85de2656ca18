import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { onlyTypes, startWorld } from '../../support/world.ts';

const CANDIDATE = 'neap.sh/deletion-candidate';
const COST = 'controller.kubernetes.io/pod-deletion-cost';
const COPY = 'neap.sh/pod-deletion-cost';
const WEB = '/apis/apps/v1/namespaces/default/deployments/web';
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
const BINDINGS = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings';

let world, lab, neap;
beforeAll(async () => {
  world = await startWorld();
  ({ lab } = world);
  neap = await world.start('run');
});
afterEach(() => world.backToZero());
afterAll(() => world?.stop());

/** Consolidation may evict nothing, so only the workload itself can empty a node. */
const configure = (disruption = {}) =>
  world.configure({
    profiles: [{ name: 'default', requirements: onlyTypes('m5.xlarge') }],
    disruption: { consolidateAfter: '1s', evictionsPerDay: 0, ...disruption },
  });

const nameOf = ({ metadata }) => metadata.name;
const annotationsOf = ({ metadata }) => metadata.annotations ?? {};
const isCandidate = ({ spec }) => spec.taints?.some(({ key }) => key === CANDIDATE) ?? false;
const annotate = (name, annotations) =>
  lab.kube.patch(`/api/v1/namespaces/default/pods/${name}`, { metadata: { annotations } });

async function scale(replicas) {
  await lab.kube.patch(WEB, { spec: { replicas } });
  return world.running('web', replicas);
}

/** Three nodes with room for seven pods each, that are left with `perNode` pods each. */
async function afterThePeak(perNode = 3) {
  await configure({ steerScaleIn: false, consolidateAfter: '1h' });
  await lab.apply(deployment('web', { cpu: '500m', replicas: 21, spread: false }));
  const byNode = Map.groupBy(await world.running('web', 21), ({ spec }) => spec.nodeName);
  expect(byNode.size).toBe(3);
  for (const pods of byNode.values())
    for (const pod of pods.slice(perNode)) await annotate(nameOf(pod), { [COST]: '-1' });
  // The ReplicaSet controller sees the annotations and the new size through separate watches.
  await world.sweepPassed();
  return scale(3 * perNode);
}

/** Waits for a node that has the taint, and whose pods are the first that a scale-in takes. */
const candidate = () =>
  waitFor('a deletion candidate', async () => {
    const pods = await lab.pods('web');
    const costs = (some) => some.map((pod) => Number(annotationsOf(pod)[COST] ?? 0));
    return (await lab.nodes())
      .filter(isCandidate)
      .map(nameOf)
      .map((name) => ({
        name,
        on: pods.filter(({ spec }) => spec.nodeName === name),
        off: pods.filter(({ spec }) => spec.nodeName !== name),
      }))
      .find(({ on, off }) => on.length > 0 && Math.max(...costs(on)) < Math.min(...costs(off)));
  });

async function marks() {
  const nodes = (await lab.nodes()).filter((node) => isCandidate(node) || CANDIDATE in annotationsOf(node));
  const pods = (await lab.pods('web')).filter((pod) => COPY in annotationsOf(pod));
  return [...nodes, ...pods].map(nameOf);
}
const noMarks = () => waitFor('the marks to go', async () => (await marks()).length === 0);
const neapsCosts = async () =>
  Object.fromEntries(
    (await lab.pods('web'))
      .filter((pod) => COPY in annotationsOf(pod))
      .map((pod) => [nameOf(pod), annotationsOf(pod)[COST]]),
  );
const usersCosts = async () =>
  (await lab.kube.list('/api/v1/namespaces/default/pods')).flatMap((pod) =>
    COPY in annotationsOf(pod) ? [] : (annotationsOf(pod)[COST] ?? []),
  );

const metrics = async () => (await fetch(`${neap.url}/metrics`)).text();

test('a scale-in takes the pods of the deletion candidate, and the node goes with no eviction', async () => {
  await afterThePeak();
  const bought = world.ledger();
  await configure();
  const { name, on, off } = await candidate();

  const reason = annotationsOf(await world.node(name))[CANDIDATE];
  expect(await world.event(name, 'DeletionCandidate')).toContain(reason);
  expect((await world.neap.command(['why', `node/${name}`])).stdout).toContain(`is a deletion candidate: ${reason}.`);
  await waitFor('the status to show it', async () =>
    new RegExp(`${name} +ready,deletion-candidate`).test((await world.neap.command(['status'])).stdout),
  );

  const left = await scale(9 - on.length);
  expect(left.map(nameOf).sort()).toEqual(off.map(nameOf).sort());
  await world.nodeGone(name);
  expect((await lab.pods('web')).map(nameOf).sort()).toEqual(off.map(nameOf).sort());
  expect(bought()).toEqual([]);
  expect(await metrics()).toMatch(/^neap_scale_in_writes_total{kind="pod",outcome="written"} [1-9]/m);
  expect(await metrics()).not.toMatch(/^neap_evictions_total.* [1-9]/m);
});

test("a rollout's new pods avoid the deletion candidate, and the node goes", async () => {
  await afterThePeak(1);
  const bought = world.ledger();
  await configure();
  const { name } = await candidate();

  await lab.kube.patch(WEB, { spec: { template: { metadata: { labels: { release: '2' } } } } });
  const pods = await waitFor('the rollout to end', async () => {
    const running = await world.running('web', 3);
    return running.every(({ metadata }) => metadata.labels.release === '2') && running;
  });
  expect(pods.map(({ spec }) => spec.nodeName)).not.toContain(name);
  await world.nodeGone(name);
  expect(bought()).toEqual([]);
  expect(await metrics()).not.toMatch(/^neap_evictions_total.* [1-9]/m);
});

test('pods that fit nowhere else run on the deletion candidate, and no node is bought', async () => {
  await afterThePeak();
  const bought = world.ledger();
  await configure();
  const { name } = await candidate();
  await scale(21);
  await world.event(name, 'NotDeletionCandidate');
  expect(bought()).toEqual([]);
});

test("the marks outlast a restart, and go at a pause, a switch and an uninstall; a user's cost stays", async () => {
  await afterThePeak();
  await world.deploy(deployment('own', { replicas: 2, spread: false, annotations: { [COST]: '-77' } }));
  await configure();
  const { name } = await candidate();

  await world.kill(neap, 'SIGTERM');
  // The old leader may not have written every cost yet. Those that it has written must stay as they are.
  const written = await neapsCosts();
  neap = await world.start('run');
  await waitFor('three searches', async () => /^neap_search_seconds_count ([3-9]|\d\d)/m.test(await metrics()));
  expect([(await candidate()).name, await world.events(name, 'NotDeletionCandidate')]).toEqual([name, []]);
  expect(await neapsCosts()).toMatchObject(written);
  expect(await metrics()).not.toMatch(/outcome="removed"} [1-9]/);

  const fleet = world.temporal.workflow.getHandle('fleet');
  await fleet.signal('pause');
  await noMarks();
  await fleet.signal('resume');
  await candidate();

  const { code, stdout } = await world.neap.command(['uninstall']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Removed Neap's deletion cost from \d+ pods/)]);
  expect([await marks(), await usersCosts()]).toEqual([[], ['-77', '-77']]);
  await world.kill(neap, 'SIGTERM');
  neap = await world.start('run');

  // A cost that a user writes over Neap's is the user's from then on.
  await annotate(nameOf((await candidate()).on[0]), { [COST]: '5' });
  await waitFor("Neap's copy to go", async () => (await usersCosts()).includes('5'));
  await configure({ steerScaleIn: false });
  await noMarks();
  expect((await usersCosts()).sort()).toEqual(['-77', '-77', '5']);
}, 420_000);

test('a policy that refuses the costs is reported once, and nodes are still bought', async () => {
  const [pod] = await afterThePeak();
  await lab.kube.create(POLICIES, {
    metadata: { name: 'no-costs' },
    spec: {
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['pods'] }],
      },
      validations: [{ expression: `!object.metadata.?annotations['${COPY}'].hasValue()`, message: 'no costs here' }],
    },
  });
  await lab.kube.create(BINDINGS, {
    metadata: { name: 'no-costs' },
    spec: { policyName: 'no-costs', validationActions: ['Deny'] },
  });
  await waitFor('the policy to be in force', () =>
    annotate(nameOf(pod), { [COPY]: '1' }).then(
      () => false,
      () => true,
    ),
  );
  await configure();
  await waitFor('a second refusal', async () => /kind="pod",outcome="failed"} [2-9]/.test(await metrics()));
  await scale(28);
  expect(world.logged('ScaleInWriteFailed').filter(({ level }) => level !== 'debug')).toEqual([
    expect.objectContaining({ msg: expect.stringContaining('no costs here') }),
  ]);
  await lab.kube.delete(`${BINDINGS}/no-costs`);
});
