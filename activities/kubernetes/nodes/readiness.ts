import type { V1ResourceSlice } from '@kubernetes/client-node';
import type { Config } from '../../../model/config/config.ts';
import { publications, RESOURCE_API, sliceRecord } from '../../../model/kubernetes/devices.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { stillAwaited } from '../../../model/kubernetes/readiness.ts';
import { isUnserved, type KubeClient } from '../api/client.ts';
import { readState } from '../state.ts';

/** A cluster before 1.34 has no slices to list. */
function noneIfUnserved(error: unknown): [] {
  if (isUnserved(error)) return [];
  throw error;
}

/** What a starting node still lacks, read live. */
export async function readAwaited(kube: KubeClient, config: Config, node: NodeRecord): Promise<string | undefined> {
  const query = { fieldSelector: `spec.nodeName=${node.name}` };
  const [slices = [], state] = node.ready
    ? await Promise.all([
        kube.list<V1ResourceSlice>(`${RESOURCE_API}/resourceslices`, query).catch(noneIfUnserved),
        readState(kube, config.namespace),
      ])
    : [];
  const published = publications(slices.map(sliceRecord)).get(node.name) ?? [];
  return stillAwaited(node, config, { published, learned: state?.devices ?? [], nowMs: Date.now() });
}
