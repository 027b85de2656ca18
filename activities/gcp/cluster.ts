import type { protos } from '@google-cloud/container';
import { DEFAULT_MAX_PODS, LEAN_SINCE_MINOR, minorOf } from '../../model/clouds/gcp/allocatable.ts';
import type { GkeDefaults } from '../../model/clouds/gcp/instance-type.ts';
import type { Google } from './google.ts';
import { isOurs, markOf, type NodePool } from './labels.ts';

type Cluster = protos.google.container.v1.ICluster;

export interface GkeCluster {
  defaults: GkeDefaults;
  zones: string[];
  minor: number;
  /** In PEM. */
  certificateAuthority: string;
  /** Taken from the first pool that is not Neap's. */
  identity: { serviceAccount?: string; scopes?: string[] };
  autopilot: boolean;
  autoProvisioning: boolean;
  releaseChannel: boolean;
}

function identityOf(pool: NodePool | undefined): GkeCluster['identity'] {
  const { serviceAccount, oauthScopes } = pool?.config ?? {};
  return { serviceAccount: serviceAccount || undefined, scopes: oauthScopes?.length ? oauthScopes : undefined };
}

function confidentialityOf({ confidentialNodes }: Cluster): GkeDefaults['confidential'] {
  const technology = confidentialNodes?.confidentialInstanceType;
  if (technology === 'SEV' || technology === 'SEV_SNP' || technology === 'TDX') return technology;
  return confidentialNodes?.enabled ? 'SEV' : undefined;
}

function featuresOf(cluster: Cluster): Omit<GkeDefaults, 'region' | 'maxPods' | 'leanReserves'> {
  const nodeDefaults = cluster.nodePoolDefaults?.nodeConfigDefaults;
  return {
    imageStreaming: nodeDefaults?.gcfsConfig?.enabled === true,
    kubeProxy: cluster.networkConfig?.datapathProvider !== 'ADVANCED_DATAPATH',
    workloadIdentity: Boolean(cluster.workloadIdentityConfig?.workloadPool),
    // An alpha cluster has it without saying so.
    dnsCache: cluster.addonsConfig?.dnsCacheConfig?.enabled === true || cluster.enableKubernetesAlpha === true,
    highThroughputLogging: nodeDefaults?.loggingConfig?.variantConfig?.variant === 'MAX_THROUGHPUT',
    confidential: confidentialityOf(cluster),
  };
}

export async function readGkeCluster(google: Google): Promise<GkeCluster> {
  const cluster = await google.container('getCluster', (gke, once) =>
    gke.getCluster({ name: google.clusterPath }, once),
  );
  const { ours = [], others = [] } = Object.groupBy(cluster.nodePools ?? [], (pool) =>
    isOurs(pool, google.cluster) ? 'ours' : 'others',
  );
  const minor = minorOf(cluster.currentMasterVersion);
  const { releaseChannel } = cluster;
  return {
    defaults: {
      region: google.region,
      maxPods: Number(cluster.defaultMaxPodsConstraint?.maxPodsPerNode) || DEFAULT_MAX_PODS,
      // A pool from before an upgrade may be grown again, and keeps its larger reserves.
      leanReserves: [minor, ...ours.map((pool) => Number(markOf(pool, 'minor')))].every((it) => it >= LEAN_SINCE_MINOR),
      ...featuresOf(cluster),
    },
    zones: (cluster.locations ?? []).toSorted(),
    minor,
    certificateAuthority: atob(cluster.masterAuth?.clusterCaCertificate ?? ''),
    identity: identityOf(others[0]),
    autopilot: cluster.autopilot?.enabled === true,
    autoProvisioning: cluster.autoscaling?.enableNodeAutoprovisioning === true,
    releaseChannel: (releaseChannel?.channel ?? 'UNSPECIFIED') !== 'UNSPECIFIED',
  };
}
