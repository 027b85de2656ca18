/**
 * The kinds of random fault. Each is given a number that chooses its victim, so that the draws do not depend on what
 * there is to choose from. It returns `false` if it found no victim, and a function if it strikes only when Neap
 * makes a certain call: that tells whether it has.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../../lab/wait.ts';

const TYPES = ['fleet', 'launch', 'node', 'pool', 'disruption'];
/** There may be none for long, as in a stock-out. */
const AWAIT_VICTIM = { timeoutMs: 10_000 };
const NOTICE_MS = 5000;
const LONGEST_OUTAGE_MS = 8000;

const among = (list, n) => list[n % list.length];

/** Acts on one of those that `list` gives, once there is any. */
const withOneOf = (list, act) => async (n) => {
  const victim = await waitFor('a victim', async () => among(await list(n), n), AWAIT_VICTIM).catch(() => undefined);
  return victim !== undefined && act(victim, n);
};

/** It may just have ended, or be waiting to be adopted. */
const reached = (call) =>
  call.then(
    () => true,
    () => false,
  );

function ofProcesses(rig, otherCluster) {
  const { world, lab } = rig;
  // Launches and disruptions are short, so one that runs is preferred.
  async function workflows(n) {
    const running = (type) => world.workflows(`WorkflowType = '${type}' AND ExecutionStatus = 'Running'`);
    const [fleet, launch, node, pool, disruption] = await Promise.all(TYPES.map(running));
    const byType = [fleet, node, pool, launch, launch, disruption, disruption].filter((ids) => ids.length > 0);
    return among(byType, Math.floor(n / 1000)) ?? [];
  }
  const ending = (how) => withOneOf(workflows, (id) => reached(world.temporal.workflow.getHandle(id)[how]()));
  return {
    'kill the worker': () => rig.replaceWorker(),
    'kill the leader': async () => rig.replaceDispatcher(await rig.leaseHolder()),
    'stop the leader': async () => rig.replaceDispatcher(await rig.leaseHolder(), { signal: 'SIGTERM' }),
    async 'freeze the leader'() {
      const leader = Object.assign(await rig.leaseHolder(), { frozen: true });
      leader.kill('SIGSTOP');
      await rig.leaseHolder();
      leader.kill('SIGCONT');
      await waitFor(
        'it to stand down',
        () => leader.logs.findLast(({ event }) => /^(Leading|Recovering|StoodDown)$/.test(event)).event === 'StoodDown',
      );
      leader.frozen = false;
    },
    async 'stop Temporal'(n) {
      await lab.stopTemporal();
      await sleep(n % LONGEST_OUTAGE_MS);
      await lab.startTemporal();
    },
    'wipe Temporal': () => rig.wipeTemporal(),
    'restart the API server': () => lab.restartApiServer(),
    'terminate a workflow': ending('terminate'),
    'cancel a workflow': ending('cancel'),
    async "start with another cluster's kubeconfig"(n) {
      const { kubeconfig } = await otherCluster();
      const role = among(['run', 'dispatcher', 'worker'], n);
      const flags = ['--config', world.neap.configPath, '--listen', '127.0.0.1:0', '--kubeconfig', kubeconfig];
      const { code, stderr } = await world.neap.command([role, ...flags]);
      if (code !== 2) throw new Error(`neap ${role} was not refused in the other cluster: ${code} ${stderr}`);
    },
  };
}

/** Asks the simulator for a fault, which strikes when a call meets it. */
function arm({ faults }, name, ...args) {
  faults[name](...args);
  return () => faults.struck.has(name);
}

function ofCloud(rig) {
  const { cloud, actions } = rig;
  const action = (n) => among(Object.values(actions), n);
  return {
    'lose a reply': (n) => arm(cloud, 'loseReply', action(n)),
    throttle: (n) => arm(cloud, 'throttle', action(n), 3),
    'fail a call': (n) => arm(cloud, 'fail', action(n), { code: 'InternalError', status: 500 }, 2),
    'run out of stock': (n) => arm(cloud, 'stockOut', {}, n % 3),
    'sell out spot': () => arm(cloud, 'sellOutSpot'),
    'lower the quota': (n) => arm(cloud, 'quota', 2 * (2 + (n % 3))),
    'boot a dud': () => arm(cloud, 'neverJoin'),
    'mend the cloud': () => cloud.faults.clear(),
    // Cluster API has no prices.
    ...(cloud.config.cloud !== 'clusterapi' && {
      async 'lose the price list across a restart'() {
        const hasStruck = arm(cloud, 'losePriceList');
        for (const dispatcher of rig.dispatchers) await rig.replaceDispatcher(dispatcher);
        return hasStruck;
      },
    }),
  };
}

