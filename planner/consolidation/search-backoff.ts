/**
 * Simulating consolidations is most of a search's work, and a simulation that found nothing will mostly find nothing a
 * moment later. So its results stand for a while, unless the configuration, the prices or the back-offs change.
 */
import { sumOf } from '../../model/collections/sums.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isNotItsTurn, NOT_ITS_TURN } from './blockers.ts';
import type { Candidate } from '../disruption/candidate.ts';
import type { LastSimulation } from '../disruption/history.ts';
import type { DisruptionInput } from '../disruption/input.ts';

/** In multiples of `consolidateAfter`: the pause between two simulations, and the longest between two of all nodes. */
const PAUSE = { shortest: 0.5, longest: 12 };
/** Up to this many nodes are all simulated every time. */
const FEW_NODES = 50;

function conditionsOf({ config, snapshot }: DisruptionInput, steady: boolean) {
  const { catalogs, backoffs, cordonedZones, commitments } = snapshot;
  const prices = catalogs.map(({ instanceTypes, disabled }) =>
    disabled ? 0 : sumOf(instanceTypes, ({ offerings }) => sumOf(offerings, ({ priceMicros }) => priceMicros)),
  );
  const avoided = backoffs.map((backoff) => ({ ...backoff, untilMs: undefined }));
  return JSON.stringify([config, prices, commitments, avoided, cordonedZones, steady]);
}

const stateOf = ({ node, load, pods }: Candidate) => `${node.uid} ${load.level} ${pods.length}`;

export class SearchBackoff {
  /** Those to simulate now. */
  readonly due: readonly Candidate[];
  readonly #last: LastSimulation | undefined;
  readonly #conditions: string;
  readonly #eligible: readonly Candidate[];
  readonly #nowMs: number;

  constructor(
    input: DisruptionInput,
    eligible: readonly Candidate[],
    { steady, reached }: { steady: boolean; reached: (timeMs: number) => boolean },
  ) {
    const { history: { lastSimulation } = {}, nowMs } = input;
    this.#conditions = conditionsOf(input, steady);
    this.#last = lastSimulation?.conditions === this.#conditions ? lastSimulation : undefined;
    this.#eligible = eligible;
    this.#nowMs = nowMs;
    const { atMs = -Infinity, ofAll = { atMs: -Infinity, fruitless: 0 } } = this.#last ?? {};
    const waitMs = eligible.reduce((least, { policy }) => Math.min(least, policy.consolidateAfter), Infinity);
    const pauseMs = waitMs * Math.min(PAUSE.longest, PAUSE.shortest * 2 ** ofAll.fruitless);
    if (!reached(atMs + PAUSE.shortest * waitMs)) this.due = [];
    else if (eligible.length <= FEW_NODES || nowMs >= ofAll.atMs + pauseMs) this.due = eligible;
    else this.due = eligible.filter((candidate) => !this.#isSettled(candidate));
  }

  /** For a node that is not due. */
  blockerOf({ name }: Candidate): Blocker {
    return this.#last?.results.get(name)?.blocker ?? NOT_ITS_TURN;
  }

  /** What the next search is to know of this simulation of `due`. */
  after(stays: ReadonlyMap<string, Blocker>, found: boolean): LastSimulation {
    const results = new Map<string, { blocker: Blocker; state: string }>();
    const due = new Set(this.due);
    for (const candidate of this.#eligible) {
      const blocker = stays.get(candidate.name);
      const result = due.has(candidate)
        ? blocker && { blocker, state: stateOf(candidate) }
        : this.#last?.results.get(candidate.name);
      if (result) results.set(candidate.name, result);
    }
    const before = this.#last?.ofAll ?? { atMs: -Infinity, fruitless: 0 };
    const wasOfAll = due.size === this.#eligible.length && !found;
    return {
      conditions: this.#conditions,
      atMs: found ? undefined : this.#nowMs,
      ofAll: wasOfAll ? { atMs: this.#nowMs, fruitless: before.fruitless + 1 } : before,
      results,
    };
  }

  /** It offered no saving, and its pods are the same. */
  #isSettled(candidate: Candidate): boolean {
    const { blocker, state } = this.#last?.results.get(candidate.name) ?? {};
    return blocker?.kind === 'no-saving' && !isNotItsTurn(blocker) && state === stateOf(candidate);
  }
}
