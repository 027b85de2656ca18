/** Follows a pod's claims to their volumes or storage classes, and says what those ask of its node. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import {
  storageClassOf,
  suitsClaim,
  type ClaimRecord,
  type VolumeAffinity,
  type StorageClassRecord,
  type VolumeRecord,
} from '../../model/kubernetes/storage.ts';
import type { SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';
import { StorageCapacities, type StorageNeed } from '../volumes/storage-capacity.ts';
import { diskOf } from './disk-types.ts';
import type { TopologyGroups } from './topology/groups.ts';
import { apart, type Check, type Disk } from './rule.ts';

export interface Mount {
  /** `namespace/name`. */
  claim: string;
  /** Why no node will do. */
  blocker?: string;
  driver?: string;
  disk?: Disk;
  reach: VolumeAffinity;
  /** Another pod has the same claim. */
  shared: boolean;
  /** `ReadWriteOncePod`. */
  exclusive?: boolean;
  /** Its volume is yet to be made, in the zone of the first pod that uses it. */
  follows?: boolean;
  /** Its volume is yet to be made, by a driver that publishes its capacity. */
  storage?: StorageNeed;
  /** It is yet to be bound to one of these volumes that were made by hand, the smallest first. */
  candidates?: readonly VolumeRecord[];
}

const NO_MOUNTS: readonly Mount[] = [];

export const hasClaims = ({ shape }: PodRecord): boolean => Boolean(shape.claims ?? shape.ephemeralClaims);

export function withStorage(requests: Resources, mounts: readonly Mount[]): Resources {
  return mounts.reduce(
    (all, { storage }) =>
      storage ? { ...all, [storage.resource]: (all[storage.resource] ?? 0) + storage.bytes } : all,
    requests,
  );
}

export class Volumes {
  readonly #claims: Map<string, ClaimRecord>;
  readonly #volumes: Map<string, VolumeRecord>;
  readonly #volumesByClass: Map<string, VolumeRecord[]>;
  readonly #classes: readonly StorageClassRecord[];
  readonly #capacities: StorageCapacities;
  readonly #users = new Map<string, number>();

  constructor(objects: SupportingObjects, pods: readonly PodRecord[]) {
    const { PersistentVolumeClaim = [], PersistentVolume = [], StorageClass = [] } = objects;
    this.#claims = new Map(PersistentVolumeClaim.map((claim) => [podId(claim), claim]));
    this.#volumes = new Map(PersistentVolume.map((volume) => [volume.name, volume]));
    this.#volumesByClass = Map.groupBy(PersistentVolume, ({ storageClass }) => storageClass);
    this.#classes = StorageClass;
    this.#capacities = new StorageCapacities(objects);
    for (const { namespace, shape } of pods) {
      for (const name of shape.claims ?? []) {
        const id = podId({ namespace, name });
        this.#users.set(id, (this.#users.get(id) ?? 0) + 1);
      }
    }
  }

