/** For scenarios: make the objects, plan, then give the real scheduler some nodes and see what it leaves Pending. */
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { configSchema } from '../../../model/config/config.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { profileCatalogOf } from '../../../model/catalog/profile-catalog.ts';
import { plan } from '../../../planner/plan.ts';
import { L, M, S } from '../../unit/planner/builders.ts';
import { conditionOf, isJudged, pathOf, startCluster } from './cluster.ts';
import { csiNode, node } from './manifests.ts';
import { snapshotOf } from './snapshot.ts';

const isWaiting = ({ spec }) => !spec.nodeName && !spec.schedulingGates;
const podPath = ({ metadata }) => pathOf({ kind: 'Pod', metadata });

const written = (resources) =>
  Object.fromEntries(
    Object.entries(resources).map(([name, amount]) => [name, `${amount}${name === 'cpu' ? 'm' : ''}`]),
  );

/** Starts one control plane for the file, and empties it after each test. */
export function useStage(controllers = []) {
  let cluster;
  let catalogs;
  let opened = 0;

  const stage = {
    /** `profiles` are written as in the configuration file. */
    sell({ types = [S, M, L], profiles } = {}) {
      const config = configSchema.parse({ profiles });
      catalogs = config.profiles.map((profile) => profileCatalogOf(profile, types, config));
    },

    /** The Node that such a machine would register. */
    node(name, { instanceType, zone = 'a', capacityType = 'on-demand', profile: profileName }, spec = {}) {
      const { profile, instanceTypes } = catalogs.find(({ profile }) => profile.name === profileName) ?? catalogs[0];
      const type = instanceTypes.find(({ name }) => name === instanceType);
      const labels = nodeLabels(profile, type, { zone, capacityType });
      return node(name, written(type.allocatable), labels, { taints: profile.taints, ...spec });
    },

    given: (...objects) => cluster.create(...objects),
    pods: () => cluster.pods(),
    patch: (object, body) => cluster.kube.patch(pathOf(object), body),
    read: (object) => cluster.kube.get(pathOf(object)),
    remove: (object) => cluster.kube.delete(pathOf(object), { gracePeriodSeconds: 0 }),

    /** Has the scheduler look at every waiting pod anew, and returns its message for each that it refuses. */
    async schedule(until = (pods) => pods.every(isJudged)) {
      const refused = (await cluster.pods()).filter((pod) => isWaiting(pod) && conditionOf(pod));
      await Promise.all(
        refused.map((pod) => cluster.kube.patch(`${podPath(pod)}/status`, { status: { conditions: null } })),
      );
      await cluster.schedule('the scheduler to be done', until);
      return (await cluster.pods())
        .filter(isWaiting)
        .map((pod) => `${pod.metadata.name}: ${conditionOf(pod)?.message}`);
    },

    /** Plans for the pods that the scheduler refuses. */
    async plan() {
      await stage.schedule();
      return plan(snapshotOf(await cluster.read(), catalogs));
    },

    /** Creates the Nodes, and waits for the pods that the DaemonSet controller makes for them, `daemons` on each. */
    async open(machines, { daemons = 0, attachLimits } = {}) {
      const nodes = machines.map((machine) => stage.node(`new-${opened++}`, machine));
      await cluster.create(
        nodes,
        attachLimits ? nodes.map(({ metadata }) => csiNode(metadata.name, attachLimits)) : [],
      );
      await waitFor(`${daemons} DaemonSet pods for each new node`, async () => {
        const waiting = (await cluster.pods()).filter(isWaiting);
        const made = waiting.filter(({ metadata }) => metadata.ownerReferences?.[0].kind === 'DaemonSet');
        return made.length === daemons * nodes.length;
      });
      return nodes;
    },

    /** The scheduler's refusals once the plan's nodes exist. */
    async pendingAfter({ nodes }, options) {
      await stage.open(nodes, options);
      return stage.schedule();
    },

    /** The scheduler's refusals, in one string, had this machine been bought instead. It is taken away again. */
    async refusalOn(machine, options) {
      const [wrong] = await stage.open([machine], options);
      const refusals = await stage.schedule();
      await stage.remove(wrong);
      return refusals.join('\n');
    },
  };

  beforeAll(async () => {
    stage.sell();
    cluster = await startCluster(controllers);
  });
  afterEach(async () => {
    stage.sell();
    await cluster.clear();
  });
  afterAll(() => cluster?.stop());
  return stage;
}

export const typesOf = ({ nodes }) => nodes.map(({ instanceType }) => instanceType).sort();
export const zonesOf = ({ nodes }) => nodes.map(({ zone }) => zone).sort();
