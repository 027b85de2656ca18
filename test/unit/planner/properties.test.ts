import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { GPU_RESOURCE, LABEL } from '../../../model/kubernetes/keys.ts';
import { USAGE_KEYS } from '../../../model/catalog/limits.ts';
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../../model/snapshot.ts';
import { plan } from '../../../planner/plan.ts';
import { afterBuying, daemonSet, instanceType, node, pods, snapshot, profileCatalog, ZONES } from './builders.ts';
import { casesFor } from '../../support/tiers.ts';

const between = (min: number, max: number) => fc.integer({ min, max });
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const taint = { key: 'dedicated', effect: 'NoSchedule' };

const types = fc
  .array(fc.tuple(between(1, 16), between(1, 64), between(3, 30), fc.constantFrom(0, 0, 1, 4), between(0, 40)), {
    minLength: 1,
    maxLength: 6,
  })
  .map((rows) =>
    rows.map(([cpu, gi, slots, gpus, price], n) =>
      instanceType(`t${n}`, price / 10, {
        cpu: `${cpu}`,
        memory: `${gi}Gi`,
        pods: `${slots}`,
        [GPU_RESOURCE]: `${gpus}`,
      }),
    ),
  );

const workloads = fc
  .array(
    fc.tuple(
      between(1, 25),
      between(0, 5000),
      between(0, 9000),
      fc.constantFrom(0, 0, 0, 1),
      maybe(fc.constantFrom(...ZONES)),
      fc.boolean(),
    ),
    { minLength: 1, maxLength: 7 },
  )
  .map((rows) =>
    rows.flatMap(([count, cpu, mi, gpus, zone, tolerant], n) =>
      pods(
        count,
        `w${n}`,
        { cpu: `${cpu}m`, memory: `${mi}Mi`, [GPU_RESOURCE]: `${gpus}` },
        {
          nodeSelector: zone ? { [LABEL.zone]: zone } : {},
          tolerations: tolerant ? [taint] : [],
        },
      ),
    ),
  );

const limits = fc.record({
  nodes: maybe(between(0, 20)),
  milliCpu: maybe(between(0, 150_000)),
  gpus: maybe(between(0, 12)),
  priceMicros: maybe(between(0, 40e6)),
});

const snapshots = fc
  .record({
    types,
    pending: workloads,
    cluster: maybe(limits),
    own: maybe(limits),
    daemonCpu: between(0, 600),
    existing: between(0, 2),
    soldOut: maybe(fc.constantFrom(...ZONES)),
  })
  .map(({ types, pending, cluster = {}, own = {}, daemonCpu, existing, soldOut }) =>
    snapshot({
      pending,
      catalogs: [
        profileCatalog(types.slice(0, 4)),
        profileCatalog(types.slice(2), { name: 'tainted', taints: [taint] }),
      ],
      nodes: types.slice(0, existing).map((type, n) => node(`old-${n}`, type, { state: 'upcoming' })),
      daemonSets: [daemonSet('logs', { cpu: `${daemonCpu}m` }, { tolerations: [taint] })],
      backoffs: soldOut ? [{ scope: { zone: soldOut }, cause: 'capacity', message: 'sold out', untilMs: 1 }] : [],
      limits: { cluster, profiles: { default: own } },
    }),
  );

const always = (holds: (given: Snapshot) => void) => () =>
  fc.assert(fc.property(snapshots, holds), { seed: 1, numRuns: casesFor(50) });

test(
  'every pod is in the plan once',
  always((given) => {
    const { nodes, placements, unschedulable } = plan(given);
    const listed = [...[...nodes, ...placements].flatMap(({ pods }) => pods), ...unschedulable.map(({ pod }) => pod)];
    expect(listed.sort()).toEqual(given.pending.map(podId).sort());
  }),
);

test(
  'no node is overfilled',
  always((given) => {
    const made = plan(given);
    const requestsOf = new Map(given.pending.map((pod) => [podId(pod), pod.shape.requests]));
    const loads = [...made.placements, ...made.nodes.map(({ pods }, n) => ({ node: `bought-${n}`, pods }))];
    const { nodes } = afterBuying(given, made);
    for (const { node, pods } of loads) {
      const { allocatable } = nodes.find(({ name }) => name === node)!;
      const requests = [given.daemonSets[0]!.shape.requests, ...pods.map((pod) => requestsOf.get(pod)!)];
      expect(requests.length).toBeLessThanOrEqual(allocatable.pods!);
      for (const resource of ['cpu', 'memory', GPU_RESOURCE]) {
        expect(requests.reduce((sum, each) => sum + (each[resource] ?? 0), 0)).toBeLessThanOrEqual(
          allocatable[resource]!,
        );
      }
    }
  }),
);

test(
  'no limit is crossed, and a pod that a limit holds back is told which',
  always((given) => {
    const made = plan(given);
    const { used, limits } = afterBuying(given, made);
    for (const key of USAGE_KEYS) {
      expect(used.cluster[key]).toBeLessThanOrEqual(limits.cluster[key] ?? Infinity);
      expect(used.profiles.default?.[key] ?? 0).toBeLessThanOrEqual(limits.profiles.default![key] ?? Infinity);
    }
    for (const { cause, reason } of made.unschedulable) expect(reason.includes('limits.')).toBe(cause === 'limit');
  }),
);

test(
  "once a plan's nodes are on their way, nothing more is bought and no reason changes",
  always((given) => {
    const made = plan(given);
    const next = plan(afterBuying(given, made));
    expect(next.nodes).toEqual([]);
    expect(next.unschedulable).toEqual(made.unschedulable);
  }),
);

test(
  'a copy of the snapshot gives the same plan, and the snapshot is left as it was',
  always((given) => {
    const before = JSON.stringify(given);
    expect(plan(given)).toEqual(plan(JSON.parse(before)));
    expect(JSON.stringify(given)).toBe(before);
  }),
);
