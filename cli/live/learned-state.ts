/** What the leader knows beside the cluster's objects, read anew from the cloud and the state ConfigMap. */
import { definitionOf } from '../../model/clouds/names.ts';
import type { Dependencies } from '../../activities/dependencies.ts';
import { guessesInForce } from '../../model/catalog/backoff.ts';
import { catalogDocument } from '../../model/catalog/catalog-file.ts';
import { interruptedPools } from '../../model/catalog/interruptions.ts';
import { sampleNodes } from '../../model/catalog/nodes/node-samples.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { claimedMachine } from '../../model/clouds/claimed-machine.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { profileCatalogsOf } from '../../model/catalog/profile-catalogs.ts';
import { buildSnapshot } from '../../planner/snapshot/build-snapshot.ts';
import { ClusterState } from '../../planner/snapshot/cluster-state.ts';
import { MachineInventory } from '../../workers/dispatcher/state/machines.ts';
import { poolsInUse } from '../../planner/snapshot/pools-in-use.ts';
import { ProfileBreaker } from '../../workers/dispatcher/backoff/profile-breaker.ts';
import { recorded } from '../input/profiles.ts';
import { asLearned } from '../input/recording.ts';
import { settingsOf } from '../input/settings.ts';
import { askCatalogs } from './catalogs.ts';
import type { StoredState } from '../../model/stored/state.ts';

interface Sources {
  cloud: Dependencies['cloud'];
  config: LiveConfig;
  /** The configuration as it was written. */
  document: { profiles?: object[]; limits?: object };
  state: StoredState;
  nodes: readonly NodeRecord[];
  pods: readonly PodRecord[];
}

const recordedConfig = ({ document, config }: Sources) => ({
  ...recorded(document),
  // A cloud that would be refused without its blocks is planned as the default cloud is.
  cloud: definitionOf(config.cloud).requiresBlocks ? undefined : config.cloud,
  limits: { ...document.limits, dollarsPerHour: config.limits.dollarsPerHour },
  profiles: document.profiles?.map(recorded),
});

async function inventoryOf({ cloud, config, nodes }: Sources): Promise<MachineInventory> {
  const inventory = new MachineInventory(cloud);
  await inventory.refresh(config.launch.cloudLag).catch((error: unknown) => {
    throw new UserError(`cannot list the cloud's machines: ${messageOf(error)}`);
  });
  for (const node of nodes) {
    const machine = claimedMachine(node);
    if (machine) inventory.noteNode(machine, node.phase === 'terminating');
  }
  return inventory;
}

/** Returns the `knowledge` field of `neap snapshot`, in the form in which it is written. */
export async function learnedStateOf(sources: Sources): Promise<object> {
  const { cloud, config, state, nodes, pods } = sources;
  const nowMs = Date.now();
  const { catalogs, supplies } = await askCatalogs(cloud, config, pods, state.allocatable);
  if (catalogs.length === 0)
    throw new UserError(`no profile has a type to buy: ${supplies[0]?.fault ?? 'the cloud lists none'}`);
  const { instanceTypesFor } = settingsOf({ config }, { catalogs, supplies });
  const learned = asLearned(await profileCatalogsOf(config, instanceTypesFor, pods), {
    devices: state.devices,
    supplies,
  });
  const podsOn = Map.groupBy(pods, ({ nodeName }) => nodeName);
  const cluster = { nodes, podsOn: (name: string) => podsOn.get(name) ?? [], catalogs: learned, config, nowMs };
  const { machines, unfilled, pools: listed } = await inventoryOf(sources);
  const clusterState = new ClusterState({
    config,
    catalogs: learned,
    nodes,
    machines,
    pools: listed?.listed,
    unfilled,
    launches: [],
    nowMs,
  });
  const pools = listed && poolsInUse(listed, [], { nodes, pending: pods.filter((pod) => !pod.nodeName) }, config);
  const breaker = new ProfileBreaker(state.joins, {
    config: () => config,
    save: () => undefined,
    underWay: () => [],
  });
  const backoffs = [
    ...breaker.backoffs(),
    ...guessesInForce(state.widenedBackoffs, nowMs),
    ...state.backoffs.filter(({ untilMs }) => untilMs > nowMs),
  ];
  // The pods and DaemonSets are recorded as Kubernetes objects.
  const snapshot = buildSnapshot(clusterState, { pending: [], daemonSets: [], backoffs, pools });
  return {
    config: recordedConfig(sources),
    catalogs: catalogs.map(catalogDocument),
    supplies,
    devices: state.devices,
    nodeSamples: sampleNodes(state.nodeSamples, cluster),
    backoffs: snapshot.backoffs,
    interruptions: interruptedPools(state.interruptions, nowMs),
    upcoming: snapshot.nodes.filter(({ state }) => state === 'upcoming'),
    used: snapshot.used,
    groups:
      snapshot.groups &&
      Object.fromEntries(snapshot.groups.entries().map(([name, room]) => [name, { ...room, nodes: [...room.nodes] }])),
    pools: pools && { ...pools, existing: [...pools.existing] },
  };
}