  mountsOf(pod: PodRecord): readonly Mount[] {
    if (!hasClaims(pod)) return NO_MOUNTS;
    const { claims = [], ephemeralClaims = [] } = pod.shape;
    return [
      ...claims.map((name) => this.#mount(`${pod.namespace}/${name}`)),
      ...ephemeralClaims.map((template) => this.#ephemeralMount(pod, template)),
    ];
  }

  #ephemeralMount(pod: PodRecord, template: ClaimRecord): Mount {
    const id = `${podId(pod)}-${template.name}`;
    const own = this.#claims.get(id);
    if (own && !pod.getsNewVolumes) return this.#mount(id, own);
    // Its claim may be a moment behind the pod, and is never in a file of templates.
    const next = this.#mount(id, template);
    // Where the template does not tell, as with a class that binds at once, the next volume is taken to be like the last.
    return own && next.blocker ? this.#mount(id, own) : next;
  }

  #mount(id: string, claim = this.#claims.get(id)): Mount {
    const found = claim ? this.#follow(id, claim) : 'does not exist';
    const common = { claim: id, shared: (this.#users.get(id) ?? 0) > 1 };
    if (typeof found === 'string') {
      // A pod that was bound regardless still takes a slot.
      const driver = claim && storageClassOf(this.#classes, claim)?.driver;
      return { ...common, driver, reach: [], blocker: `its PersistentVolumeClaim ${id} ${found}` };
    }
    const blocker = claim?.terminating ? `its PersistentVolumeClaim ${id} is being deleted` : undefined;
    return { ...common, ...found, blocker, exclusive: claim?.accessModes.includes('ReadWriteOncePod') };
  }

  /** A string says what is wrong with the claim. */
  #follow(
    id: string,
    claim: ClaimRecord,
  ): Pick<Mount, 'driver' | 'disk' | 'reach' | 'follows' | 'storage' | 'candidates'> | string {
    if (claim.volume) {
      const volume = this.#volumes.get(claim.volume);
      if (!volume) return `is bound to the PersistentVolume ${claim.volume}, which does not exist`;
      return { driver: volume.driver, disk: this.#diskOf(volume), reach: volume.reach };
    }
    const wanted = claim.storageClass;
    const storageClass = storageClassOf(this.#classes, claim);
    if (!storageClass)
      return `is not bound, and ${wanted ? `its StorageClass ${wanted} does not exist` : 'has no StorageClass'}`;
    const { name, driver, reach, waitsForPod } = storageClass;
    if (!waitsForPod) return `is not bound yet, and its StorageClass ${name} binds without waiting for a node`;
    if (claim.selectedNode) {
      const fields = [{ key: 'metadata.name', operator: 'In', values: [claim.selectedNode] }];
      return { driver, reach: [[{ labels: [], fields }]] };
    }
    if (!driver)
      return (
        this.#madeByHand(id, claim, name) ?? `is not bound, and no free volume of the StorageClass ${name} suits it`
      );
    const need = this.#capacities.needOf(storageClass, claim.bytes, this.#users.get(id));
    if (typeof need === 'string') return need;
    const follows = !claim.accessModes.some((mode) => mode.endsWith('Many'));
    return {
      driver,
      disk: diskOf(storageClass),
      reach: [...reach, ...need.reach],
      follows,
      storage: need.storage,
    };
  }

  /** Not every driver records the type in the volume. It is then that of the volume's class, or unknown without one. */
  #diskOf(volume: VolumeRecord): Disk | undefined {
    if (volume.diskType) return diskOf(volume);
    const storageClass = this.#classes.find(({ name }) => name === volume.storageClass);
    return storageClass && storageClass.driver === volume.driver ? diskOf(storageClass) : undefined;
  }

  /** It names no driver: until the claim is bound, the scheduler counts it against no attach limit. */
  #madeByHand(id: string, claim: ClaimRecord, storageClass: string) {
    const suitable = (this.#volumesByClass.get(storageClass) ?? []).filter(
      (volume) => (volume.claim ?? id) === id && suitsClaim(volume, claim),
    );
    if (suitable.length === 0) return undefined;
    const anywhere = suitable.some(({ reach }) => reach.length === 0);
    const candidates = suitable.sort((a, b) => a.bytes - b.bytes);
    return { reach: anywhere ? [] : [candidates.flatMap(({ reach }) => reach[0]!)], candidates };
  }
}

/** Only the scheduler's choice of a node has a volume made, so a pod that is bound already draws none to its zone. */
export const claimMarks = (mounts: readonly Mount[], bound: boolean): string[] =>
  mounts.filter(({ shared, exclusive }) => shared && (exclusive || !bound)).map(({ claim }) => `claim ${claim}`);

/** What pods with the same claim mean to each other. */
export function claimChecks(mounts: readonly Mount[], topologyGroups: TopologyGroups): Check[] {
  return mounts.flatMap(({ claim, shared, exclusive, follows }): Check | [] => {
    if (!shared || !(exclusive || follows)) return [];
    if (exclusive) {
      const everywhere = topologyGroups.topology('cluster', { keys: [], local: false, domainOf: () => '' });
      const reason = `another pod uses its ReadWriteOncePod claim ${claim}`;
      return apart(topologyGroups.marked(everywhere, `claim ${claim}`), () => reason);
    }
    const topologyGroup = topologyGroups.marked(topologyGroups.byLabel(LABEL.zone), `claim ${claim}`);
    return {
      kind: 'near',
      topologyGroup,
      most: Infinity,
      passes: (topologyCounts, place) =>
        topologyCounts.isZeroEverywhere(topologyGroup) || topologyCounts.count(topologyGroup, place) > 0,
      reason: () => `the volume for its claim ${claim} will be made in the zone of another pod that uses it`,
    };
  });
}
