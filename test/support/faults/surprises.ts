/** What others do: the API server, the cloud, other controllers and operators. */
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { isTainted, phaseOf } from '../world.ts';
import { startApiRelay } from './api-relay.ts';
import { LONG, MAX_NODES, service } from './rig.ts';

const SIGNALS = [
  'observed',
  'instruct',
  'room',
  'report',
  'grow',
  'remove',
  'poolAnswer',
  'resume',
  'unprotect',
  'unheard-of',
];
const NONSENSE = [[], [null], [42], ['text'], [[]], [{ machine: 7, machines: 7, count: -1, step: {}, nodeName: {} }]];

export function surprises(current): void {
  test('the API server restarts in a launch and in a drain', async () => {
    const { world, lab, cloud, actions } = current();
    const [bought, creation] = [world.ledger(), cloud.faults.hold(actions.grow)];
    await lab.apply(service('web', 2));
    await creation.reached;
    const restarted = lab.restartApiServer();
    creation.release();
    await restarted;
    await world.running('web', 2);
    await lab.scale('web', 1);
    await waitFor('a drain', async () => (await lab.nodes()).some(isTainted));
    await lab.restartApiServer();
    await waitFor('the empty node to go', () => cloud.live().length === 1);
    expect(bought()).toHaveLength(2);
  });

  test('while the watches are silent, a node that they show as empty keeps its pod', async () => {
    const rig = current();
    const { world, lab } = rig;
    const relay = await startApiRelay(lab);
    // Its requests for the Lease fall silent too, and each takes half a minute to be given up.
    const settings = { leaderElection: { leaseDuration: '5m' } };
    await rig.configure({ ...settings, disruption: { emptyFor: '1h' } });
    const replaceBoth = (env?) =>
      Promise.all(rig.dispatchers.map((each) => rig.replaceDispatcher(each, { signal: 'SIGTERM', env })));
    rig.afterTest(() =>
      rig
        .configure()
        .then(() => replaceBoth())
        .finally(relay.stop),
    );
    await replaceBoth(relay.env);
    const { metadata } = await world.deploy(service('web', 1));
    await lab.scale('web', 0);
    await world.blocker(metadata.name, /empty/);
    relay.silence();

    await world.deploy(service('web', 1));
    await rig.configure(settings);
    await waitFor('the refusal', () => world.logged('MoveEnded').some(({ msg }) => /has arrived/.test(msg)));
    await lab.scale('web', 2);
    const isBound = async () => (await lab.pods('web')).filter(({ spec }) => spec.nodeName).length === 2;
    await waitFor('the watches to be made anew', isBound, LONG);
  }, 480_000);

  test('a cloud that throttles, fails and lists only some machines costs no node, and no limit is crossed', async () => {
    const { world, lab, cloud, actions } = current();
    for (const action of [actions.grow, actions.list, actions.remove]) {
      cloud.faults.throttle(action, 2);
      cloud.faults.fail(action, { code: 'InternalError', status: 500 });
    }
    await world.deploy(service('web', MAX_NODES));
    await world.sweepPassed();
    const before = cloud.live();
    for (const { id } of before.slice(0, 2)) cloud.faults.hide(id);
    await lab.apply(service('more', 1));
    for (let passes = 0; passes < 4; passes++) await world.sweepPassed();
    expect([cloud.live(), (await lab.nodes()).length]).toEqual([before, MAX_NODES]);
    await lab.scale('more', 0);
  });

  test("machines and Nodes that are deleted from outside are replaced, and others' Nodes are left alone", async () => {
    const { world, lab, cloud, check, machineOf } = current();
    const labels = { 'neap.sh/profile': 'default', 'neap.sh/pool': 'npunknown000' };
    const tiny = { cpu: 200, memory: 2 ** 30, pods: 5 };
    const ids = ['aws:///us-east-1a/i-0123456789abcdef0', 'gce://other/us-central1-a/theirs', 'metal://rack/7', ''];
    ids.forEach((providerId, index) => {
      check.foreign(`stranger-${index}`);
      lab.kubelets.boot({
        providerId,
        nodeName: `stranger-${index}`,
        labels,
        taints: [],
        capacity: tiny,
        allocatable: tiny,
        gpus: 0,
      });
    });
    const [ended, robbed] = await Promise.all(['a', 'b'].map((name) => world.deploy(service(name, 1))));
    check.excuse(machineOf(ended));
    check.excuse(machineOf(robbed), { isReplaced: false });
    cloud.terminate(machineOf(ended).id);
    await lab.kube.delete(`/api/v1/nodes/${robbed.metadata.name}`);
    await waitFor('both to end', () => [ended, robbed].every((node) => machineOf(node).endedAtMs));
    await world.nodeGone(ended.metadata.name);

    const adoptions = () => world.logged('Ended').filter(({ msg }) => /Left alone/.test(msg)).length;
    await world.sweepPassed();
    const before = adoptions();
    for (let passes = 0; passes < 3; passes++) await world.sweepPassed();
    expect(adoptions()).toBe(before);
  });

  test.each(['protect', 'pause'])(
    '%s holds the node at every step of a drain',
    async (signal) => {
      const rig = current();
      const { world, lab, cloud } = rig;
      const gate = await rig.gateWorker();
      const mark = signal === 'protect' ? 'neap.sh/do-not-remove' : 'neap.sh/paused';
      const steps = [
        ['checkRemoval'],
        ['syncNode', '"retiring"'],
        ['syncNode', '"replacing"'],
        ['syncNode', '"draining"'],
        ['evictPods'],
        ['terminateMachine'],
      ];

      for (const words of [...steps, ...(cloud.pools || cloud.groups ? [['removeFromPool']] : [])]) {
        const node = await world.deploy(service('web', 1));
        const [{ name }, machine, workflow] = [node.metadata, rig.machineOf(node), world.workflowOf(node)];
        const given = Promise.withResolvers();
        gate.onReply = async ({ method, body }) => {
          if (method !== 'PollActivityTaskQueue' || ![machine.id, ...words].every((word) => body.includes(word)))
            return;
          gate.onReply = undefined;
          // A signal cannot call back the last step once it is under way. That step reads the mark on the Node.
          if (words[0] === 'terminateMachine')
            await lab.kube.patch(`/api/v1/nodes/${name}`, { metadata: { annotations: { [mark]: 'true' } } });
          else await workflow.signal(signal);
          if (words[0] === 'removeFromPool')
            await waitFor('the mark', async () => (await world.node(name)).metadata.annotations[mark]);
          given.resolve();
        };
        await workflow.signal('drain');
        await given.promise;
        if (signal === 'pause') await world.waiting(node, /resumed/);
        else
          await waitFor(
            'the drain to be undone',
            async () => (await workflow.query('status')).lastRefusal && phaseOf(await world.node(name)) === 'ready',
          );
        await world.sweepPassed();
        expect([words, machine.state]).toEqual([words, 'running']);
        await workflow.signal(signal === 'protect' ? 'unprotect' : 'resume');
        if (signal === 'pause') await world.nodeGone(name);
      }
    },
    480_000,
  );

  test('malformed signals disturb no workflow', async () => {
    const { world, lab, cloud, actions } = current();
    const node = await world.deploy(service('web', 1));
    const [bought, creation] = [world.ledger(), cloud.faults.hold(actions.grow)];
    await lab.scale('web', 2);
    await creation.reached;
    const open = await world.workflows("ExecutionStatus = 'Running' AND WorkflowType != 'sweep'");
    const send = (id, name, args) => world.temporal.workflow.getHandle(id).signal(name, ...args);
    // On a busy machine the held call times out and is repeated, and the launch then completes in the usual way.
    const unlessLaunched = (id) => async (error) => {
      if (!id.startsWith('launch/')) throw error;
      expect((await world.temporal.workflow.getHandle(id).describe()).status.name).toBe('COMPLETED');
    };
    for (const name of SIGNALS)
      for (const args of NONSENSE) await Promise.all(open.map((id) => send(id, name, args).catch(unlessLaunched(id))));
    creation.release();
    await world.running('web', 2);

    // Those that change nothing must not fill a history either.
    const runOf = async (id) => (await world.temporal.workflow.getHandle(id).describe()).runId;
    for (const id of open.filter((each) => /^(node|pool)\//.test(each))) {
      const first = await runOf(id);
      await waitFor(`${id} to roll over`, async () => {
        await Promise.all(Array.from({ length: 10 }, () => send(id, 'unheard-of', [])));
        return (await runOf(id)) !== first;
      });
    }
    expect([bought().length, phaseOf(await world.node(node.metadata.name))]).toEqual([1, 'ready']);
  });
}
