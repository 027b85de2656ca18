/** The patch that gives a Node the phase, the taint, the labels and the annotations that its workflow wants. */
import type { V1Node } from '@kubernetes/client-node';
import { ANNOTATION, DRAIN_TAINT, LABEL } from '../../../model/kubernetes/keys.ts';
import type { DrainStep, NodePhase } from '../../../model/kubernetes/node.ts';
import { keepsNode, type RemovalCause } from '../../../model/disruption/reasons.ts';
import type { Mark } from '../../../model/stored/mark.ts';
import { markEdits, type MarkKind } from '../../../model/stored/node-marks.ts';
import { withdrawal } from '../hooks/annotations.ts';

/** Marks the load balancer exclusion as ours, so that one set by someone else is never lifted. */
export const OUR_EXCLUSION = 'neap';

export interface WantedMarks {
  leaving?: DrainStep | 'terminating';
  cause?: RemovalCause;
  wishes: { protect?: boolean; pause?: boolean };
  /** The end and the reason of each wish that has one. */
  marks?: Partial<Record<MarkKind, Mark>>;
  gaveUp?: { cause: RemovalCause; retryAtMs: number };
}

type Edits = Record<string, string | null | undefined>;

/** Null removes a key, and undefined leaves it alone. */
function effective(edits: Edits, current: Record<string, string> = {}): Edits {
  return Object.fromEntries(
    Object.entries(edits).filter(([key, value]) => value !== undefined && value !== (current[key] ?? null)),
  );
}

function annotationsFor(
  { metadata = {} }: V1Node,
  { cause, wishes, marks, gaveUp }: WantedMarks,
  phase: NodePhase | null,
  draining: boolean,
): Edits {
  const mark = (kind: MarkKind) => markEdits(metadata, kind, wishes[kind] && (marks?.[kind] ?? {}), Date.now());
  return effective(
    {
      [ANNOTATION.phase]: phase,
      [ANNOTATION.leaving]: cause ?? null,
      ...mark('protect'),
      ...mark('pause'),
      ...(!draining && withdrawal({ metadata })),
      [ANNOTATION.noDrainBefore]: gaveUp && new Date(gaveUp.retryAtMs).toISOString(),
      [ANNOTATION.gaveUp]: gaveUp?.cause,
    },
    metadata.annotations,
  );
}

interface PatchOptions {
  tainted: boolean;
  /** A deleted Node may be `tainted` while it is not `draining`. */
  draining?: boolean;
  /** A foreign node that is cordoned and empty. Its owner may end it at any time, so it must get no traffic. */
  emptied?: boolean;
  finalizers?: string[];
  lostProfile?: string;
}

export function patchFor(
  node: V1Node,
  wanted: WantedMarks,
  phase: NodePhase | null,
  { tainted, draining = tainted, emptied, finalizers, lostProfile }: PatchOptions,
) {
  const [{ metadata, spec }, { leaving, cause, wishes }] = [node, wanted];
  const unmark = (value: boolean | undefined) => (value === false ? null : undefined);
  const annotations = annotationsFor(node, wanted, phase, draining);
  const exclusion = metadata?.labels?.[LABEL.excludeFromLoadBalancers] ?? OUR_EXCLUSION;
  const isExcluded = leaving ? !keepsNode(cause) : emptied;
  const labels = effective(
    {
      [ANNOTATION.doNotRemove]: unmark(wishes.protect),
      [ANNOTATION.paused]: unmark(wishes.pause),
      [LABEL.excludeFromLoadBalancers]: isExcluded || exclusion !== OUR_EXCLUSION ? exclusion : null,
      [LABEL.profile]: lostProfile,
    },
    metadata?.labels,
  );

  const present = spec?.taints ?? [];
  const taints = [...present.filter(({ key }) => key !== DRAIN_TAINT.key), ...(tainted ? [DRAIN_TAINT] : [])];
  const retaint = taints.length !== present.length;
  if (!retaint && !finalizers && Object.keys({ ...annotations, ...labels }).length === 0) return undefined;
  // The version makes the patch fail if either list has changed, or if this is no longer the same Node.
  return {
    metadata: { resourceVersion: metadata?.resourceVersion, annotations, labels, finalizers },
    spec: retaint ? { taints } : {},
  };
}