/** What only some clouds can do. `later` ends an outage while the run goes on. */
function ofPools({ cloud }, later) {
  const inUse = () => [...new Set(cloud.live().flatMap(({ pool, endedAtMs }) => (endedAtMs ? [] : pool)))];
  if (cloud.pools) {
    // AKS has one operation at a time.
    const isFree = (name) => cloud.agentPools?.get(name).operation?.status !== 'InProgress';
    const occupy = (name, n) => later(n % LONGEST_OUTAGE_MS, cloud.occupy(name));
    return { 'keep a pool busy': withOneOf(() => inUse().filter(isFree), occupy) };
  }
  if (cloud.controllers) {
    const { controllers } = cloud;
    function resume() {
      controllers.stalled.clear();
      controllers.wake();
    }
    return {
      "stall Cluster API's controllers"(n) {
        for (const { name } of cloud.groups()) controllers.stalled.add(name);
        later(n % LONGEST_OUTAGE_MS, resume);
      },
    };
  }
  if (!cloud.service) return {};
  return {
    'restart the gRPC provider'() {
      cloud.service.forget();
      cloud.disconnect();
    },
  };
}

function ofNodes(rig, marked) {
  const { world, lab, cloud, check } = rig;
  const cloudName = cloud.config.cloud;
  /** The names of Nodes, and machines that have had their notice. */
  const [hidden, doomed] = [new Set(), new Set()];
  const runsOn = (machine) => !machine.endedAtMs && !doomed.has(machine);
  const ours = async () => (await lab.nodes()).filter(({ metadata }) => metadata.annotations?.['neap.sh/phase']);
  const exposed = async () =>
    (await ours()).filter((node) => runsOn(rig.machineOf(node)) && !marked.has(node.metadata.name));
  const exposedSpot = async () => (await exposed()).filter((node) => rig.machineOf(node).capacityType === 'spot');
  const signal = (node, name) => reached(world.workflowOf(node).signal(name));
  const marking = (name) =>
    withOneOf(ours, (node) => {
      marked.add(node.metadata.name);
      return signal(node, name);
    });
  const ending = (list, end, isReplaced) =>
    withOneOf(list, (node) => {
      const machine = rig.machineOf(node);
      check.excuse(machine, { isReplaced });
      doomed.add(machine);
      end(machine.id);
    });
  const keepsSize = cloudName === 'oke' || Boolean(cloud.groups);
  const preempt = cloud.interrupt
    ? (id) => cloud.interrupt(id, { afterMs: NOTICE_MS })
    : (cloud.preempt ?? cloud.terminate);

  return {
    'end a machine': ending(exposed, cloud.terminate, keepsSize),
    'take a spot machine back': ending(exposedSpot, preempt, keepsSize || cloudName === 'gke'),
    'delete a Node': withOneOf(exposed, async (node) => {
      const { name, finalizers } = node.metadata;
      // The finalizer is released without a drain only if the cloud does not show the machine.
      const mustDrain = finalizers?.includes('neap.sh/termination') && !hidden.has(name);
      if (!mustDrain) check.excuse(rig.machineOf(node), { isReplaced: false });
      await lab.kube.delete(`/api/v1/nodes/${name}`);
    }),
    drain: withOneOf(ours, (node) => signal(node, 'drain')),
    protect: marking('protect'),
    pause: marking('pause'),
    // The API server's list of Machines is never partial.
    ...(cloudName !== 'clusterapi' && {
      'hide a machine': withOneOf(ours, (node) => {
        hidden.add(node.metadata.name);
        if (node.metadata.deletionTimestamp) check.excuse(rig.machineOf(node), { isReplaced: false });
        return arm(cloud, 'hide', rig.machineOf(node).id);
      }),
    }),
  };
}

/** The kinds that the rig's cloud has, by name. `marked` gets the names of the nodes that are protected or paused. */
export const kindsOf = (rig, { marked, otherCluster, later }) => ({
  ...ofProcesses(rig, otherCluster),
  ...ofCloud(rig),
  ...ofPools(rig, later),
  ...ofNodes(rig, marked),
});
