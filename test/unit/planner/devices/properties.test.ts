import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { claiming, claimTemplate, devicesOf } from '../../../../lab/claims.ts';
import { plan } from '../../../../planner/plan.ts';
import { node, pods, snapshot } from '../builders.ts';
import { DRIVER, objectsOf, slice, T4 } from './rig.ts';

const kind = fc.integer({ min: 0, max: 2 });
const option = fc.record({ kinds: fc.uniqueArray(kind, { minLength: 1 }), count: fc.constantFrom(1, 1, 2, 3, 'All') });
const workload = fc.record({
  requests: fc.array(fc.array(option, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 2 }),
  tied: fc.boolean(),
  replicas: fc.integer({ min: 1, max: 4 }),
});
const machine = fc.array(fc.record({ kind, side: fc.integer({ min: 0, max: 1 }) }), { minLength: 1, maxLength: 8 });

/** As kube-scheduler does it: the first solution of an exhaustive search. Returns the devices that it takes. */
function allocate([options, ...rest], tied, devices, taken, own = []) {
  if (!options) return own;
  for (const { kinds, count } of options) {
    const matching = devices.filter((device) => kinds.includes(device.kind));
    const pick = (left, held) => {
      if (left === 0) return allocate(rest, tied, devices, taken, held);
      for (const device of matching) {
        if (taken.has(device) || held.includes(device) || (tied && held.some(({ side }) => side !== device.side)))
          continue;
        const found = pick(left - 1, [...held, device]);
        if (found) return found;
      }
    };
    const found = pick(count === 'All' ? matching.length || 1 : count, own);
    if (found) return found;
  }
}

function templateOf({ requests, tied }, n) {
  const written = ({ kinds, count }) => devicesOf('gpu', count, `device.attributes["${DRIVER}"].kind in [${kinds}]`);
  const constraints = tied ? [{ matchAttribute: `${DRIVER}/side` }] : undefined;
  return claimTemplate(
    `w${n}`,
    requests.map((options) => options.map(written)),
    constraints,
  );
}

test('the pods that a plan puts on a node can be allocated there in any order', () => {
  let seated = 0;
  const property = fc.property(
    fc.array(workload, { minLength: 1, maxLength: 3 }),
    fc.array(machine, { minLength: 1, maxLength: 3 }),
    fc.array(fc.nat(), { minLength: 12, maxLength: 12 }),
    (workloads, written, turns) => {
      const machines = written.map((devices) => devices.map((device) => ({ ...device })));
      const templates = workloads.map(templateOf);
      const published = ({ kind, side }) => ({ attributes: { kind: { int: kind }, side: { int: side } } });
      const { placements } = plan(
        snapshot({
          pending: workloads.flatMap(({ replicas }, n) => pods(replicas, `w${n}`, {}, claiming(templates[n]))),
          nodes: machines.map((_, n) => node(`${n}`, T4)),
          objects: objectsOf(...templates, ...machines.map((devices, n) => slice(`${n}`, devices.map(published)))),
          catalogs: [],
        }),
      );
      for (const { node, pods } of placements) {
        const taken = new Set();
        for (const { id } of pods.map((id, n) => ({ id, turn: turns[n] })).sort((a, b) => a.turn - b.turn)) {
          const { requests, tied } = workloads[/w(\d)/.exec(id)[1]];
          const own = allocate(requests, tied, machines[node], taken);
          expect(own).toBeDefined();
          for (const device of own) taken.add(device);
          seated++;
        }
      }
    },
  );
  fc.assert(property, { numRuns: 300 });
  expect(seated).toBeGreaterThan(100);
});
