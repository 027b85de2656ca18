import { expect, test } from '@jest/globals';
import type { V1Pod } from '@kubernetes/client-node';
import * as fc from 'fast-check';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { podId, podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  afterBuying,
  container,
  L,
  M,
  node,
  podTerm,
  relations,
  S,
  snapshot,
  profileCatalog,
  ZONES,
} from '../builders.ts';
import { canBeBound } from '../referee.ts';
import { casesFor } from '../../../support/tiers.ts';

const between = (min: number, max: number) => fc.integer({ min, max });
const sometimes = <T>(value: fc.Arbitrary<T>) => fc.oneof(fc.constant(undefined), fc.constant(undefined), value);
const app = fc.constantFrom('x', 'y', 'z');
const key = fc.constantFrom(LABEL.zone, LABEL.zone, LABEL.hostname, LABEL.hostname, 'rack');
const zone = fc.constantFrom(...ZONES);

const term = fc
  .tuple(app, key, sometimes(fc.constant({})))
  .map(([app, key, namespaceSelector]) => [podTerm(app, key, { namespaceSelector })]);

const spreads = fc.uniqueArray(
  fc.record({
    topologyKey: key,
    maxSkew: between(1, 2),
    minDomains: sometimes(between(2, 4)),
    nodeAffinityPolicy: sometimes(fc.constant('Ignore')),
    nodeTaintsPolicy: sometimes(fc.constant('Honor')),
    counted: sometimes(app),
  }),
  { maxLength: 2, selector: ({ topologyKey }) => topologyKey },
);

const workload = fc.record({
  app,
  namespace: fc.constantFrom('default', 'default', 'other'),
  count: between(1, 4),
  cpu: fc.constantFrom('100m', '700m', '1500m', '3'),
  zone: sometimes(zone),
  port: sometimes(between(80, 81)),
  near: sometimes(term),
  apart: sometimes(term),
  spreads,
  running: fc.array(fc.record({ node: between(0, 3), terminating: sometimes(fc.constant(new Date(0))) }), {
    maxLength: 2,
  }),
});

const clusters = fc
  .record({
    workloads: fc.array(workload, { minLength: 1, maxLength: 4 }),
    nodes: fc.array(fc.tuple(zone, fc.constantFrom(S, M, L), fc.constantFrom('open', 'open', 'upcoming', 'closed')), {
      maxLength: 4,
    }),
    soldOut: sometimes(zone),
    most: sometimes(between(0, 5)),
  })
  .map(({ workloads, nodes, soldOut, most }) => {
    const objects = workloads.flatMap(({ app, namespace, count, cpu, zone, port, spreads, running, ...terms }, w) =>
      [...running, ...Array<undefined>(count)].map((at, n): V1Pod => ({
        metadata: {
          namespace,
          generateName: `w${w}`,
          name: `w${w}-${n}`,
          labels: { app },
          deletionTimestamp: at?.terminating,
        },
        spec: {
          nodeName: at && `old-${at.node}`,
          containers: [container({ cpu }, { ports: port ? [{ containerPort: port, hostPort: port }] : [] })],
          nodeSelector: zone ? { [LABEL.zone]: zone } : {},
          topologySpreadConstraints: spreads.map(({ counted = app, ...spread }) => ({
            ...spread,
            whenUnsatisfiable: 'DoNotSchedule',
            labelSelector: { matchLabels: { app: counted } },
          })),
          ...relations(terms),
        },
      })),
    );
    const records = objects.map((object) => podRecord(object)!);
    const given = snapshot({
      pending: records.filter(({ nodeName }) => !nodeName),
      bound: records.filter(({ nodeName }) => nodeName),
      nodes: nodes.map(([zone, type, state], n) =>
        node(`old-${n}`, type, { state, labels: { [LABEL.zone]: zone, ...(n % 2 === 0 && { rack: `r${n}` }) } }),
      ),
      catalogs: [
        profileCatalog(),
        profileCatalog([M], { name: 'r0', labels: { rack: 'r0' } }),
        profileCatalog([L], { name: 'r1', labels: { rack: 'r1' } }),
      ],
      backoffs: soldOut ? [{ scope: { zone: soldOut }, cause: 'capacity', message: 'sold out', untilMs: 1 }] : [],
      limits: { cluster: { nodes: most }, profiles: {} },
    });
    return { given, objects: new Map(records.map((record, n) => [podId(record), objects[n]!])) };
  });

const always = (holds: (given: Snapshot, objects: Map<string, V1Pod>) => void) => () =>
  fc.assert(
    fc.property(clusters, ({ given, objects }) => holds(given, objects)),
    { seed: 1, numRuns: casesFor(150) },
  );

test(
  'every pod is in the plan once, on a node that fits it, and within the limit',
  always((given) => {
    const made = plan(given);
    const loads = [...made.placements, ...made.nodes.map(({ pods }, n) => ({ node: `bought-${n}`, pods }))];
    const listed = [...loads.flatMap(({ pods }) => pods), ...made.unschedulable.map(({ pod }) => pod)];
    expect(listed.sort()).toEqual(given.pending.map(podId).sort());
    expect(made.nodes.length).toBeLessThanOrEqual(given.limits.cluster.nodes ?? Infinity);
    const { nodes } = afterBuying(given, made);
    for (const { node, pods } of loads) {
      const aboard = [...given.bound, ...given.pending].filter(
        (pod) => pod.nodeName === node || pods.includes(podId(pod)),
      );
      const cpu = aboard.reduce((sum, { shape }) => sum + shape.requests.cpu!, 0);
      expect(cpu).toBeLessThanOrEqual(nodes.find(({ name }) => name === node)!.allocatable.cpu!);
    }
  }),
);

test(
  'the pods can be bound in some order without breaking a rule between them',
  always((given, objects) => {
    const made = plan(given);
    const spots = new Map(
      afterBuying(given, made).nodes.map(({ name, labels, state }) => [
        name,
        { labels: { ...labels, [LABEL.hostname]: name }, tainted: state === 'closed' },
      ]),
    );
    const seats = (node: string, pods: string[]) =>
      spots.has(node) ? pods.map((id) => ({ pod: objects.get(id)!, spot: spots.get(node)! })) : [];
    const planned = [
      ...made.placements.flatMap(({ node, pods }) => seats(node, pods)),
      ...made.nodes.flatMap(({ pods }, n) => seats(`bought-${n}`, pods)),
    ];
    const bound = given.bound.flatMap((pod) => seats(pod.nodeName!, [podId(pod)]));
    expect(canBeBound(planned, bound, [...spots.values()])).toBe(true);
  }),
);

test(
  "once a plan's nodes are on their way, nothing more is bought",
  always((given) => {
    const made = plan(given);
    const next = plan(afterBuying(given, made));
    expect(next.nodes).toEqual([]);
    expect(next.unschedulable.length).toBeLessThanOrEqual(made.unschedulable.length);
  }),
);

test(
  'a copy of the snapshot gives the same plan',
  always((given) => expect(plan(JSON.parse(JSON.stringify(given)))).toEqual(plan(given))),
);
