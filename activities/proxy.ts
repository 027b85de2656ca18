/** Sends the calls to a cloud through the proxy that `HTTPS_PROXY` names. Kubernetes and Temporal are reached directly. */
import http from 'node:http';
import { isIP, isIPv6 } from 'node:net';
import { UserError } from '../model/text/errors.ts';

/** Google's library would send its plain HTTP calls for a token to the HTTPS proxy too. */
const METADATA_HOSTS = ['169.254.169.254', 'metadata.google.internal', 'metadata.google.internal.'];

type Environment = Record<string, string | undefined>;

const variable = (env: Environment, name: string) => [env[name], env[name.toLowerCase()]].find(Boolean);

function proxyUrl(given: string): string {
  const url = URL.parse(given.includes('://') ? given : `http://${given}`);
  // The value is not quoted, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UserError('HTTPS_PROXY must be an http or https URL, such as http://proxy.example.com:3128');
  return url.href;
}

/** As for curl and Go, a name covers its subdomains. Most SDKs need a leading dot for that. */
function exceptions(env: Environment): string[] {
  const given = (variable(env, 'NO_PROXY') ?? '').split(/[\s,]+/).filter(Boolean);
  const names = given.map((entry) => entry.replace(/^\*?\./, ''));
  // OKE serves workload identity's tokens at the API server's address.
  const { KUBERNETES_SERVICE_HOST: apiServer = '', GCE_METADATA_IP, GCE_METADATA_HOST } = env;
  const metadata = URL.parse(`http://${GCE_METADATA_IP ?? GCE_METADATA_HOST ?? ''}`)?.hostname ?? '';
  const local = [...METADATA_HOSTS, metadata, isIPv6(apiServer) ? `[${apiServer}]` : apiServer];
  const domains = names.flatMap((name) => (isIP(name) || /[*/[]/.test(name) ? name : [name, `.${name}`]));
  return [...new Set([...domains, ...local])].filter(Boolean);
}

/** The variables that the SDKs must see, so that they agree. Each reads them in its own way, and in its own order. */
export function proxyVariables(env: Environment): Environment {
  const [secure, plain, all] = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'].map((name) => variable(env, name));
  if (!(secure ?? plain ?? all)) return {};
  const direct = exceptions(env);
  const wanted = direct.includes('*')
    ? { HTTPS_PROXY: '', HTTP_PROXY: '', ALL_PROXY: '' }
    : { ...(secure && { HTTPS_PROXY: proxyUrl(secure) }), NO_PROXY: direct.join() };
  const inLowerCase = Object.entries(wanted).map(([name, value]) => [name.toLowerCase(), value] as const);
  return { ...wanted, ...Object.fromEntries(inLowerCase) };
}

/** For an `https.Agent`. Plain HTTP stays direct: it is what link-local sources of credentials speak. */
export const proxyEnv = (): Environment => ({ HTTPS_PROXY: process.env.HTTPS_PROXY, NO_PROXY: process.env.NO_PROXY });

/** Call it before any SDK is loaded. Google's and Azure's read the environment, and the rest use `fetch` or `proxyEnv`. */
export function followProxySettings(): void {
  Object.assign(process.env, proxyVariables(process.env));
  if (process.env.HTTPS_PROXY) http.setGlobalProxyFromEnv(proxyEnv());
}
