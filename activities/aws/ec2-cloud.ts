import type { Logger } from 'pino';
import type { InstanceCloud } from '../../model/clouds/provider.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import type { CatalogStore } from '../catalog/store.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { createEc2Catalog } from './catalog/catalog.ts';
import { reclaimTimeOf, reservationNamed } from './catalog/reservations.ts';
import { checkAccess, warmUp } from './check.ts';
import { createAwsClients } from './clients.ts';
import { followImages } from './current-image.ts';
import { createNodeDefaults } from './defaults/node-defaults.ts';
import { diagnoseAws } from './diagnose.ts';
import { createDiscovery, type Discovery } from './discovery.ts';
import { createFleet, type FleetCall } from './launch/fleet.ts';
import { readHealth } from './notices/health.ts';
import { listMachines, lookAtMachine, terminateMachine } from './inventory.ts';
import { removeUnusedTemplates } from './launch/launch-templates.ts';
import { prepareLaunch } from './launch/prepare.ts';
import { followPodNetwork } from './pod-network.ts';
import { createProfileCheck } from './profile-check.ts';
import { createReceiver } from './notices/queue.ts';
import { readEc2Quotas } from './quotas.ts';
import { readRke2JoinSettings } from './rke2/join-settings.ts';
import type { Tools } from './tools.ts';

/** Waiting for a template that was deleted keeps pods waiting, and giving up early costs only a new launch. */
const MAX_TEMPLATE_LAG_MS = 30_000;

/** EKS or RKE2 nodes as single EC2 instances. */
export function createEc2Cloud(
  currentConfig: () => LiveConfig,
  log: Logger,
  kube: Pick<KubeClient, 'get'>,
  store?: CatalogStore,
): InstanceCloud {
  const config = currentConfig();
  const { cluster } = config;
  const clients = createAwsClients(config.aws);
  const { ec2 } = clients;
  const toolsWith = (discovery: Discovery): Tools => {
    const reads = {
      clients,
      discovery,
      kube,
      config: currentConfig,
      log,
      podNetwork: followPodNetwork(kube, config.cloud, log),
    };
    return { ...reads, nodeDefaults: createNodeDefaults(reads, store) };
  };
  const discovery = createDiscovery(clients, config, log, store);
  const tools = toolsWith(discovery);
  const instanceTypes = createEc2Catalog(tools);
  const templateLag = Math.min(config.launch.cloudLag, MAX_TEMPLATE_LAG_MS);
  // A machine that cannot be priced must still be listed, or nothing would ever remove it.
  const listPrice = (instanceType: string) =>
    discovery.onDemandPrices().then(
      (prices) => prices.get(instanceType) ?? 0,
      () => 0,
    );
  const reclaimTime = async (id: string) => {
    const reservation = reservationNamed(await discovery.reservations(), id);
    return reservation && reclaimTimeOf(reservation);
  };

  return {
    sells: 'instances',
    diagnose: () => diagnoseAws(toolsWith(createDiscovery(clients, config, log))),
    async check({ buys } = { buys: true }) {
      await checkAccess(tools);
      if (!buys) return;
      if (config.cloud === 'rke2') await readRke2JoinSettings(kube, currentConfig());
      await warmUp(tools);
    },
    async describeCluster() {
      const { eks } = await discovery.cluster();
      return { location: await discovery.region(), certificateAuthority: eks && atob(eks.certificateAuthority) };
    },
    checkProfile: createProfileCheck(tools, instanceTypes),
    instanceTypes,
    quotas: (types) => readEc2Quotas(tools, types),
    currentImage: followImages(clients, discovery, currentConfig, log),
    prepare: (request) => prepareLaunch(tools, request),
    create: (request, call) => createFleet(ec2, request, call as FleetCall, templateLag),
    list: (launchId) => listMachines(ec2, { cluster, launchId }, listPrice, reclaimTime),
    look: ({ id }) => lookAtMachine(ec2, cluster, id),
    health: (machineIds) => readHealth(ec2, machineIds),
    receive: createReceiver(clients.sqs, () => currentConfig().aws.interruptionQueue),
    terminate: (machineId) => terminateMachine(ec2, machineId),
    removeLeftovers: (minAge) => removeUnusedTemplates(ec2, cluster, minAge, log),
  };
}
