import { expect, test } from '@jest/globals';
import { sumOf } from '../../../../model/collections/sums.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { allowing, fullCatalog } from '../../../support/refusing-cloud.ts';
import { randomOf } from '../../../support/scheduler/random.ts';
import { VirtualCluster } from '../../../support/virtual-cluster.ts';
import { afterBuying, snapshot, when } from '../builders.ts';
import { termsOf } from '../consolidation/rig.ts';
import { asPlan, job, keeping, mostInOnePool, podsByPool, selling, service } from './rig.ts';

/** `SPOT_SEEDS` asks for more. */
const SEEDS = Array.from({ length: Number(process.env.SPOT_SEEDS ?? 6) }, (_, seed) => seed);

function scenario(seed) {
  const random = randomOf(seed);
  const zones = seed % 2 === 0 ? ['a', 'b', 'c'] : random.some(1, 2, ['a', 'b', 'c']);
  const requirements = [allowing('spot', 'on-demand'), when('topology.kubernetes.io/zone', 'In', ...zones)];
  const services = random.several(3, 10, (n) => {
    const replicas = random.pick(2, 3, 5, 12, 40);
    const onDemand = random.maybe(0.3, () => random.between(1, 2)) ?? 0;
    const more = { cpu: random.pick('250m', '500m', '1', '2'), ...keeping(String(onDemand)) };
    return { name: `s${n}`, replicas, onDemand, pods: service(replicas, `s${n}`, more) };
  });
  const pending = [...services.flatMap(({ pods }) => pods), ...job(random.between(20, 100), 'work')];
  return {
    services,
    given: snapshot({ pending, catalogs: selling(fullCatalog(random, 'eks'), {}, { requirements }) }),
  };
}

/** The largest pool's share of the spot vCPUs, less `slack` times its smallest node. A type's name ends in its vCPUs. */
function largestShare({ nodes }, slack) {
  const cpusOf = ({ instanceType }) => Number(instanceType.split('.')[1]);
  const spot = nodes.filter(({ capacityType }) => capacityType === 'spot');
  const pools = [...Map.groupBy(spot, ({ instanceType, zone }) => instanceType + zone).values()];
  const held = pools.map((pool) => sumOf(pool, cpusOf) - slack * Math.min(...pool.map(cpusOf)));
  return Math.max(...held) / sumOf(spot, cpusOf);
}

const beyondLimits = (made, services) =>
  services.flatMap(({ name, onDemand }) => {
    const byPool = podsByPool(made, name);
    const replicas = sumOf(Object.values(byPool), (count) => count);
    const holds =
      mostInOnePool(byPool) <= Math.ceil(replicas / 2) && (byPool['on-demand'] ?? 0) >= Math.min(onDemand, replicas);
    return holds ? [] : { name, onDemand, byPool };
  });

test.each(SEEDS)('seed %i: a plan on a full catalog keeps every limit, and the next buys nothing', (seed) => {
  const { services, given } = scenario(seed);
  const made = plan(given);
  expect([made.unschedulable, made.stacked, beyondLimits(made, services)]).toEqual([[], undefined, []]);
  expect(largestShare(made, 0)).toBeLessThanOrEqual(1 / 3);
  expect(plan(afterBuying(given, made)).nodes).toEqual([]);
});

test.each(SEEDS.slice(0, SEEDS.length / 2))('seed %i: consolidation keeps them, and comes to rest', (seed) => {
  const { services, given } = scenario(seed);
  const cluster = new VirtualCluster(given);
  cluster.pods.push(...given.pending);
  cluster.provision();
  cluster.openAll();
  cluster.pods = cluster.pods.filter(({ workload }) => workload.kind !== 'Job');
  cluster.removeEmpty();
  const [priceBefore, shareBefore] = [cluster.priceMicros, largestShare(asPlan(cluster), 1)];

  let rounds = 0;
  for (let proposals; (proposals = consolidate(termsOf(cluster)).proposals).length > 0 && rounds < 10; rounds++)
    cluster.carryOut(proposals);
  expect([rounds < 10, cluster.pending, beyondLimits(asPlan(cluster), services)]).toEqual([true, [], []]);
  expect(cluster.priceMicros).toBeLessThanOrEqual(priceBefore);
  expect(largestShare(asPlan(cluster), 1)).toBeLessThanOrEqual(Math.max(1 / 3, shareBefore));
});
