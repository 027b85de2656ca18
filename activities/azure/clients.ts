/** The SDK's clients, each call of which is made once, has a deadline, and throws only an `AzureFault`. */
import { type ComputeManagementContext, createComputeManagement } from '@azure/arm-compute/api';
import { type ContainerServiceContext, createContainerService } from '@azure/arm-containerservice/api';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { CallBudget, DEFAULT_CALLS_PER_MINUTE } from './call-budget.ts';
import { AzureFault, wordsOf } from './errors.ts';
import { tokenSource } from './token.ts';

const TIMEOUT_MS = 25_000;
/** The list of a region's sizes is one reply of some megabytes. */
const SIZES_TIMEOUT_MS = 120_000;

type Policy = Parameters<ContainerServiceContext['pipeline']['addPolicy']>[0];

export interface Azure {
  aks: ContainerServiceContext;
  compute: ComputeManagementContext;
  budget: CallBudget;
  resourceGroup: string;
  cluster: string;
}

function parsed(body: string | null | undefined): unknown {
  try {
    return JSON.parse(body ?? '');
  } catch {
    return undefined;
  }
}

function exchange(origin: string, token: ReturnType<typeof tokenSource>, budget: CallBudget): Policy {
  return {
    name: 'neap',
    async sendRequest(request, next) {
      const url = new URL(request.url);
      // Links to pages and operations come from replies, and from workflow history.
      if (url.origin !== origin) throw new AzureFault('unsent', `a link leads to ${url.origin}, not to ${origin}`);
      const signal = AbortSignal.timeout(url.pathname.endsWith('/skus') ? SIZES_TIMEOUT_MS : TIMEOUT_MS);
      const bearer = await token(signal).catch((error: unknown) => {
        throw new AzureFault('unsent', `no Azure credentials: ${messageOf(error)}`);
      });
      budget.spend(request.method, url.pathname);
      request.headers.set('authorization', `Bearer ${bearer}`);
      request.abortSignal = signal;
      const response = await next(request).catch((error: unknown) => {
        throw new AzureFault('unanswered', `no answer from ${origin}: ${messageOf(error)}`);
      });
      const { status, bodyAsText, headers } = response;
      if (status < 400) return response;
      const fault = new AzureFault(status, wordsOf(parsed(bodyAsText)) || `HTTP ${status}`, headers.get('retry-after'));
      budget.noteFault(request.method, url.pathname, fault);
      throw fault;
    },
  };
}

export function connect({ azure, cluster }: LiveConfig): Azure {
  const { subscription = process.env.AZURE_SUBSCRIPTION_ID, resourceGroup, accessTokenFile } = azure;
  if (!subscription) throw new UserError("set azure.subscription to the id of the AKS cluster's subscription");
  if (!resourceGroup) throw new UserError("set azure.resourceGroup to the AKS cluster's resource group");

  const { origin: endpoint, protocol } = new URL(azure.endpoint ?? 'https://management.azure.com');
  const options = { endpoint, allowInsecureConnection: protocol === 'http:', retryOptions: { maxRetries: 0 } };
  // The SDK's own policy would keep a token from a file after the file has changed, and hide whether a call was sent.
  const unused = { getToken: () => Promise.resolve(null) };
  const aks = createContainerService(unused, subscription, options);
  const compute = createComputeManagement(unused, subscription, options);
  const budget = new CallBudget(azure.callsPerMinute ?? DEFAULT_CALLS_PER_MINUTE);
  const policy = exchange(endpoint, tokenSource(endpoint, accessTokenFile), budget);
  for (const { pipeline } of [aks, compute]) {
    pipeline.removePolicy({ name: 'bearerTokenAuthenticationPolicy' });
    pipeline.addPolicy(policy, { phase: 'Sign' });
  }
  return { aks, compute, budget, resourceGroup, cluster };
}

export async function everyPage<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
