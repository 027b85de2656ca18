/** Thousands of pods, no two of one size, that share a rule about single nodes. Work is counted, never timed. */
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { demandOf } from '../../../planner/scheduling/pod-classes.ts';
import { EligibleNodes } from '../../../planner/scheduling/eligible-nodes.ts';
import { addNewNode, buildSimulator } from '../../../planner/scheduling/build-simulator.ts';
import { TopologyCounts } from '../../../planner/rules/topology/counts.ts';
import { domainGroupsOf } from '../../../planner/provisioning/domain-groups.ts';
import { offeringsOf } from '../../../planner/provisioning/offerings.ts';
import { problemOf } from '../../../planner/provisioning/packing-problem.ts';
import { pack } from '../../../planner/packing/pack.ts';
import { packingPriceOf } from '../../../planner/packing/problem.ts';
import { Work } from '../../../planner/packing/work.ts';
import { plan } from '../../../planner/plan.ts';
import { AvailableOfferings } from '../../../planner/provisioning/available-offerings.ts';
import { container, L, node, podTerm, relations, replicas, snapshot, spread } from './builders.ts';
import { casesFor } from '../../support/tiers.ts';

const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const RULES = {
  'hostname anti-affinity': () => relations({ apart: [podTerm('job', LABEL.hostname)] }),
  'host port': (cpu) => ({ containers: [container({ cpu }, { ports: [{ containerPort: 80, hostPort: 80 }] })] }),
  'hostname spread': () => spread('job', { topologyKey: LABEL.hostname }),
};

const sized = (n, specOf, app = 'job') => {
  const cpu = `${10 + n}m`;
  return { ...replicas(1, app, specOf(cpu), { cpu })[0], name: `${app}-${n}` };
};
const jobs = (count, specOf) => many(count, (n) => sized(n, specOf));

function problemFor(pending) {
  const given = snapshot({ pending });
  const demand = demandOf(given);
  const available = new AvailableOfferings(offeringsOf(given, demand), given);
  const { items, tiers } = problemOf(
    domainGroupsOf(buildSimulator([], demand), available, demand.classes, true),
    available.offerings,
    buildSimulator([], demand),
  );
  const bins = tiers[0].map(({ option, admits }) => ({
    price: option.offering.priceMicros,
    capacity: option.capacityForPods,
    admits,
  }));
  return { items, bins };
}

/** How often the plan asks what a node holds. */
function planCounting(given) {
  const { count } = TopologyCounts.prototype;
  let looks = 0;
  TopologyCounts.prototype.count = function (...args) {
    looks++;
    return count.apply(this, args);
  };
  try {
    return { made: plan(snapshot(given)), looks };
  } finally {
    TopologyCounts.prototype.count = count;
  }
}

test.each(Object.entries(RULES))(
  'the search is told of a shared %s once for each pod, not for each pair',
  (_, specOf) => {
    expect(JSON.stringify(problemFor(jobs(300, specOf)).items).length / 300).toBeLessThan(150);
  },
);

test('four times the pods take four times the steps to pack, each on the cheapest node that holds it', () => {
  const steps = [500, 2000].map((count) => {
    const problem = problemFor(jobs(count, RULES['hostname anti-affinity']));
    const work = new Work();
    const larger = Math.max(0, count - 1991);
    expect(packingPriceOf(problem, pack(problem, 0, work))).toBe((count - larger) * 1e6 + larger * 1.9e6);
    return work.spent;
  });
  expect(steps[1] / steps[0]).toBeLessThan(5);
});

test('pods of a thousand sizes still fill the capacity beside the replicas of one large service', () => {
  const apart = { size: [5000, 1], count: 300, group: 0, maxPerBin: 1 };
  const small = many(1200, (n) => ({ size: [300 + n / 4, 1], count: 1, group: 0 }));
  const problem = {
    items: [apart, ...small],
    bins: [{ price: 1000, capacity: [8000, 110], admits: Uint8Array.of(1) }],
  };
  expect(packingPriceOf(problem, pack(problem))).toBe(300 * 1000);
});

test.each(Object.entries(RULES))(
  'pods with a shared %s do not each try the nodes that the others have taken',
  (_, specOf) => {
    const { made, looks } = planCounting({ pending: jobs(400, specOf), nodes: many(400, (n) => node(`n${n}`, L)) });
    expect([made.placements.length, made.nodes.length]).toEqual([400, 0]);
    expect(looks / 400).toBeLessThan(20);
  },
);

test('nor do those that are held at a limit', () => {
  const limits = { cluster: { nodes: 100 }, profiles: {} };
  const { made, looks } = planCounting({ pending: jobs(200, RULES['hostname anti-affinity']), limits });
  expect([made.nodes.length, made.unschedulable.length]).toEqual([100, 100]);
  expect(looks / 200).toBeLessThan(40);
});

test('the simNodes that are passed over are exactly those that the rules refuse', async () => {
  const hostSpread = (more) => () => spread('job', { topologyKey: LABEL.hostname, ...more });
  const kinds = [
    ...Object.values(RULES).map((specOf) => [specOf, 'job']),
    [hostSpread({ maxSkew: 2 }), 'job'],
    [hostSpread({ minDomains: 5 }), 'job'],
    [hostSpread({}), 'other'],
  ];
  const twoKinds = fc.tuple(fc.constantFrom(...kinds), fc.constantFrom(...kinds));
  const steps = fc.array(fc.tuple(fc.nat(39), fc.nat(9)), { minLength: 40, maxLength: 80 });
  const agrees = (chosen, steps) => {
    const given = snapshot({
      pending: many(40, (n) => sized(n, ...chosen[n % 2])),
      nodes: many(3, (n) => node(`n${n}`, L)),
    });
    const demand = demandOf(given);
    const cluster = buildSimulator(given.nodes, demand);
    const [{ options }] = offeringsOf(given, demand);
    const eligible = new EligibleNodes(cluster, cluster.simNodes, demand.classes);
    const names = (simNodes) => simNodes.map((simNode) => simNode?.node.name);
    expect(demand.classes.every((podClass) => eligible.covers(podClass))).toBe(true);
    for (const [index, choice] of steps) {
      const podClass = demand.classes[index];
      const allowed = cluster.simNodes.filter((simNode) => !cluster.failedCheck(podClass, simNode));
      expect(names([eligible.find(podClass, () => true)])).toEqual(names([allowed[0]]));
      expect(names(eligible.filter(podClass, () => true))).toEqual(names(allowed));
      if (choice === 0) addNewNode(cluster, options[0]);
      else if (allowed.length > 0) cluster.place(podClass, allowed[choice % allowed.length]);
    }
  };
  await fc.assert(fc.property(twoKinds, steps, agrees), { seed: 1, numRuns: casesFor(30) });
});
