import { expect, test } from '@jest/globals';
import { describeDisagreement, measureAgreement } from '../../support/scheduler/agreement.ts';
import { startReferee } from '../../support/scheduler/verdicts.ts';
import { isAtLeast } from '../../support/tiers.ts';

// The first few of the clusters in test/slow/scheduler-random.test.ts.
test("on a few random clusters, the planner's verdict for a pod on a node is kube-scheduler's", async () => {
  const referee = await startReferee();
  const tally = await measureAgreement(referee, { seed: 1, clusters: 4, countUpTo: 1 }).finally(() => referee.stop());
  // Older schedulers overlook the host ports of sidecars, so they accept pods that the planner rightly refuses.
  const wrong = tally.disagreements.filter(({ fits }) => !fits || isAtLeast(34));
  expect(wrong.map(describeDisagreement)).toEqual([]);
  expect(tally.verdicts).toBeGreaterThan(300);
});
