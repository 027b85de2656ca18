import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { KubeClient } from '../activities/kubernetes/api/client.ts';
import { createCredentials, type Credentials, writeKubeconfig } from './credentials.ts';
import { freePort, LOOPBACK, retryingTakenPorts } from './processes/ports.ts';
import { killAll, type LabProcess, type Processes } from './processes/processes.ts';
import { GO_ENV, startAnnounced, untilUp } from './processes/startup.ts';

const SERVICE_CIDR = '10.96.0.0/16';

export interface ControlPlane {
  kubeconfig: string;
  kube: KubeClient;
  credentials: Credentials;
  /** As a cloud would describe the cluster. */
  description: { endpoint: string; certificateAuthority: string; serviceCidr: string; version: string };
  restartApiServer: () => Promise<void>;
}

type Flags = Record<string, string | number | boolean>;

export interface ControlPlaneOptions {
  /** Added to the lab's own flags. */
  apiServer?: Flags;
  controllerManager?: Flags;
  /** With `false`, the caller runs its own. */
  scheduler?: boolean;
}

const flags = (values: Flags): string[] => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export async function startControlPlane(
  processes: Processes,
  options: ControlPlaneOptions = {},
): Promise<ControlPlane> {
  const kubeconfig = join(processes.directory, 'kubeconfig');
  const [credentials, etcdUrl] = await Promise.all([
    createCredentials(processes),
    retryingTakenPorts(() => startEtcd(processes)),
  ]);

  const api = await retryingTakenPorts(async () => {
    const port = await freePort();
    await writeKubeconfig(kubeconfig, `https://${LOOPBACK}:${port}`, credentials);
    const kube = new KubeClient({ kubeconfig });
    const args = [...apiServerFlags(port, etcdUrl, credentials), ...flags(options.apiServer ?? {})];
    const start = () => startApiServer(processes, kube, args);
    return { kube, start, running: await start() };
  });
  const { kube } = api;
  await startControllers(processes, kube, kubeconfig, credentials, options);
  const { major, minor } = await kube.request<{ major: string; minor: string }>('GET', '/version');

  return {
    kubeconfig,
    kube,
    credentials,
    description: {
      endpoint: kube.server,
      certificateAuthority: credentials.authority,
      serviceCidr: SERVICE_CIDR,
      version: `${major}.${parseInt(minor)}`,
    },
    async restartApiServer() {
      await killAll([api.running]);
      api.running = await api.start();
    },
  };
}

async function startEtcd(processes: Processes): Promise<string> {
  const clientUrl = `http://${LOOPBACK}:${await freePort()}`;
  const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
  const args = flags({
    'data-dir': join(processes.directory, 'etcd'),
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    // Even a lone member waits out an election before it serves.
    'heartbeat-interval': 20,
    'election-timeout': 100,
  });
  await startAnnounced(processes, { command: 'etcd', args, env: GO_ENV, banner: /ready to serve client requests/ });
  return clientUrl;
}

function apiServerFlags(port: number, etcdUrl: string, credentials: Credentials): string[] {
  return flags({
    'etcd-servers': etcdUrl,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': port,
    // The reconciler refuses a loopback address.
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': SERVICE_CIDR,
    'tls-cert-file': credentials.certificateFile,
    'tls-private-key-file': credentials.keyFile,
    'token-auth-file': credentials.tokenFile,
    'authorization-mode': 'RBAC',
    'service-account-issuer': `https://${LOOPBACK}:${port}`,
    'service-account-key-file': credentials.certificateFile,
    'service-account-signing-key-file': credentials.keyFile,
    'allow-privileged': true,
    // Streaming lists need progress notifications, which etcd 3.4.16 cannot give.
    'feature-gates': 'WatchList=false',
  });
}

async function startApiServer(processes: Processes, kube: KubeClient, args: string[]): Promise<LabProcess> {
  const server = processes.spawn('kube-apiserver', 'kube-apiserver', args, { env: GO_ENV });
  await untilUp([server], '/readyz', async () =>
    text(await kube.open('GET', '/readyz', { signal: AbortSignal.timeout(5000) })),
  );
  return server;
}

/** They start after the API server: the controller manager gives up on one that takes ten seconds. */
async function startControllers(
  processes: Processes,
  kube: KubeClient,
  kubeconfig: string,
  credentials: Credentials,
  { controllerManager, scheduler = true }: ControlPlaneOptions,
): Promise<void> {
  const shared = { kubeconfig, 'secure-port': 0, 'leader-elect': false, 'kube-api-qps': 1000, 'kube-api-burst': 2000 };
  const start = (command: string, own = {}) =>
    processes.spawn(command, command, flags({ ...shared, ...own }), { env: GO_ENV });
  const controllers = start('kube-controller-manager', {
    'service-account-private-key-file': credentials.keyFile,
    'root-ca-file': credentials.certificateFile,
    'flex-volume-plugin-dir': join(processes.directory, 'flex-volumes'),
    // A node that a pass finds NotReady keeps a NoExecute taint until the next pass.
    'node-monitor-period': '1s',
    'horizontal-pod-autoscaler-sync-period': '1s',
    ...controllerManager,
  });
  // Pods are refused until their namespace has this account.
  await untilUp([controllers, ...(scheduler ? [start('kube-scheduler')] : [])], 'the default service account', () =>
    kube.get('/api/v1/namespaces/default/serviceaccounts/default'),
  );
}
