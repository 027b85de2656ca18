/** Counts steps in place of time, so that the same input gives the same result on any machine. A step is about 1 µs. */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { sumOf } from '../../model/collections/sums.ts';

const STEPS = { plan: 300, boundPod: 1, node: 20, offering: 2, movedPod: 20, packedPod: 400, packedKind: 8000 };
/** The search for a packing has a ceiling of its own. */
const MAX_PACKING = 440_000;

/** Of the plan's purchase, if it is made in `parts` that are packed apart. */
export function packingSteps({ nodes }: Plan, parts = 1): number {
  const packed = sumOf(nodes, (node) => node.pods.length);
  const kinds = new Set(nodes.flatMap(({ plannedPods }) => Object.keys(plannedPods))).size;
  return Math.min(parts * MAX_PACKING, STEPS.packedPod * packed, parts * STEPS.packedKind * kinds);
}

export class WorkBudget {
  #spent = 0;
  /** What a plan takes before it has placed any pod. */
  readonly perPlan: number;

  constructor({ bound, nodes, catalogs }: Snapshot) {
    const offerings = sumOf(catalogs, ({ instanceTypes }) => sumOf(instanceTypes, (type) => type.offerings.length));
    this.perPlan = STEPS.plan + STEPS.boundPod * bound.length + STEPS.node * nodes.length + STEPS.offering * offerings;
  }

  /** For one plan for `pods`. */
  charge(pods: readonly PodRecord[], made?: Plan): void {
    this.#spent += this.perPlan + STEPS.movedPod * pods.length + (made ? packingSteps(made) : 0);
  }

  /** Says, whenever it is asked, whether fewer than `steps` have been spent since now. */
  allow(steps: number): () => boolean {
    const end = this.#spent + steps;
    return () => this.#spent < end;
  }
}
