/**
 * What the volume controller will do with the claims of manifests once they are applied. A claim that a cluster has
 * already left unbound stays as it is.
 */
import type { V1PersistentVolume, V1PersistentVolumeClaim, V1StorageClass } from '@kubernetes/client-node';
import { podId } from '../../model/kubernetes/pods/pod.ts';
import {
  claimRecord,
  storageClassOf,
  storageClassRecord,
  suitsClaim,
  volumeRecord,
  type VolumeRecord,
} from '../../model/kubernetes/storage.ts';

export interface Storage {
  PersistentVolumeClaim: V1PersistentVolumeClaim[];
  PersistentVolume: V1PersistentVolume[];
  StorageClass: V1StorageClass[];
}

const isApplied = ({ metadata, status }: V1PersistentVolumeClaim) =>
  Boolean(metadata?.uid ?? metadata?.creationTimestamp ?? status?.phase);

/** The volumes that no claim has, each of which is handed out once. */
function freeVolumes({ PersistentVolume, PersistentVolumeClaim }: Storage) {
  const named = new Set(PersistentVolumeClaim.map(({ spec }) => spec?.volumeName));
  const free = PersistentVolume.filter(({ metadata, status }) => {
    return !named.has(metadata?.name) && (status?.phase ?? 'Available') === 'Available';
  })
    .map(volumeRecord)
    .sort((a, b) => a.bytes - b.bytes);
  const reserved = Map.groupBy(free, ({ claim }) => claim);
  const byClass = Map.groupBy(reserved.get(undefined) ?? [], ({ storageClass }) => storageClass);

  /** One that is reserved for the claim, or else the smallest of `storageClass` that suits it. */
  return (claim: V1PersistentVolumeClaim, storageClass: string | undefined): string | undefined => {
    const wanted = claimRecord(claim);
    const fits = (volume: VolumeRecord) => suitsClaim(volume, wanted);
    const own = reserved.get(podId(wanted))?.find(fits);
    if (own || storageClass === undefined) return own?.name;
    const candidates = byClass.get(storageClass) ?? [];
    const index = candidates.findIndex(fits);
    return index < 0 ? undefined : candidates.splice(index, 1)[0]!.name;
  };
}

export function withClaimsBound(storage: Storage): Storage {
  const take = freeVolumes(storage);
  const classes = storage.StorageClass.map((object) => ({ object, ...storageClassRecord(object) }));
  const waiting = new Map<string, V1StorageClass>();
  const claims = storage.PersistentVolumeClaim.map((claim) => {
    const record = claimRecord(claim);
    if (record.volume || isApplied(claim)) return claim;
    const own = storageClassOf(classes, record);
    const volumeName = take(claim, own?.waitsForPod ? undefined : (own?.name ?? record.storageClass ?? ''));
    if (volumeName) return { ...claim, spec: { ...claim.spec, volumeName } };
    if (!own?.driver || own.waitsForPod) return claim;
    // The driver will choose a zone, and the pod will follow. That costs the same as if the volume followed the pod.
    const name = `${own.name} (once applied)`;
    waiting.set(name, { ...own.object, metadata: { name }, volumeBindingMode: 'WaitForFirstConsumer' });
    return { metadata: { ...claim.metadata, annotations: {} }, spec: { ...claim.spec, storageClassName: name } };
  });
  return { ...storage, PersistentVolumeClaim: claims, StorageClass: [...storage.StorageClass, ...waiting.values()] };
}
