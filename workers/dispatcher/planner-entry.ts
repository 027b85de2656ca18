import { parentPort } from 'node:worker_threads';
import type { Snapshot } from '../../model/snapshot.ts';
import { estimates } from '../../planner/estimates.ts';
import { planRound, type RoundInput } from '../../planner/round.ts';
import { findMoves } from '../../planner/upkeep/find-moves.ts';
import { type Abridged, type Change, Mirror, type Outlined } from './mirror.ts';

const JOBS = {
  round: (input: RoundInput) => planRound(input).round,
  upkeep: findMoves,
  estimates: ({ snapshot }: { snapshot: Snapshot }) => estimates(snapshot),
};

export type Jobs = typeof JOBS;
export type JobInput<Job extends keyof Jobs> = Outlined<Parameters<Jobs[Job]>[0]>;
export type Request = { changes: Change[] } | { job: keyof Jobs; input: { snapshot: Abridged } };
export type Answer = { result: unknown } | { error: unknown };

const mirror = new Mirror();

function answer(job: keyof Jobs, input: { snapshot: Abridged }): Answer {
  try {
    return { result: JOBS[job]({ ...input, snapshot: mirror.complete(input.snapshot) } as never) };
  } catch (error) {
    return { error };
  }
}

parentPort?.on('message', (request: Request) =>
  'changes' in request ? mirror.apply(request.changes) : parentPort?.postMessage(answer(request.job, request.input)),
);
