/** Turns CapacityBuffers into the pods that the planner keeps room for. A faulty one gets a fault, and no pods. */
import type { V1ResourceQuota } from '@kubernetes/client-node';
import type { BufferFault, BufferRecord, BufferSpec } from '../../model/buffers/buffer.ts';
import { MAX_BUFFER_PODS, MAX_PODS_OF_ALL_BUFFERS, ResourceQuotaRoom, wantedPods } from '../../model/buffers/size.ts';
import type { ResolvedBuffer } from '../../model/buffers/status.ts';
import type { BufferTarget } from '../../model/buffers/target.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { Config } from '../../model/config/config.ts';
import { isManaged } from '../../model/kubernetes/pods/pending-pod.ts';
import { type PodRecord, podRecord } from '../../model/kubernetes/pods/pod.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';
import type { SnapshotBuffer } from '../../model/snapshot.ts';
import { podOfTemplate } from '../gangs/requests.ts';

export interface ReadBuffer {
  buffer: BufferRecord;
  target: BufferTarget | BufferFault;
}

export interface BufferSurroundings {
  filter: Config['pods'];
  objects: SupportingObjects;
  /** These two are by namespace. */
  pods: ReadonlyMap<string, readonly PodRecord[]>;
  quotas: ReadonlyMap<string, readonly V1ResourceQuota[]>;
}

export type Resolution = ResolvedBuffer | BufferFault;

export const demandsOf = (resolutions: ReadonlyMap<string, Resolution>): SnapshotBuffer[] =>
  [...resolutions.values()].flatMap((each) => ('demand' in each ? each.demand : []));

/** The newest pod shows what webhooks add, such as sidecars. One that has been given devices is tied to its node. */
function samplePodOf(namespace: string, { template, selector }: BufferTarget, around: BufferSurroundings) {
  const newest = (selector ? (around.pods.get(namespace) ?? []) : [])
    .filter(({ labels, terminating, shape }) => !terminating && !shape.deviceClaims && selects(selector, labels))
    .reduce<PodRecord | undefined>((a, b) => (a && (a.createdMs ?? 0) >= (b.createdMs ?? 0) ? a : b), undefined);
  return newest ?? (template && podOfTemplate(template, namespace, around.objects));
}

/** Without the sample's PersistentVolumeClaims, which a new pod of the workload would not share. */
function sparePodLike({ namespace, labels, shape, onDemand }: PodRecord): PodRecord {
  const { claims, ...rest } = shape;
  const unclaimed = claims ? { ...rest, key: `${shape.key}-spare` } : shape;
  return { ...podRecord({ metadata: { namespace } })!, labels, shape: unclaimed, onDemand, safeToEvict: true };
}

/** By the labels and annotations of the buffer and of its pods. */
function isNeaps({ labels, annotations }: BufferRecord, target: ReadBuffer['target'], filter: Config['pods']): boolean {
  const { metadata: own, spec } = ('template' in target && target.template) || {};
  const metadata = { labels: { ...own?.labels, ...labels }, annotations: { ...own?.annotations, ...annotations } };
  return isManaged({ metadata, spec }, filter);
}

function resolve(buffer: BufferRecord, spec: BufferSpec, target: BufferTarget, around: BufferSurroundings): Resolution {
  const sample = samplePodOf(buffer.namespace, target, around);
  if (!sample) return { reason: 'ResolutionFailed', message: 'The workload has no pod that shows what its pods need' };
  const count = wantedPods(spec, sample.shape.requests, target.replicas);
  if (typeof count !== 'number') return count;
  const template = spec.podTemplateRef && { name: spec.podTemplateRef.name, generation: target.generation };
  return { demand: { name: buffer.name, pod: sparePodLike(sample), count }, template };
}

const tooMany = (count: number, limit: string): BufferFault => ({
  reason: 'TooManyReplicas',
  message: `It asks for ${count} pods, and ${limit}`,
});

/** By uid. It leaves out those that are for another autoscaler. The smallest have first call on quotas and bounds. */
export function resolveBuffers(all: readonly ReadBuffer[], around: BufferSurroundings): Map<string, Resolution> {
  const resolutions = new Map<string, Resolution>();
  for (const { buffer, target } of all.filter((each) => isNeaps(each.buffer, each.target, around.filter))) {
    const { uid, spec } = buffer;
    resolutions.set(uid, 'reason' in spec ? spec : 'reason' in target ? target : resolve(buffer, spec, target, around));
  }

  const rooms = new Map<string, ResourceQuotaRoom>();
  let left = MAX_PODS_OF_ALL_BUFFERS;
  const sound = [...resolutions].flatMap(([uid, each]) => ('demand' in each ? { uid, ...each } : []));
  for (const { uid, demand, template } of sound.sort(
    (a, b) => a.demand.count - b.demand.count || (a.uid < b.uid ? -1 : 1),
  )) {
    const { namespace, shape } = demand.pod;
    const room = getOrCreate(rooms, namespace, () => new ResourceQuotaRoom(around.quotas.get(namespace) ?? []));
    const { count, limitedBy } = room.allow(demand.count, shape.requests);
    if (count > MAX_BUFFER_PODS) resolutions.set(uid, tooMany(count, `a buffer may have ${MAX_BUFFER_PODS}`));
    else if (count > left)
      resolutions.set(uid, tooMany(count, `all buffers together may have ${MAX_PODS_OF_ALL_BUFFERS}`));
    else {
      room.take(count, shape.requests);
      left -= count;
      const quota = limitedBy === undefined ? undefined : { name: limitedBy, wanted: demand.count };
      resolutions.set(uid, { demand: { ...demand, count }, template, quota });
    }
  }
  return resolutions;
}
