import type { CoolingTarget } from '../model/messages/cooling.ts';
import type { RemovalMotive } from '../model/history/node-entries.ts';
import type { RequestRef } from '../model/messages/gang.ts';
import { nodeRecord } from '../model/kubernetes/node.ts';
import type { RequestAnswer } from '../model/kubernetes/provisioning-request.ts';
import type { NodeChoice, StoredMigration } from '../model/stored/migration.ts';
import type { Dependencies } from './dependencies.ts';
import type { EventText } from './kubernetes/events.ts';
import { type DrainProgress, evictPods } from './kubernetes/drain/eviction.ts';
import { cordonEmptyNode } from './kubernetes/nodes/foreign-nodes.ts';
import { beginMigration, releaseOldNodes, setMigrationPhase, surveyMigration } from './kubernetes/migration.ts';
import { evictHottest } from './kubernetes/hot-nodes/hot-eviction.ts';
import { readPressure, recordHeatEvent, setHotTaint } from './kubernetes/hot-nodes/hot-node.ts';
import { type NodeSync, syncNode } from './kubernetes/nodes/sync.ts';
import { findNode, type KnownNodeTarget, longestGraceOn, type NodeTarget } from './kubernetes/nodes/nodes.ts';
import { answerRequest, requestStage, unusableNodes } from './kubernetes/provisioning-requests.ts';
import { reattachStrays } from './kubernetes/drain/reattachment.ts';
import type { RemovalTarget } from './kubernetes/drain/removal-check.ts';
import { recordPause } from './kubernetes/fleet-pause.ts';
import { type NodeHistory, recordNodeHistory } from './history/node-history.ts';
import { reasonGroupKeeps } from './node-groups/minimum.ts';
import { mayStillRun } from './unknown-machine.ts';
import type { PauseScope } from '../model/messages/fleet.ts';
import type { Mark } from '../model/stored/mark.ts';
import { removeNode } from './kubernetes/drain/remove-node.ts';
import { checkBeforeDrain } from './kubernetes/drain/before-drain-check.ts';

export function kubernetesActivities(dependencies: Dependencies) {
  const { cloud, kube, config, log, history } = dependencies;
  const tools = { kube, log, history };
  const sync = async (wanted: NodeSync, news?: NodeHistory) => {
    const synced = await syncNode(tools, config(), wanted);
    await recordNodeHistory(dependencies, wanted.machine, news, synced.node);
    return synced;
  };
  const evict = (target: RemovalTarget, drainStartMs: number, progress?: DrainProgress) =>
    evictPods(tools, config(), target, drainStartMs, progress);
  return {
    syncNode: sync,

    // For a node that stays. Under the usual names, a worker of release 0.1.0 could take the task during an upgrade,
    // and would take the node out of its load balancers and evict all its pods.
    syncStayingNode: sync,
    evictChosenPods: evict,

    /** For a machine that the cloud does not know. Workflow histories fix the name. */
    async isNodeReady(target: NodeTarget) {
      const node = await findNode(kube, target, { search: true });
      return node !== undefined && mayStillRun(nodeRecord(node), target.machine, Date.now());
    },

    async checkRemoval(target: RemovalTarget): ReturnType<typeof checkBeforeDrain> {
      const verdict = await checkBeforeDrain(kube, config(), target);
      const reason = verdict.kind === 'allowed' ? await reasonGroupKeeps(cloud, target) : undefined;
      return reason === undefined ? verdict : { kind: 'blocked', reason };
    },

    evictPods: evict,

    cordonEmptyNode: (target: RemovalTarget) => cordonEmptyNode(kube, config(), target),

    beginMigration: (id: string, choice: NodeChoice) => beginMigration(tools, config().namespace, id, choice),

    surveyMigration: (id: string) => surveyMigration(kube, config().namespace, id),

    setMigrationPhase: (id: string, change: Pick<StoredMigration, 'phase' | 'why'>) =>
      setMigrationPhase(tools, config().namespace, id, change),

    releaseOldNodes: () => releaseOldNodes(tools),

    reattachStrays: () => reattachStrays(tools, config().namespace),

    longestGraceOn: (nodeName: string) => longestGraceOn(kube, nodeName),

    async removeNode(target: KnownNodeTarget, events?: EventText[], news?: NodeHistory, motive?: RemovalMotive) {
      await recordNodeHistory(dependencies, target.machine, news);
      await removeNode({ ...tools, config: config() }, target, events, motive);
    },

    answerRequest: (request: RequestRef, answer: RequestAnswer) => answerRequest(tools, request, answer),

    requestStage: (request: RequestRef) => requestStage(kube, request),

    unusableNodes: (names: string[]) => unusableNodes(kube, config(), names),

    readHeat: (target: CoolingTarget) => readPressure(kube, config(), target),

    setHotTaint: (target: CoolingTarget, closed: boolean, event: EventText) =>
      setHotTaint(tools, target, closed, event),

    evictHottest: (target: CoolingTarget, quietSinceMs: number) => evictHottest(tools, config(), target, quietSinceMs),

    recordHeatEvent: (target: CoolingTarget, event: EventText) => recordHeatEvent(tools, target, event),

    recordFleetPause: async (paused: boolean) => void (await recordPause({ ...tools, config }, 'fleet', paused && {})),

    recordPause: (scope: PauseScope, asked: Mark | false) => recordPause({ ...tools, config }, scope, asked),
  };
}

export type KubernetesActivities = ReturnType<typeof kubernetesActivities>;
