/** One run of faults at random under a changing load. The seed fixes what is done, and the clock where it strikes. */
import { setTimeout as sleep } from 'node:timers/promises';
import { GROUP_ZONES, simGroup } from '../../../lab/node-groups/specs.ts';
import { waitFor } from '../../../lab/wait.ts';
import { deployment, disruptionBudget, job, statefulSet } from '../../../lab/workloads.ts';
import { SPOT_TAINT } from '../../../model/clouds/azure/instance-type.ts';
import { PREEMPTIBLE } from '../../../model/clouds/oci/instance-type.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { startOtherCluster } from '../other-cluster.ts';
import { randomOf } from '../scheduler/random.ts';
import { kindsOf } from './kinds.ts';
import { MAX_NODES, service, startRig } from './rig.ts';

const CLOUDS = ['eks', 'gke', 'aks', 'oke', 'clusterapi', 'externalgrpc'];
const SETTINGS = {
  disruption: { consolidateAfter: '3s', cooldown: '5s' },
  profiles: [{ name: 'default', requirements: [{ key: 'neap.sh/capacity-type', values: ['spot', 'on-demand'] }] }],
};
/** The spot groups are cheaper, and small enough to fill up. */
const GROUPS = GROUP_ZONES.flatMap((zone) => [
  simGroup({ name: `small-${zone.at(-1)}`, zones: [zone], cpus: 2 }),
  simGroup({ name: `spot-${zone.at(-1)}`, zones: [zone], cpus: 2, spot: true, max: 1 }),
]);
/** Most of the time that a machine has to register. */
const SLOWEST_BOOT_MS = 15_000;
/** Between a change of the load and the fault that follows it. */
const LONGEST_PAUSE_MS = 4000;

/** AKS and OKE taint their spot nodes. */
const ON_SPOT = { spec: { tolerations: [SPOT_TAINT.key, PREEMPTIBLE].map((key) => ({ key, operator: 'Exists' })) } };
const SLOW_START = { annotations: { 'lab.neap.sh/ready-seconds': '2' }, ...ON_SPOT };
const SMALL = { cpu: '100m', ...SLOW_START };
const JOB = job('report', { cpu: '100m', ...ON_SPOT });
/** These fit beside the pods that take a node each, and so are on the nodes that faults and savings remove. */
const BYSTANDERS = [
  deployment('api', { replicas: 3, ...SMALL }),
  deployment('admin', SMALL),
  statefulSet('queue', { replicas: 2, ...SMALL }),
  JOB,
];

export const cloudOfSeed = (seed) => CLOUDS[seed % CLOUDS.length];

/** Draws what differs between the installations of one cloud, and says what it drew. */
async function varyCloud({ cloud, configure }, random) {
  if (cloud.queue && random.chance(0.5)) {
    await configure({ aws: { interruptionQueue: cloud.queue.name } });
    return 'with an interruption queue';
  }
  if (!cloud.service) return 'as usual';
  const habits = {
    shortfall: random.pick('instance', 'error', 'silent'),
    // Less than `launch.cloudLag`.
    cacheMs: random.pick(0, 1000),
    updatesCachedTarget: random.chance(0.5),
  };
  Object.assign(cloud.service.habits, habits);
  return JSON.stringify(habits);
}

/** Ends all that keeps the cluster from coming to rest. */
async function calm({ world, lab, cloud }, random, marked) {
  cloud.faults.clear();
  // Whatever the faults have left behind, a seed may end with pods that only on-demand machines can run.
  if (random.pick(true, false)) cloud.faults.sellOutSpot();
  await lab.apply(service('web', 2, SLOW_START));
  // A node may rightly stay tainted for as long as a Job runs on it.
  await lab.kube.request('DELETE', `/apis/batch/v1/namespaces/default/jobs/${JOB.metadata.name}`, {
    query: { propagationPolicy: 'Background' },
  });
  for (const name of marked) {
    await waitFor(`${name} to be let go`, async () => {
      const node = await world.node(name);
      for (const signal of node ? ['unprotect', 'resume'] : []) await world.workflowOf(node).signal(signal);
      return true;
    });
  }
}

/** Returns the invariants that did not hold, the kinds of fault that were drawn, and those of them that struck. */
export async function runChaos(seed, { steps = 10, tell = () => undefined, cloud = cloudOfSeed(seed) } = {}) {
  const random = randomOf(seed);
  const [marked, outages, drawn, strikes] = [new Set(), [], [], []];
  const later = (delayMs, end) => void outages.push(sleep(delayMs).then(end));
  const note = (line) => tell(`${new Date().toISOString()} ${line}`);
  let [rig, other, struck] = [undefined, undefined, []];
  try {
    rig = await startRig({ cloud, groups: GROUPS, settings: SETTINGS });
    const { lab, check } = rig;
    const kinds = kindsOf(rig, { marked, later, otherCluster: () => (other ??= startOtherCluster()) });
    // Apart from the draws of faults, since the clock decides how many machines boot.
    const boots = randomOf(seed + 1);
    lab.kubelets.bootTime = () => boots.pick(500, 2000, boots.between(500, SLOWEST_BOOT_MS));
    note(`the cloud is ${await varyCloud(rig, random)}`);

    await lab.apply(disruptionBudget('db', { app: 'db', minAvailable: 1 }), service('db', 2, ON_SPOT), ...BYSTANDERS);
    for (let step = 0; step < steps; step++) {
      // At times more than the limit allows.
      const replicas = random.between(0, MAX_NODES);
      const [name, pauseMs, n] = [
        random.pick(...Object.keys(kinds)),
        random.between(0, LONGEST_PAUSE_MS),
        random.between(0, 1e6),
      ];
      await lab.apply(service('web', replicas, SLOW_START));
      await sleep(pauseMs);
      note(`${replicas} replicas, ${name}`);
      drawn.push(name);
      strikes.push(await kinds[name](n));
    }
    // The last fault gets as long to strike as the others.
    await Promise.all([...outages, sleep(LONGEST_PAUSE_MS)]);
    struck = drawn.filter((_, step) =>
      typeof strikes[step] === 'function' ? strikes[step]() : strikes[step] !== false,
    );

    note('no more faults');
    await calm(rig, random, marked);
    // A stock-out that a cloud does not report costs each purchase a timeout, and there may be several in a row.
    await check.spread(300_000);
    note('no more load');
    return { violations: await check.verdict(), drawn, struck };
  } catch (error) {
    return {
      violations: [...(rig?.check.found() ?? []), `the run could not go on: ${messageOf(error)}`],
      drawn,
      struck,
    };
  } finally {
    if (process.env.LAB_KEEP && rig) note(`logs: ${rig.lab.directory}`);
    await rig?.stop();
    await (await other)?.stop();
  }
}
