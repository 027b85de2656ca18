import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { pod } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import {
  claim,
  csiDriver,
  DRIVER,
  mounting,
  node,
  storageCapacity,
  storageClass,
} from '../../support/scheduler/manifests.ts';
import { compare, startReferee } from '../../support/scheduler/verdicts.ts';

let referee;
beforeAll(async () => (referee = await startReferee()));
afterAll(() => referee?.stop());

/** By node: the objects that the driver publishes for it. */
const PUBLISHED = {
  small: [{ capacity: '10Gi' }],
  large: [{ capacity: '100Gi' }],
  exact: [{ capacity: '50Gi' }],
  fragmented: [{ capacity: '100Gi', maximumVolumeSize: '10Gi' }],
  thin: [{ capacity: '10Gi', maximumVolumeSize: '100Gi' }],
  'two-pools': [{ capacity: '30Gi' }, { capacity: '30Gi' }],
  unsized: [{}],
  silent: [],
};
const NAMES = Object.keys(PUBLISHED);

test("the planner and kube-scheduler agree on which nodes have room for a claim's volume", async () => {
  const probe = (name, storageClassName, storage) => [
    claim(name, { storageClassName, resources: { requests: { storage } } }),
    pod(name, { spec: mounting(name) }),
  ];
  const answer = await referee.ask([
    ...NAMES.map((name, n) => node(name, { cpu: '8', memory: '8Gi', pods: '10' }, { [LABEL.zone]: 'abc'[n % 3] })),
    ...[csiDriver(DRIVER), csiDriver('untracked.example.com', false)],
    ...[
      storageClass('local'),
      storageClass('zonal'),
      storageClass('untracked', { provisioner: 'untracked.example.com' }),
    ],
    ...NAMES.flatMap((name) =>
      PUBLISHED[name].map((sizes, n) => storageCapacity(`${name}-${n}`, 'local', { [LABEL.hostname]: name }, sizes)),
    ),
    storageCapacity('unreachable', 'local', undefined, { capacity: '1Ti' }),
    storageCapacity('zone-a', 'zonal', { [LABEL.zone]: 'a' }, { capacity: '100Gi' }),
    storageCapacity('zone-b', 'zonal', { [LABEL.zone]: 'b' }, { capacity: '10Gi' }),
    ...[
      probe('little', 'local', '5Gi'),
      probe('much', 'local', '50Gi'),
      probe('zonal', 'zonal', '50Gi'),
      probe('any', 'untracked', '50Gi'),
    ].flat(),
  ]);

  const nodesFor = (name) => answer.scheduler.get(name).nodes.toSorted();
  expect(nodesFor('much')).toEqual(['exact', 'large', 'thin']);
  expect(nodesFor('zonal')).toEqual(['fragmented', 'small', 'unsized']);
  expect([nodesFor('little').length, nodesFor('any').length]).toEqual([6, 8]);
  expect(compare(answer).filter(({ agreed }) => !agreed)).toEqual([]);
});
