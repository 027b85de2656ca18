/** For how many pods a CapacityBuffer keeps capacity. */
import type { V1ResourceQuota } from '@kubernetes/client-node';
import { parseQuantity, type Resources } from '../kubernetes/quantity.ts';
import type { BufferFault, BufferSpec } from './buffer.ts';

/** The pods of all buffers are planned in every round, before any launch is ordered. */
export const MAX_BUFFER_PODS = 2000;
export const MAX_PODS_OF_ALL_BUFFERS = 10_000;

const invalid = (message: string): BufferFault => ({ reason: 'InvalidSpec', message });

/** The larger of `replicas` and `percentage`, within `limits`. With neither, as many as `limits` allow. */
export function wantedPods(spec: BufferSpec, requests: Resources, scaledReplicas = 0): number | BufferFault {
  let most = Infinity;
  for (const [resource, written] of Object.entries(spec.limits ?? {})) {
    const limit = parseQuantity(resource, written);
    if (limit === undefined || limit < 0) return invalid(`spec.limits.${resource}: must be a quantity`);
    if (requests[resource]) most = Math.min(most, Math.floor(limit / requests[resource]));
  }
  const percentage = spec.scalableRef && spec.percentage;
  const isSized = spec.replicas !== undefined || percentage !== undefined;
  const sized = Math.max(spec.replicas ?? 0, Math.ceil((scaledReplicas * (percentage ?? 0)) / 100));
  const count = Math.min(isSized ? sized : Infinity, most);
  return Number.isFinite(count)
    ? count
    : invalid('spec: must have replicas, a percentage of a scalableRef, or limits on a resource that the pod requests');
}

/**
 * What one namespace's ResourceQuotas have left for its buffers, so that a buffer buys no more than real pods could.
 * A quota with scopes may not count the pods, and is let pass.
 */
export class ResourceQuotaRoom {
  readonly #rooms: { quota: string; resource: string; left: number }[];

  constructor(quotas: readonly V1ResourceQuota[]) {
    this.#rooms = quotas
      .filter(({ spec }) => !spec?.scopes?.length && !spec?.scopeSelector)
      .flatMap(({ metadata, status }) =>
        Object.entries(status?.hard ?? {}).map(([key, hard]) => {
          const resource = key.replace(/^(requests\.|count\/)/, '');
          const [most = Infinity, used = 0] = [hard, status?.used?.[key] ?? 0].map((n) => parseQuantity(resource, n));
          return { quota: metadata?.name ?? '', resource, left: Math.max(0, most - used) };
        }),
      );
  }

  /** How many of `count` pods fit, and the quota that allows no more, if one does. */
  allow(count: number, requests: Resources): { count: number; limitedBy?: string } {
    const fits = this.#rooms.map(({ quota, resource, left }) => {
      const each = amountOf(resource, requests);
      return { count: each > 0 ? Math.floor(left / each) : Infinity, limitedBy: quota };
    });
    return fits.reduce<{ count: number }>((least, fit) => (fit.count < least.count ? fit : least), { count });
  }

  take(count: number, requests: Resources): void {
    for (const room of this.#rooms) room.left -= count * amountOf(room.resource, requests);
  }
}

const amountOf = (resource: string, requests: Resources) => (resource === 'pods' ? 1 : (requests[resource] ?? 0));
