/** Writes on each Node what the last search has decided about its wait for Jobs. The Node is the only record of it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeTools } from '../../../activities/dependencies.ts';
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { markJobWait } from '../../../activities/kubernetes/nodes/job-wait.ts';
import { isMarkedAs, jobTaintEffectOf, type JobWaitMarks } from '../../../model/disruption/jobs.ts';
import { JOB_TAINT_KEY } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

const LOOK_MS = 500;
/** If the searches keep failing, nothing will remove the nodes, so they take pods again after this long. */
const TRUSTED_FOR_MS = 300_000;

type Tools = KubeTools & Pick<TermContext, 'cache' | 'log'>;

function eventFor({ wait, effect }: JobWaitMarks) {
  if (!wait) return { reason: 'NotAwaitingJobs', message: 'The node is no longer to be removed when its Jobs end.' };
  const taint = `It has the taint ${JOB_TAINT_KEY}:${effect}`;
  const meanwhile = {
    none: 'It takes new pods meanwhile.',
    PreferNoSchedule: `${taint}, since the other nodes have room.`,
    NoSchedule: `${taint}, so that new Jobs do not keep it any longer.`,
  }[effect ?? 'none'];
  return { reason: 'AwaitingJobs', message: `The removal for ${wait.reason} waits for the node's Jobs. ${meanwhile}` };
}

async function mark(tools: Tools, node: NodeRecord, marks: JobWaitMarks): Promise<void> {
  if (isMarkedAs(node, marks)) return;
  try {
    if (!(await markJobWait(tools.kube, node, marks))) return;
    await announceOnNode(tools, node, { type: 'Normal', ...eventFor(marks) });
  } catch (error) {
    tools.log.warn({ node: node.name }, `Could not update ${JOB_TAINT_KEY} on the node: ${messageOf(error)}`);
  }
}

/** While scaling is stopped, no node can be bought for the pods that the taint keeps off. */
export async function keepJobTaintsOff(tools: Tools, signal: AbortSignal): Promise<never> {
  for (; ; await sleep(LOOK_MS, undefined, { signal })) {
    for (const node of [...tools.cache.nodes.items.values()])
      if (!signal.aborted && jobTaintEffectOf(node)) await mark(tools, node, { wait: node.jobWait });
  }
}

export class JobWaits {
  readonly #context: Tools & Pick<TermContext, 'now' | 'signal'>;
  #decided: ReadonlyMap<string, JobWaitMarks> = new Map();
  #decidedMs: number;

  constructor(context: Tools & Pick<TermContext, 'now' | 'signal'>) {
    this.#context = context;
    this.#decidedMs = context.now();
  }

  note(decided: ReadonlyMap<string, JobWaitMarks>): void {
    this.#decided = decided;
    this.#decidedMs = this.#context.now();
  }

  async run(): Promise<never> {
    const { cache, signal } = this.#context;
    for (; ; await sleep(LOOK_MS, undefined, { signal })) {
      for (const node of [...cache.nodes.items.values()]) {
        signal.throwIfAborted();
        await mark(this.#context, node, this.#marksOf(node));
      }
    }
  }

  /** A node that the search did not judge keeps its marks: the check before each eviction pass reads the annotation. */
  #marksOf(node: NodeRecord): JobWaitMarks {
    const { cache, now } = this.#context;
    const marks = this.#decided.get(node.name) ?? { wait: node.jobWait, effect: jobTaintEffectOf(node) };
    const isHeld = cache.paused || node.paused || node.protectedBy !== undefined;
    if (!isHeld && now() < this.#decidedMs + TRUSTED_FOR_MS) return marks;
    return { wait: node.jobWait && marks.wait };
  }
}
