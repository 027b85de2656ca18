/** The test does behind Neap's back what Neap must never do. `broken-build.test.ts` covers EC2. */
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { disruptionBudget } from '../../../lab/workloads.ts';
import { MAX_NODES, service, startRig } from '../../support/faults/rig.ts';

const FINDINGS = [
  /^\d+ machines were made for .+, where 1 were decided on/,
  /^a limit was crossed/,
  /^protected node .+ was removed/,
  /removed undrained/,
  /^the budget of web was violated/,
  /^machine .+ is leaked/,
  /^pool .+ is leaked|^group .+ is left raised/,
  /^pod late-.+ is left Pending while .+ is in stock/,
  /^a secret is in a log, an Event or a ConfigMap/,
];

test.each(['gke', 'aks', 'oke', 'clusterapi', 'externalgrpc'])(
  'the invariant checker finds harm on %s',
  async (name) => {
    const { world, lab, cloud, check, machineOf, dispatchers, stop } = await startRig({ cloud: name });
    try {
      await lab.apply(disruptionBudget('web', { app: 'web', minAvailable: 1 }));
      const node = await world.deploy(service('web', 1));
      await world.workflowOf(node).signal('protect');
      const isProtected = ({ metadata }) => metadata.annotations?.['neap.sh/do-not-remove'];
      await waitFor('the protection', () => check.cluster().nodes.some(isProtected));
      await world.noReservation();
      for (const each of dispatchers) await world.kill(each);

      await lab.apply(service('late', 1));
      await waitFor('the pod', async () => (await lab.pods('late')).length > 0);
      await check.noPodStranded(5000);
      const { id, pool } = machineOf(node);
      cloud.faults.neverJoin(Infinity);
      cloud.terminate(id);
      await waitFor('the inquest', () => check.found().some((each) => each.includes('undrained')));
      await lab.kube.delete(`/api/v1/namespaces/default/pods/${(await lab.pods('web'))[0].metadata.name}`);
      const group = cloud.groups?.().find((each) => each.pool === pool);
      // The worker answers the checker's query of the fleet, but must not remove the pool.
      for (const action of [cloud.actions.list, cloud.actions.remove]) cloud.faults.throttle(action, Infinity);
      await waitFor('the pool to take a new size', () => cloud.resize(group?.name ?? pool, MAX_NODES + 1) ?? true);
      await waitFor('the machines', () => cloud.live().length > MAX_NODES);
      const leak = { metadata: { name: 'leak' }, data: { credentials: check.secrets.at(-1) } };
      await lab.kube.create('/api/v1/namespaces/default/configmaps', leak);

      const found = await check.verdict(10_000);
      expect(FINDINGS.filter((finding) => !found.some((each) => finding.test(each)))).toEqual([]);
    } finally {
      await stop();
    }
  },
  420_000,
);
