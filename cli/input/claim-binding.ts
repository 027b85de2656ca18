/**
 * What the volume controller will do with the claims of manifests once they are applied. A claim that a cluster has
 * already left unbound stays as it is.
 */
import type { V1PersistentVolume, V1PersistentVolumeClaim, V1StorageClass } from '@kubernetes/client-node';
import { podId } from '../../model/kubernetes/pods/pod.ts';
import { selectorOf, selects } from '../../model/kubernetes/selector.ts';
import { claimRecord, storageClassRecord, volumeRecord } from '../../model/kubernetes/storage.ts';

export interface Storage {
  PersistentVolumeClaim: V1PersistentVolumeClaim[];
  PersistentVolume: V1PersistentVolume[];
  StorageClass: V1StorageClass[];
}

const isApplied = ({ metadata, status }: V1PersistentVolumeClaim) =>
  Boolean(metadata?.uid ?? metadata?.creationTimestamp ?? status?.phase);

const modeOf = ({ spec }: V1PersistentVolume | V1PersistentVolumeClaim) => spec?.volumeMode ?? 'Filesystem';

/** The volumes that no claim has, each of which is handed out once. */
function freeVolumes({ PersistentVolume, PersistentVolumeClaim }: Storage) {
  const named = new Set(PersistentVolumeClaim.map(({ spec }) => spec?.volumeName));
  const free = PersistentVolume.filter(({ metadata, status }) => {
    return !named.has(metadata?.name) && !metadata?.deletionTimestamp && (status?.phase ?? 'Available') === 'Available';
  })
    .map((object) => ({ object, ...volumeRecord(object) }))
    .sort((a, b) => a.bytes - b.bytes);
  const reserved = Map.groupBy(free, ({ claim }) => claim);
  const byClass = Map.groupBy(reserved.get(undefined) ?? [], ({ storageClass }) => storageClass);

  /** One that is reserved for the claim, or else the smallest of `storageClass` that suits it. */
  return (claim: V1PersistentVolumeClaim, storageClass: string | undefined): string | undefined => {
    const wanted = claimRecord(claim);
    const fits = ({ object, bytes, accessModes }: (typeof free)[number]) =>
      bytes >= wanted.bytes &&
      modeOf(object) === modeOf(claim) &&
      wanted.accessModes.every((mode) => accessModes.includes(mode));
    const own = reserved.get(podId(wanted))?.find(fits);
    if (own || storageClass === undefined) return own?.name;
    const [candidates, selector] = [byClass.get(storageClass) ?? [], selectorOf(claim.spec?.selector ?? {})];
    const index = candidates.findIndex((each) => fits(each) && selects(selector, each.object.metadata?.labels ?? {}));
    return index < 0 ? undefined : candidates.splice(index, 1)[0]!.name;
  };
}

export function withClaimsBound(storage: Storage): Storage {
  const take = freeVolumes(storage);
  const classes = storage.StorageClass.map((object) => ({ object, ...storageClassRecord(object) }));
  const waiting = new Map<string, V1StorageClass>();
  const claims = storage.PersistentVolumeClaim.map((claim) => {
    const { volume, storageClass: wanted } = claimRecord(claim);
    if (volume || isApplied(claim)) return claim;
    const own = classes.findLast(({ name, isDefault }) => (wanted === undefined ? isDefault : name === wanted));
    const volumeName = take(claim, own?.waitsForPod ? undefined : (own?.name ?? wanted ?? ''));
    if (volumeName) return { ...claim, spec: { ...claim.spec, volumeName } };
    if (!own?.driver || own.waitsForPod) return claim;
    // The driver will choose a zone, and the pod will follow. That costs the same as if the volume followed the pod.
    const name = `${own.name} (once applied)`;
    waiting.set(name, { ...own.object, metadata: { name }, volumeBindingMode: 'WaitForFirstConsumer' });
    return { metadata: { ...claim.metadata, annotations: {} }, spec: { ...claim.spec, storageClassName: name } };
  });
  return { ...storage, PersistentVolumeClaim: claims, StorageClass: [...storage.StorageClass, ...waiting.values()] };
}
