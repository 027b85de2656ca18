import { parentPort } from 'node:worker_threads';
import type { Snapshot } from '../../../model/snapshot.ts';
import { estimates } from '../../../planner/estimates.ts';
import { expansionOptions } from '../../../planner/expander/options.ts';
import { planRound, type RoundInput } from '../../../planner/round.ts';
import type { DisruptionInput } from '../../../planner/disruption/input.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { withAlternatives } from '../../../planner/spot/alternatives.ts';
import { type CompactHeader, type Change, PlannerReplica, type WithHeader } from './planner-replica.ts';
import { RoundCache } from '../provisioning/round-cache.ts';

const replica = new PlannerReplica();
let catalogs: Snapshot['catalogs'] = [];
const rounds = new RoundCache(planRound);

const JOBS = {
  round(input: RoundInput) {
    const { planned, reused } = rounds.get(input, replica.version);
    return { round: withAlternatives(planned), reused };
  },
  disruptions: (input: DisruptionInput) => planDisruptions(input, rounds.get(input, replica.version).planned),
  estimates: ({ snapshot }: { snapshot: Snapshot }) => estimates(snapshot),
  expansions: ({ snapshot }: { snapshot: Snapshot }) => expansionOptions(snapshot),
};

export type Jobs = typeof JOBS;
export type JobInput<Job extends keyof Jobs> = WithHeader<Parameters<Jobs[Job]>[0]>;
export type JobRequest =
  { changes: Change[] } | Pick<Snapshot, 'catalogs'> | { job: keyof Jobs; input: { snapshot: CompactHeader } };
export type JobResult = { result: unknown } | { error: unknown };

function answer(job: keyof Jobs, input: { snapshot: CompactHeader }): JobResult {
  try {
    return { result: JOBS[job]({ ...input, snapshot: replica.complete({ ...input.snapshot, catalogs }) } as never) };
  } catch (error) {
    return { error };
  }
}

parentPort?.on('message', (request: JobRequest) => {
  if ('changes' in request) replica.apply(request.changes);
  else if ('catalogs' in request) catalogs = request.catalogs;
  else parentPort?.postMessage(answer(request.job, request.input));
});
