/** `neap rebind`: binds the fleet workflow and its machines to the kubeconfig's cluster, in place of an earlier one. */
import type { Client } from '@temporalio/client';
import { type BindingSources, matchesDescription, readLocalCluster } from '../activities/binding/check.ts';
import { managedMachineIds, readFleetIdentity } from '../activities/binding/identity.ts';
import { KubeClient } from '../activities/kubernetes/api/client.ts';
import { writeState } from '../activities/kubernetes/state.ts';
import { type Binding, describeIdentity, hasSameName, isSameCluster } from '../model/stored/binding.ts';
import { forLiveCluster } from '../model/config/document.ts';
import { UserError } from '../model/text/errors.ts';
import { machineIdOf } from '../model/clouds/machine-id.ts';
import { claimedMachine } from '../model/clouds/claimed-machine.ts';
import { counted, someOf } from '../model/text/wording.ts';
import { readConfig } from '../workers/config-file.ts';
import { openCloud } from './cloud.ts';
import type { ClusterOptions } from './cluster.ts';
import { printLines } from './output.ts';
import { type TemporalOptions, withTemporal } from './temporal.ts';
import { listNodes } from '../activities/kubernetes/nodes/nodes.ts';

export interface RebindOptions extends ClusterOptions, TemporalOptions {
  config: string;
  yes?: boolean;
}

async function rebind(sources: BindingSources, temporal: Client, confirmed: boolean): Promise<string> {
  const { kube, cloud, config } = sources;
  const { identity, description, state } = await readLocalCluster(sources);
  const [fleet, managed, nodes, machines] = await Promise.all([
    readFleetIdentity(temporal),
    managedMachineIds(temporal),
    listNodes(kube),
    cloud.list(),
  ]);
  const named = describeIdentity(identity);
  const earlier = [state.binding, fleet?.binding].flatMap((each) => (each ? [each, ...each.former] : []));
  const running = machines.filter((machine) => machine.state === 'running');

  const listedIds = new Set(machines.map(({ id }) => id));
  const claimed = nodes.flatMap((node) => claimedMachine(node)?.id ?? []);
  const leftBehind = [...new Set([...claimed, ...managed])].filter((id) => !listedIds.has(id));
  const nodeIds = new Set(nodes.map(({ providerId }) => machineIdOf(providerId)));
  const unjoined = running.map(({ id }) => id).filter((id) => !nodeIds.has(id));
  const keepsName =
    earlier.length > 0 && [state.binding, fleet?.binding].every((each) => !each || hasSameName(each, identity));

  const objections = [
    (await matchesDescription(sources, description, nodes)) === false &&
      `the Kubernetes cluster at ${kube.server} is not ${named}, as the cloud describes it`,
    !keepsName &&
      leftBehind.length > 0 &&
      `${counted(leftBehind.length, 'machine')} (${someOf(leftBehind)}) would run on unmanaged under the old name`,
    unjoined.length > 0 &&
      `${counted(unjoined.length, 'machine')} with no Node in this cluster (${someOf(unjoined)}) would be terminated without a drain`,
  ].filter((objection) => objection !== false);
  if (objections.length > 0 && !confirmed)
    throw new UserError(`nothing was changed: ${objections.join('; ')}. Add --yes to rebind all the same`);

  const tagged = running.flatMap(({ clusterUid: uid }) => (uid === undefined ? [] : { ...identity, uid }));
  const former = [...earlier, ...tagged]
    .map(({ uid, cluster, location }) => ({ uid, cluster, location }))
    .filter((each, index, all) => all.findIndex((other) => isSameCluster(other, each)) === index)
    .filter((each) => !isSameCluster(each, identity));
  const generation = Math.max(state.binding?.generation ?? 0, fleet?.binding?.generation ?? 0) + 1;
  const binding: Binding = { ...identity, former, generation };
  const adoptsFleet = fleet?.id !== undefined && !fleet.binding;
  await writeState(kube, config().namespace, { binding, ...(adoptsFleet && { fleetId: fleet.id }) });
  return `Bound ${named}, with ${counted(running.length, 'machine')}, to the Kubernetes cluster at ${kube.server}. Restart Neap.`;
}

export async function rebindCommand(options: RebindOptions): Promise<void> {
  const config = forLiveCluster(await readConfig(options.config), options.config);
  const kube = new KubeClient(options);
  try {
    const cloud = await openCloud(kube, config);
    await cloud.check({ buys: false });
    const sources = { kube, cloud, config: () => config };
    printLines([await withTemporal(options, (temporal) => rebind(sources, temporal, options.yes ?? false))]);
  } finally {
    kube.close();
  }
}
