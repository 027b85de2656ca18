/** A real HTTP service, and a client that counts the requests that it loses. */
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { V1Deployment, V1EndpointSlice, V1Service } from '@kubernetes/client-node';
import type { KubeClient } from '../../activities/kubernetes/api/client.ts';
import { Watch } from '../../activities/kubernetes/api/watch.ts';
import { messageOf } from '../../model/text/errors.ts';
import { waitFor } from '../wait.ts';
import { deployment, type PodOptions } from '../workloads.ts';
import { onBusybox } from './image.ts';
import type { Network } from './network.ts';

const PORT = 8080;
const INTERVAL_MS = 50;
const TIMEOUT_MS = 10_000;

/** Takes two seconds to start, and then answers with its pod's name. */
const SERVE = `trap exit TERM; sleep 2; mkdir /www; hostname >/www/index.html; httpd -f -p ${PORT} -h /www & wait`;

/** A Deployment and its Service. Like any that is to lose nothing, a pod serves on until its endpoint is withdrawn. */
export function httpService(name: string, options: PodOptions & { replicas: number }): [V1Deployment, V1Service] {
  const pods = deployment(name, { ...options, spec: { terminationGracePeriodSeconds: 30, ...options.spec } });
  return [
    onBusybox(pods, {
      command: ['sh', '-c', SERVE],
      readinessProbe: { httpGet: { port: PORT }, periodSeconds: 1, timeoutSeconds: 5 },
      lifecycle: { preStop: { sleep: { seconds: 5 } } },
    }),
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name },
      spec: { selector: { app: name }, ports: [{ port: PORT }] },
    },
  ];
}

export interface Traffic {
  /** How many requests each pod has answered, by its name. */
  answered: Map<string, number>;
  /** The reason for each request that got no answer. */
  lost: string[];
  /** Resolves when every request has been answered or lost. */
  stop: () => Promise<void>;
}

async function ask(network: Network, address: string | undefined): Promise<string> {
  if (!address) throw new Error('the Service has no ready endpoint');
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const connection = await network.connect(address, PORT, signal);
  const call = get({ host: address, createConnection: () => connection, signal });
  const [response] = (await once(call, 'response')) as [IncomingMessage];
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${address} answered with status ${response.statusCode}`);
  return body.trim();
}

/** Sends 20 requests a second to the ready endpoints of a Service in turn, and repeats none. */
export async function sendTraffic(kube: KubeClient, network: Network, service: string): Promise<Traffic> {
  const answered = new Map<string, number>();
  const lost: string[] = [];
  const slices = new Watch<V1EndpointSlice, string[]>(kube, {
    path: '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices',
    query: { labelSelector: `kubernetes.io/service-name=${service}` },
    slim: ({ endpoints }) => (endpoints ?? []).flatMap((each) => (each.conditions?.ready ? each.addresses : [])),
    // The watch recovers by itself, and endpoints that are stale meanwhile show as lost requests.
    onError: () => undefined,
  });
  const ready = () => [...slices.items.values()].flat();
  const over = new AbortController();
  const work: Promise<unknown>[] = [slices.run(over.signal)];
  await waitFor(`a ready endpoint of ${service}`, () => ready().length).catch((error: unknown) => {
    over.abort();
    throw error;
  });

  const timer = setInterval(() => {
    const addresses = ready();
    work.push(
      ask(network, addresses[work.length % addresses.length]).then(
        (pod) => answered.set(pod, (answered.get(pod) ?? 0) + 1),
        (error: unknown) => lost.push(messageOf(error)),
      ),
    );
  }, INTERVAL_MS);
  return {
    answered,
    lost,
    async stop() {
      clearInterval(timer);
      over.abort();
      await Promise.all(work);
    },
  };
}
