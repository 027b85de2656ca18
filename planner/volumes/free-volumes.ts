/** A volume that was made by hand can be bound to one claim only, but the rules let in every claim that it suits. */
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { VolumeRecord } from '../../model/kubernetes/storage.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { snapshotNodeOf } from '../apply-plan.ts';
import type { RuleNode } from '../rules/rule-node.ts';
import { volumeAffinity } from '../rules/volume-affinity.ts';
import { hasClaims, type Mount, Volumes } from '../rules/volumes.ts';

/** Which claim gets which volume. */
class Bindings {
  readonly claimOf = new Map<VolumeRecord, string>();
  readonly #served = new Set<string>();

  /** Gives each claim a free volume that `isNear` accepts, the smallest as kube-scheduler does, or gives none of them any. */
  bind(mounts: readonly Mount[], isNear: (volume: VolumeRecord) => boolean): boolean {
    const chosen = new Map<VolumeRecord, string>();
    for (const { claim, candidates = [] } of mounts) {
      const volume = candidates.find((each) => !this.claimOf.has(each) && !chosen.has(each) && isNear(each));
      if (!volume) return false;
      chosen.set(volume, claim);
    }
    for (const [volume, claim] of chosen) {
      this.claimOf.set(volume, claim);
      this.#served.add(claim);
    }
    return true;
  }

  /** Pods may share a claim. */
  open(mounts: readonly Mount[]): Mount[] {
    return mounts.filter(({ candidates, claim }) => candidates && !this.#served.has(claim));
  }

  /** Gives the pods the free volumes in turns, so that no two count on the same. A pod's volumes of one turn lie together. */
  deal(pods: readonly (readonly Mount[])[]): void {
    const placeOf = ({ reach }: VolumeRecord) => JSON.stringify(reach);
    const takesMore = (mounts: readonly Mount[]) =>
      mounts[0]!.candidates!.some(
        (first) => !this.claimOf.has(first) && this.bind(mounts, (each) => placeOf(each) === placeOf(first)),
      );
    for (let turn = pods; turn.length > 0;) turn = turn.filter(takesMore);
  }
}

/** The pods with claims that have a node, or get one in the plan. */
function placedPods(snapshot: Snapshot, { nodes, placements }: Plan): [PodRecord, RuleNode][] {
  const byName = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const pending = new Map(snapshot.pending.filter(hasClaims).map((pod) => [podId(pod), pod]));
  const on = (node: RuleNode | undefined, pods: (PodRecord | undefined)[]) =>
    pods.flatMap((pod): [PodRecord, RuleNode][] => (pod && node ? [[pod, { ...node, fresh: true }]] : []));
  const own = (ids: readonly string[]) => ids.map((id) => pending.get(id));
  return [
    ...snapshot.bound.flatMap((pod) =>
      hasClaims(pod) && !pending.has(podId(pod)) ? on(byName.get(pod.nodeName ?? ''), [pod]) : [],
    ),
    ...placements.flatMap(({ node, pods }) => on(byName.get(node), own(pods))),
    ...nodes.flatMap((planned) => on(snapshotNodeOf(planned, '', snapshot).node, own(planned.pods))),
  ];
}

/**
 * If the plan counts a volume for two claims, it is made again with each volume reserved for one. Only pods that the
 * first plan could place get any, so a pod that fits nowhere keeps no volume from another.
 */
export function countingVolumesOnce(snapshot: Snapshot, plan: (snapshot: Snapshot) => Plan): Plan {
  const made = plan(snapshot);
  const { objects = {}, pending } = snapshot;
  const { PersistentVolume = [] } = objects;
  if (!pending.some(hasClaims) || PersistentVolume.every(({ claim }) => claim)) return made;
  const volumes = new Volumes(objects, []);
  if (!pending.some((pod) => volumes.mountsOf(pod).some(({ candidates }) => candidates))) return made;

  const bindings = new Bindings();
  const unserved = placedPods(snapshot, made).flatMap(([pod, node]) => {
    const mounts = bindings.open(volumes.mountsOf(pod));
    return bindings.bind(mounts, ({ reach }) => !volumeAffinity.reject({ reach }, node)) ? [] : [mounts];
  });
  if (unserved.length === 0) return made;
  bindings.deal(unserved);
  // What is still free would suit some claim of a pod that could not be given all of its volumes.
  const unusable = new Set(unserved.flat().flatMap(({ candidates = [] }) => candidates));
  const reserved = PersistentVolume.filter((volume) => bindings.claimOf.has(volume) || !unusable.has(volume)).map(
    (volume) => ({ ...volume, claim: bindings.claimOf.get(volume) ?? volume.claim }),
  );
  return plan({ ...snapshot, objects: { ...objects, PersistentVolume: reserved } });
}
