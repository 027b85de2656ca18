/** What a pod keeps on its node. */
import type { V1HostPathVolumeSource, V1ObjectMeta, V1PodSpec, V1Volume } from '@kubernetes/client-node';
import { EXPENDABLE_VOLUMES } from '../keys.ts';
import { controllerRefOf } from '../owner.ts';

export interface LocalStorage {
  /** The name of a `hostPath`, or of an `emptyDir` on disk. */
  localVolume?: string;
  /** The name of such a volume that may hold the only copy of the pod's data. */
  dataVolume?: string;
}

const DIRECTORY_TYPES = ['', 'Directory', 'DirectoryOrCreate'];
const NO_DATA = /^\/(dev|proc|sys|run|var\/run)(\/|$)|^\/etc\/(localtime|timezone|machine-id)$|\.sock(et)?$/;

/** A socket, a device, or a part of the system that no reboot keeps. Most manifests give such a path no `type`. */
export const holdsNoData = (path: string): boolean => NO_DATA.test(path);

const isDataDirectory = ({ type, path }: Partial<V1HostPathVolumeSource>) =>
  DIRECTORY_TYPES.includes(type ?? '') && !holdsNoData(path ?? '');

/** A snapshot of release 0.1.0 lists no mounts, so a volume that has none counts as writable. */
function isReadOnly(volume: string, { containers, initContainers }: V1PodSpec): boolean {
  const mounts = [...containers, ...(initContainers ?? [])]
    .flatMap(({ volumeMounts }) => volumeMounts ?? [])
    .filter(({ name }) => name === volume);
  return mounts.length > 0 && mounts.every(({ readOnly }) => readOnly);
}

const isLocal = ({ hostPath, emptyDir }: V1Volume) => Boolean(hostPath ?? (emptyDir && emptyDir.medium !== 'Memory'));

export function localStorageOf(metadata: V1ObjectMeta, spec: V1PodSpec): LocalStorage {
  const expendable = metadata.annotations?.[EXPENDABLE_VOLUMES]?.split(',').map((name) => name.trim());
  const local = spec.volumes?.filter((volume) => isLocal(volume) && !expendable?.includes(volume.name)) ?? [];
  // The claim of an `ephemeral` volume is deleted with its pod, so it keeps nothing.
  const hasNowhereElse = () =>
    controllerRefOf(metadata)?.kind === 'StatefulSet' &&
    !spec.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim);
  const data = local.find(({ name, hostPath }) =>
    hostPath ? isDataDirectory(hostPath) && !isReadOnly(name, spec) : hasNowhereElse(),
  );
  return { localVolume: local[0]?.name, dataVolume: data?.name };
}
