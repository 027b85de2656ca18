/** The SDK's clients, with its retries and circuit breaker off and a time limit on each call. */
import * as common from 'oci-common';
import { ContainerEngineClient } from 'oci-containerengine';
import { ComputeClient } from 'oci-core';
import type { LiveConfig } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { describeOciError } from './errors.ts';
import { limitsClient } from './limits-client.ts';

const CALL_TIMEOUT_MS = 20_000;
/** The SDK reads the service account's token, or the key, only once. Both are rotated. */
const CREDENTIALS_AGE_MS = 10 * 60_000;
const PROXYMUX_PORT = '12250';
const POD_CA = '/var/run/secrets/kubernetes.io/serviceaccount/ca.crt';
const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export interface OciClients {
  engine: ContainerEngineClient;
  compute: ComputeClient;
  limits: ReturnType<typeof limitsClient>;
  clusterId: string;
  /** As OCIDs and Nodes spell it: `iad`, `phx`, `eu-frankfurt-1`. */
  region: string;
}

const usesWorkloadIdentity = (configFile: string | undefined) =>
  configFile === undefined && process.env.KUBERNETES_SERVICE_HOST !== undefined;

/** What to look at when the first call fails with this status, or with none. */
export function adviceFor({ configFile }: LiveConfig['oci'], status: number | undefined): string | undefined {
  if (status === 401 || status === 403 || status === 404) return 'check oci.clusterId, the credentials and the policy';
  // The SDK hands the cluster's CA to an HTTP agent, which Node's own fetch does not use.
  if (status === undefined && usesWorkloadIdentity(configFile))
    return `workload identity needs an enhanced cluster, and NODE_EXTRA_CA_CERTS=${POD_CA}`;
  return undefined;
}

function credentials({ configFile, configProfile }: LiveConfig['oci']): common.AuthenticationDetailsProvider {
  const inPod = usesWorkloadIdentity(configFile);
  try {
    if (!inPod) return new common.ConfigFileAuthenticationDetailsProvider(configFile, configProfile);
    process.env.KUBERNETES_SERVICE_PORT_PROXYMUX ??= PROXYMUX_PORT;
    return common.OkeWorkloadIdentityAuthenticationDetailsProvider.builder(POD_CA, POD_TOKEN);
  } catch (error) {
    if (inPod) throw new UserError(`cannot use OKE workload identity: ${describeOciError(error)}`);
    // The SDK's message may quote a line of the file, and that may be the pass phrase.
    throw new UserError(
      `cannot use profile ${configProfile ?? 'DEFAULT'} of ${configFile ?? '~/.oci/config'}: it needs user, tenancy, region, fingerprint and a readable key_file`,
    );
  }
}

function connect(oci: LiveConfig['oci']): OciClients {
  const { clusterId, endpoint } = oci;
  const region = clusterId?.split('.')[3];
  if (!clusterId || !region) throw new UserError("oci.clusterId is missing: give the cluster's whole OCID");

  const standard = new common.DefaultRequestSigner(credentials(oci));
  const signer: common.RequestSigner = {
    // eslint-disable-next-line @typescript-eslint/no-misused-promises -- The SDK awaits it, whatever its type says.
    async signHttpRequest(request, withoutBody) {
      await standard.signHttpRequest(request, withoutBody);
      // Node's fetch adds the same length itself. The undici that Kubernetes' client installs refuses to send both.
      request.headers.delete('content-length');
    },
  };
  const httpClient: common.HttpClient = {
    send: (request) =>
      new common.FetchHttpClient(signer, null, { signal: AbortSignal.timeout(CALL_TIMEOUT_MS) }).send(request),
  };
  const settings = {
    retryConfiguration: common.NoRetryConfigurationDetails,
    circuitBreaker: new common.CircuitBreaker({ disableClientCircuitBreaker: true }),
  };
  const engine = new ContainerEngineClient({ httpClient }, settings);
  const compute = new ComputeClient({ httpClient }, settings);
  for (const client of [engine, compute]) {
    if (endpoint) client.endpoint = endpoint.replace(/\/+$/, '');
    else client.regionId = common.Region.getRegionIdFromShortCode(region);
  }
  return { engine, compute, limits: limitsClient(httpClient, region, endpoint), clusterId, region };
}

/** Nothing is read until the first call, so that `check` is the one to say what is missing. */
export function createOciClients(config: () => LiveConfig): () => OciClients {
  let current: { clients: OciClients; untilMs: number } | undefined;
  // What is cached about one cluster must never be used on another, so these keys take a restart.
  const { oci } = config();
  return () => {
    if (!current || Date.now() > current.untilMs)
      current = { clients: connect(oci), untilMs: Date.now() + CREDENTIALS_AGE_MS };
    return current.clients;
  };
}

/** Every item of a paged list. A page may be empty and still have a next one. */
export async function allPages<T>(list: (page?: string) => Promise<{ items: T[]; opcNextPage?: string }>) {
  const all: T[] = [];
  let page: string | undefined;
  do {
    const reply = await list(page);
    all.push(...reply.items);
    page = reply.opcNextPage;
  } while (page);
  return all;
}
