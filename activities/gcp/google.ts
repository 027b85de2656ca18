/** Every call to Google passes through here, so that nothing but a `GcpFault` comes out. */
import { readFile } from 'node:fs/promises';
import { v1 } from '@google-cloud/container';
import { type AuthClient, GoogleAuth, OAuth2Client } from 'google-auth-library';
import * as z from 'zod';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf } from '../../model/text/errors.ts';
import { regionOf } from '../../model/clouds/gcp/machines.ts';
import { gcpFaultOf, GcpFault } from './errors.ts';

const TIMEOUT_MS = 15_000;
export const CLOUD_PLATFORM = 'https://www.googleapis.com/auth/cloud-platform';
/** Only the workflow knows whether a call may be repeated. */
const ONCE = { timeout: TIMEOUT_MS, retry: null };

interface RestCall {
  /** Default: Compute Engine, with `path` inside the project. */
  service?: 'cloudbilling' | 'cloudresourcemanager' | 'iam';
  /** For Compute Engine. Default: the cluster's. */
  project?: string;
  method?: 'GET' | 'POST' | 'DELETE';
  path: string;
  query?: Record<string, string | number | undefined>;
  body?: object;
  timeoutMs?: number;
  /** For a list: which fields of an item are sent. Default: those that its schema names. */
  fields?: string;
}

function tokenFileClient(path: string): AuthClient {
  const client = new OAuth2Client();
  // A token that counts as expired is read again for the next call.
  client.refreshHandler = async () => {
    const token = (await readFile(path, 'utf8')).trim();
    if (!/^[\x21-\x7e]+$/.test(token)) throw new Error(`${path} does not hold one token`);
    return { access_token: token, expiry_date: Date.now() };
  };
  return client;
}

/** GKE's SDK hands each request a function that picks an agent of its own, which knows of no proxy. Node's does. */
function withDefaultAgent(client: AuthClient): AuthClient {
  client.transporter.interceptors.request.add({
    resolved: (request) =>
      Promise.resolve(typeof request.agent === 'function' ? { ...request, agent: undefined } : request),
  });
  return client;
}

/**
 * GKE is called through its SDK, in REST mode. Compute Engine's SDK takes seconds and over 100 MB to load, so its few
 * routes, and those of the other services, are called with the same credentials directly.
 */
export class Google {
  readonly project: string;
  readonly location: string;
  readonly region: string;
  readonly cluster: string;
  readonly locationPath: string;
  readonly clusterPath: string;
  readonly #settings: LiveConfig['gcp'];
  #auth: AuthClient | undefined;
  #container: v1.ClusterManagerClient | undefined;

  constructor({ cluster, gcp }: LiveConfig) {
    this.#settings = gcp;
    this.project = gcp.project ?? '';
    this.location = gcp.location ?? '';
    this.region = regionOf(this.location);
    this.cluster = cluster;
    this.locationPath = `projects/${this.project}/locations/${this.location}`;
    this.clusterPath = `${this.locationPath}/clusters/${cluster}`;
  }

  /** The token is fetched apart from the call, or a 404 from its source would read as "no such pool". */
  async #signedIn(): Promise<AuthClient> {
    const { accessTokenFile, project } = this.#settings;
    if (!this.project || !this.location)
      throw new GcpFault('rejected', 'gcp.project and gcp.location must be set, to find the cluster on GKE');
    try {
      this.#auth ??= accessTokenFile
        ? tokenFileClient(accessTokenFile)
        : await new GoogleAuth({ scopes: CLOUD_PLATFORM, projectId: project }).getClient();
      await this.#auth.getAccessToken();
      return this.#auth;
    } catch (error) {
      const advice = 'give the pod a workload identity, or set GOOGLE_APPLICATION_CREDENTIALS or gcp.accessTokenFile';
      throw new GcpFault('credentials', `found no usable Google credentials; ${advice}: ${messageOf(error)}`);
    }
  }

  async container<T>(
    action: string,
    call: (client: v1.ClusterManagerClient, options: typeof ONCE) => Promise<[T, ...unknown[]]>,
  ): Promise<T> {
    const authClient = await this.#signedIn();
    const url = this.#settings.endpoint ? new URL(this.#settings.endpoint) : undefined;
    const protocol = url?.protocol.slice(0, -1);
    const address = url && {
      protocol,
      apiEndpoint: url.hostname,
      port: Number(url.port) || (protocol === 'http' ? 80 : 443),
    };
    try {
      this.#container ??= new v1.ClusterManagerClient({
        fallback: true,
        authClient: withDefaultAgent(authClient),
        ...address,
      });
      // A method that has to start the client itself turns a failure into an unhandled rejection.
      await this.#container.initialize();
      return (await call(this.#container, ONCE))[0];
    } catch (error) {
      throw gcpFaultOf(action, error);
    }
  }

  async rest<T>(action: string, request: RestCall, schema: z.ZodType<T>): Promise<T> {
    const { service, project = this.project, method = 'GET', path, query = {}, body, timeoutMs = TIMEOUT_MS } = request;
    const auth = await this.#signedIn();
    const url = new URL(
      service ? `/v1/${path}` : `/compute/v1/projects/${project}/${path}`,
      this.#settings.endpoint ?? `https://${service ?? 'compute'}.googleapis.com`,
    );
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    const { data } = await auth
      .request<unknown>({ url, method, data: body, timeout: timeoutMs, retry: false })
      .catch((error: unknown) => Promise.reject(gcpFaultOf(action, error)));
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new GcpFault(
      'unknown',
      `${action} got a response in an unexpected format, at "${parsed.error.issues[0]?.path.join('.')}"`,
    );
  }

  /** Returns the items under `key` of every page, or throws. It never returns a partial list. */
  async list<Item extends z.ZodObject>(action: string, request: RestCall, item: Item, key = 'items') {
    const page = z.looseObject({ nextPageToken: z.string().optional(), [key]: z.array(item).optional() });
    const fields = `nextPageToken,${key}(${request.fields ?? Object.keys(item.shape).join()})`;
    const items: z.output<Item>[] = [];
    let pageToken: string | undefined;
    do {
      const answer = await this.rest(action, { ...request, query: { ...request.query, fields, pageToken } }, page);
      items.push(...((answer[key] ?? []) as z.output<Item>[]));
      pageToken = answer.nextPageToken as string | undefined;
    } while (pageToken);
    return items;
  }
}
