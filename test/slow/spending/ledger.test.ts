import { afterEach, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { runPod } from '../../support/local-pods.ts';
import { complaintsOf, install, prepareForRelease } from '../../support/release.ts';
import { ledgerDollars, spendingThrough } from '../../support/spending.ts';
import { startWorld } from '../../support/world.ts';

const SPENDING = '/api/v1/namespaces/neap/configmaps/neap-spending';
const SPOT = { key: 'neap.sh/capacity-type', values: ['spot'] };
const CONFIG = {
  leaderElection: { leaseDuration: '8s' },
  disruption: { emptyFor: '1s', consolidateAfter: '1s' },
  profiles: [
    { name: 'default' },
    { name: 'batch', requirements: [SPOT], taints: [{ key: 'batch', effect: 'NoSchedule' }] },
  ],
};
const BATCH = {
  nodeSelector: { 'neap.sh/profile': 'batch' },
  tolerations: [{ operator: 'Exists', effect: 'NoSchedule', key: 'batch' }],
};

let world;
afterEach(() => world?.stop());

async function sumOfMetric(pod, name) {
  const text = await (await pod.get({ port: 'http', path: '/metrics' })).text();
  const lines = text.split('\n').filter((line) => line.split(/[{ ]/)[0] === name);
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

test.each(['eks', 'gke'])(
  'on %s the totals agree with the ledger after a killed leader and an outage',
  async (cloud) => {
    world = await startWorld({ cloud });
    const { lab } = world;
    await prepareForRelease(lab);
    const { running, worker } = await install(lab, { config: CONFIG, worker: { replicas: 1 } });
    const leaderAmong = (pods) =>
      waitFor('a leader', async () => {
        for (const pod of pods) if (await sumOfMetric(pod, 'neap_leader')) return pod;
      });
    const recorded = () => spendingThrough(lab.kube, 'neap', Date.now());

    const large = await world.deploy(deployment('web', { cpu: 1.5, replicas: 5, spread: false }));
    const spot = await world.deploy(deployment('job', { cpu: 1, spec: BATCH }));
    await lab.scale('web', 1);
    await world.nodeGone(large.metadata.name);
    await recorded();

    // One Node is deleted while nobody leads.
    const dispatchers = running.filter(({ role }) => role === 'dispatcher');
    const first = await leaderAmong(dispatchers);
    const before = await sumOfMetric(first, 'neap_spent_dollars_total');
    await world.kill(first);
    await lab.scale('job', 0);
    await lab.kube.delete(`/api/v1/nodes/${spot.metadata.name}`);
    const second = await leaderAmong(dispatchers.filter((each) => each !== first));
    await recorded();
    expect(await sumOfMetric(second, 'neap_spent_dollars_total')).toBeGreaterThan(before);

    // A damaged checkpoint is left as it is, and its repair makes up for the time.
    const { data } = await waitFor('the damage', async () => {
      const found = await lab.kube.get(SPENDING);
      const { resourceVersion } = found.metadata;
      return (await lab.kube.patch(SPENDING, { metadata: { resourceVersion }, data: { checkpoint: '{' } })) && found;
    });
    expect(await world.event('neap-spending', 'SpendingNotRecorded')).toContain('the key checkpoint');
    expect(await sumOfMetric(second, 'neap_spending_failing')).toBe(1);
    await world.deploy(deployment('late', { cpu: 3 }));
    expect((await lab.kube.get(SPENDING)).data).toEqual({ ...data, checkpoint: '{' });

    // The repair comes while no dispatcher runs.
    await world.kill(second);
    await lab.kube.patch(SPENDING, { data });
    const third = await runPod(lab, await lab.kube.get(`/api/v1/namespaces/neap/pods/${first.pod}`));
    // In a node pool, a machine whose Node was deleted has three minutes to register again.
    const spotRuns = () => lab.cloud.live().some(({ capacityType }) => capacityType === 'spot');
    await waitFor('the spot machine to end', () => !spotRuns(), { timeoutMs: 300_000 });
    await lab.scale('web', 0);
    await lab.scale('late', 0);
    await waitFor('no machine', () => lab.cloud.live().length === 0, { timeoutMs: 120_000 });
    const totals = await recorded();
    const ratio = totals.spent / ledgerDollars(lab.cloud.instances(), totals.throughMs);
    console.log(`On ${cloud} the totals are ${ratio.toFixed(4)} of the ledger`);
    expect(Math.abs(ratio - 1)).toBeLessThan(0.01);

    const counted = async (name) => expect.closeTo(await sumOfMetric(third, name), 5);
    await waitFor(
      'the counters',
      async () => (await sumOfMetric(third, 'neap_spending_timestamp_seconds')) * 1000 >= totals.throughMs,
    );
    const report = JSON.parse(await worker.exec('neap', 'report', '--since', '2d', '-o', 'json'));
    expect(report).toMatchObject({
      warnings: [],
      totals: {
        spent: await counted('neap_spent_dollars_total'),
        idle: await counted('neap_idle_dollars_total'),
        byProfile: { batch: report.totals.byCapacityType.spot },
      },
    });
    const { saved, byNamespace, idle } = report.totals;
    expect(Math.min(saved.spot, saved.consolidation, byNamespace.default, idle)).toBeGreaterThan(0);
    expect(complaintsOf([...running, third])).toEqual([]);
  },
  600_000,
);
