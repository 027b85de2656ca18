/** Refuses to work unless Kubernetes, Temporal and the cloud all refer to the same cluster. It only reads. */
import type { Client } from '@temporalio/client';
import {
  type Binding,
  type ClusterIdentity,
  bindingCovers,
  describeIdentity,
  describeMismatch,
  firstBinding,
  isBoughtForAnother,
  isSameCluster,
} from '../../model/stored/binding.ts';
import type { ClusterDescription } from '../../model/clouds/provider.ts';
import { UserError } from '../../model/text/errors.ts';
import { STATE_NAME } from '../../model/kubernetes/keys.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import { claimedMachine } from '../../model/clouds/claimed-machine.ts';
import { hasStarted, type NodeRecord } from '../../model/kubernetes/node.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import type { Dependencies } from '../dependencies.ts';
import { readState } from '../kubernetes/state.ts';
import {
  type FleetIdentity,
  managedMachineIds,
  readClusterUid,
  readFleetIdentity,
  trustsAuthority,
} from './identity.ts';
import { listNodes } from '../kubernetes/nodes/nodes.ts';
import type { StoredState } from '../../model/stored/state.ts';

/** `cloud` is not filtered by `boundCloud`: it lists every machine that is tagged with the cluster's name. */
export type BindingSources = Pick<Dependencies, 'kube' | 'cloud' | 'config'>;

export class WrongCluster extends UserError {}

export interface LocalCluster {
  identity: ClusterIdentity;
  description: ClusterDescription;
  state: StoredState;
}

export async function readLocalCluster({ kube, cloud, config }: BindingSources): Promise<LocalCluster> {
  const { cluster, namespace } = config();
  const [uid, description, state] = await Promise.all([
    readClusterUid(kube),
    cloud.describeCluster(),
    readState(kube, namespace),
  ]);
  return { identity: { uid, cluster, location: description.location }, description, state };
}

/** Returns the binding to work under. Without `temporal`, `checkFleet` must follow before Temporal is used. */
export async function checkBinding(sources: BindingSources, temporal?: Client): Promise<Binding> {
  const local = await readLocalCluster(sources);
  const { identity, state } = local;
  if (state.binding && !isSameCluster(state.binding, identity))
    throw new WrongCluster(describeMismatch(`the ConfigMap ${STATE_NAME}`, state.binding, identity));

  const fleet = temporal && (await readFleetIdentity(temporal));
  const binding = state.binding ?? firstBinding(identity);
  if (temporal) checkFleet(temporal, fleet, binding);
  if (fleet?.binding) return state.binding ?? fleet.binding;

  const isKnown = fleet ? fleet.id !== undefined && fleet.id === state.fleetId : state.binding !== undefined;
  if (temporal && !isKnown) await checkWorkflows(sources, temporal, binding);
  if (!state.binding) await checkFirstBinding(sources, local);
  return binding;
}

export function checkFleet(temporal: Client, fleet: FleetIdentity | undefined, binding: Binding): void {
  if (fleet?.binding && !bindingCovers(binding, fleet.binding))
    throw new WrongCluster(
      describeMismatch(`the fleet in Temporal namespace "${temporal.options.namespace}"`, fleet.binding, binding),
    );
}

/**
 * For a fleet workflow with no binding that the state ConfigMap does not name: checks that its machines are this
 * cluster's.
 */
async function checkWorkflows({ kube, cloud }: BindingSources, temporal: Client, { uid }: Binding): Promise<void> {
  const managed = await managedMachineIds(temporal);
  if (managed.length === 0) return;
  const [nodes, machines] = await Promise.all([listNodes(kube), cloud.list()]);
  const ours = new Set([
    ...nodes.map(({ providerId }) => machineIdOf(providerId)),
    ...machines.filter(({ clusterUid }) => clusterUid === uid).map(({ id }) => id),
  ]);
  if (managed.some((id) => ours.has(id))) return;
  throw new WrongCluster(
    `Temporal namespace "${temporal.options.namespace}" manages ${counted(managed.length, 'machine')} with no Node in ` +
      `the cluster at ${kube.server}; check the kubeconfig and the Temporal namespace. If both are right, run neap rebind`,
  );
}

/** Whether the cloud's cluster is the one behind the kubeconfig, or undefined if the cloud cannot tell. */
export async function matchesDescription(
  { kube, config }: BindingSources,
  { certificateAuthority, hasAnyNode }: ClusterDescription,
  nodes: readonly NodeRecord[],
): Promise<boolean | undefined> {
  if (certificateAuthority) return trustsAuthority(kube, config().namespace, certificateAuthority);
  return hasAnyNode?.(nodes.flatMap(({ providerId }) => providerId ?? []));
}

/** No binding is stored yet, so it compares the cloud's description of the cluster, the Nodes and the machines. */
async function checkFirstBinding(sources: BindingSources, { identity, description, state }: LocalCluster) {
  const { kube, cloud } = sources;
  const [nodes, listed] = await Promise.all([listNodes(kube), cloud.list()]);
  const named = describeIdentity(identity);
  const matches = await matchesDescription(sources, description, nodes);
  const running = listed.filter((machine) => machine.state === 'running');
  const nodeIds = new Set(nodes.map(({ providerId }) => machineIdOf(providerId)));
  const poolsAreElsewhere =
    cloud.sells === 'pools' &&
    state.fleetId === undefined &&
    running.length > 0 &&
    !running.some(({ id }) => nodeIds.has(id));
  if (!(matches ?? !poolsAreElsewhere))
    throw new WrongCluster(
      `the Kubernetes cluster at ${kube.server} is not ${named}, as the cloud describes it; check the kubeconfig and the configuration`,
    );

  const others = running.filter((machine) => isBoughtForAnother(firstBinding(identity), machine));
  if (others.length > 0)
    throw new WrongCluster(
      `${named} has ${counted(others.length, 'machine')} of another Kubernetes cluster (${someOf(others.map(({ id }) => id))}); ` +
        'check the kubeconfig, or give this cluster a name of its own. If it takes the place of the other, run neap rebind',
    );

  const listedIds = new Set(listed.map(({ id }) => id));
  const managed = nodes.filter((node) => node.ready && hasStarted(node)).flatMap((node) => claimedMachine(node) ?? []);
  if (managed.length > 0 && !managed.some(({ id }) => listedIds.has(id)))
    throw new WrongCluster(
      `Neap manages ${counted(managed.length, 'node')} here, and ${named} has none of their machines; check the ` +
        'configuration. To change the name on purpose, first remove every node under the old one, then run neap rebind',
    );
}
