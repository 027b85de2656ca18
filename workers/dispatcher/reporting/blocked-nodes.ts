/** The drifted and expired nodes that are not being replaced, for the status and the metrics. */
import { type Blocker, isExpected } from '../../../model/disruption/blockers.ts';
import type { Status } from '../../../model/stored/status.ts';
import { readWhyAnnotation } from '../../../model/stored/why-annotation.ts';
import { truncated } from '../../../model/text/message-length.ts';
import type { NodeBlockers } from '../../../planner/disruption/input.ts';
import type { TermContext } from '../context.ts';
import type { Drift } from '../../../model/disruption/drift.ts';

export class BlockedNodes {
  readonly #context: Pick<TermContext, 'cache' | 'metrics'>;
  #blocked: { name: string; reason: string; blocker: Blocker }[] = [];
  #drifts: ReadonlyMap<string, Drift> = new Map();

  constructor(context: Pick<TermContext, 'cache' | 'metrics'>) {
    this.#context = context;
  }

  get count(): number {
    return this.#blocked.length;
  }

  /** As the last search found it, also for a node that is being replaced, or whose profile has `drift: false`. */
  driftOf(machineId: string): Drift | undefined {
    return this.#drifts.get(machineId);
  }

  /** Each node counts under one blocker: the first that needs attention, if it has such a one. */
  note(stays: ReadonlyMap<string, NodeBlockers>, drifts: ReadonlyMap<string, Drift> = new Map()): void {
    this.#drifts = drifts;
    this.#blocked = [...stays]
      .flatMap(([name, { outdated, blockers }]) => {
        const blocker = blockers.find((each) => !isExpected(each)) ?? blockers[0];
        return outdated && blocker ? [{ name, reason: outdated, blocker }] : [];
      })
      .sort((a, b) => Number(isExpected(a.blocker)) - Number(isExpected(b.blocker)) || a.name.localeCompare(b.name));
    const { blockedNodes } = this.#context.metrics;
    blockedNodes.reset();
    for (const { reason, blocker } of this.#blocked) blockedNodes.inc({ reason, blocker: blocker.kind });
  }

  rows(most: number): NonNullable<Status['blockedNodes']> {
    return this.#blocked.slice(0, most).map(({ name, reason, blocker: { kind, detail, remedy } }) => {
      const written = readWhyAnnotation(this.#context.cache.nodes.items.get(name)?.whyAnnotation);
      const since = written?.blockers.find((each) => each.detail === detail)?.since;
      return { name, reason, blocker: kind, detail: truncated(detail), remedy, since };
    });
  }
}
