/** The steps of the `migration` workflow. The state ConfigMap is its record, so each step reads that first. */
import pLimit from 'p-limit';
import { ownerOf } from '../../model/clouds/node-owners.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import { podRecord } from '../../model/kubernetes/pods/pod.ts';
import { foreignIdOf } from '../../model/migration/foreign-machine.ts';
import { describeNewNodes, newNodesOf } from '../../model/migration/new-nodes.ts';
import { faultInChoice, isForeign, isLeftToEmpty } from '../../model/migration/old-nodes.ts';
import { describeProgress } from '../../model/migration/progress-text.ts';
import { progressOf } from '../../model/migration/progress.ts';
import type { MigrationPhase } from '../../model/migration/phases.ts';
import type { MigrationProgress, NodeChoice, StoredMigration } from '../../model/stored/migration.ts';
import type { KubeTools } from '../dependencies.ts';
import type { KubeClient } from './api/client.ts';
import { logEvent, recordStateEvent } from './events.ts';
import { clearMigrationMarks, hasMigrationMarks } from './nodes/foreign-nodes.ts';
import { podsOn } from './pods.ts';
import { readState, writeState } from './state.ts';
import { listNodes } from './nodes/nodes.ts';
import type { StoredState } from '../../model/stored/state.ts';

const WRITES_AT_ONCE = 16;

export interface MigrationSurvey {
  progress: MigrationProgress;
  /** The machine ids of the nodes that the migration is draining. */
  draining: string[];
  /** Why it has to stop, if it has. */
  stopBecause?: string;
}

const EVENTS: Record<MigrationPhase, string> = {
  running: 'MigrationRunning',
  paused: 'MigrationPaused',
  stopped: 'MigrationStopped',
  cancelling: 'MigrationCancelling',
  cancelled: 'MigrationCancelled',
  done: 'MigrationDone',
};

async function save(tools: KubeTools, namespace: string, migration: StoredMigration, nodes: NodeRecord[]) {
  await writeState(tools.kube, namespace, { migration });
  const [reason, message] = [EVENTS[migration.phase], describeProgress(progressOf(migration, nodes))];
  const type = migration.phase === 'stopped' ? 'Warning' : 'Normal';
  logEvent(tools, { type, reason, message });
  await recordStateEvent(tools, namespace, { type, reason, message });
}

/** Accepts the foreign nodes that there are now. Those that its choice matches are added to the ones to empty. */
function includingNewNodes(before: StoredMigration, nodes: readonly NodeRecord[]): StoredMigration {
  const newestNodeMs = nodes.filter(isForeign).reduce((newest, node) => Math.max(newest, node.createdMs), 0);
  const after = { ...before, newestNodeMs: Math.max(newestNodeMs, before.newestNodeMs) };
  const added = nodes.filter((node) => isLeftToEmpty(after, node) && !isLeftToEmpty(before, node));
  const owners = new Map([...before.owners, ...added.map(ownerOf)].map(({ kind, name }) => [name, { kind, name }]));
  return { ...after, nodes: before.nodes + added.length, owners: [...owners.values()] };
}

/** Returns why the migration cannot begin, or null once it has. */
export async function beginMigration(tools: KubeTools, namespace: string, id: string, choice: NodeChoice) {
  const [state, nodes] = await Promise.all([readState(tools.kube, namespace), listNodes(tools.kube)]);
  if (state.migration?.id === id) return null;
  const fault = faultInChoice(choice, nodes);
  if (fault) return fault;
  const none = { newestNodeMs: -1, nodes: 0, owners: [] };
  const migration = includingNewNodes({ ...choice, id, phase: 'running', startedMs: Date.now(), ...none }, nodes);
  if (migration.nodes === 0) return 'none of the chosen nodes is one that Neap did not buy and has yet to empty';
  await save(tools, namespace, migration, nodes);
  return null;
}

async function boughtByOldAutoscaler(
  kube: KubeClient,
  migration: StoredMigration,
  { evictions }: StoredState,
  nodes: readonly NodeRecord[],
): Promise<NodeRecord[]> {
  const { certain, possible } = newNodesOf(migration, nodes);
  const moved = new Set(evictions.flatMap(({ workload, lastMs }) => (lastMs >= migration.startedMs ? workload : [])));
  for (const node of moved.size > 0 ? possible : [])
    if ((await podsOn(kube, node.name)).some((pod) => moved.has(podRecord(pod)?.workload?.id ?? '')))
      certain.push(node);
  return certain;
}

/** Null if the state ConfigMap no longer has this migration, as after `neap uninstall`. */
export async function surveyMigration(kube: KubeClient, namespace: string, id: string) {
  const state = await readState(kube, namespace);
  const { migration } = state;
  if (migration?.id !== id) return null;
  const nodes = await listNodes(kube);
  const bought = migration.phase === 'running' ? await boughtByOldAutoscaler(kube, migration, state, nodes) : [];
  const survey: MigrationSurvey = {
    progress: progressOf(migration, nodes),
    draining: nodes.filter(({ leavingFor }) => leavingFor === 'migration').map(({ uid }) => foreignIdOf(uid)),
    stopBecause: bought.length > 0 ? describeNewNodes(bought) : undefined,
  };
  return survey;
}

export async function setMigrationPhase(
  tools: KubeTools,
  namespace: string,
  id: string,
  { phase, why }: Pick<StoredMigration, 'phase' | 'why'>,
): Promise<void> {
  const [{ migration }, nodes] = await Promise.all([readState(tools.kube, namespace), listNodes(tools.kube)]);
  if (migration?.id !== id || migration.phase === phase) return;
  const changed = { ...migration, phase, why, changedMs: Date.now() };
  await save(tools, namespace, phase === 'running' ? includingNewNodes(changed, nodes) : changed, nodes);
}

/** Leaves the nodes that are neither emptied nor being drained as they were before the migration. */
export async function releaseOldNodes({ kube }: KubeTools): Promise<void> {
  const marked = (await listNodes(kube)).filter(hasMigrationMarks);
  await pLimit(WRITES_AT_ONCE).map(marked, (node) => clearMigrationMarks(kube, node));
}
