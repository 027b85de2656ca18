import { describe, expect, test } from '@jest/globals';
import type { V1PersistentVolume, V1PersistentVolumeClaim, V1PodSpec, V1StorageClass } from '@kubernetes/client-node';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { claimRecord, EBS_DRIVER, storageClassRecord, volumeRecord } from '../../../../model/kubernetes/storage.ts';
import { demandOf } from '../../../../planner/scheduling/pod-classes.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  afterBuying,
  boundTo,
  FULL_ZONES,
  instanceType,
  L,
  node,
  reasons,
  replicas,
  S,
  snapshot,
  spread,
  profileCatalog,
  when,
  zonesBought,
  ZONES,
} from '../builders.ts';

const EBS_ZONE = 'topology.ebs.csi.aws.com/zone';

const volume = (name: string, zones: string[], more: V1PersistentVolume = {}) =>
  volumeRecord({
    metadata: { name, ...more.metadata },
    spec: {
      csi: { driver: EBS_DRIVER, volumeHandle: name },
      nodeAffinity:
        zones.length > 0
          ? {
              required: {
                nodeSelectorTerms: zones.map((zone) => ({ matchExpressions: [when(EBS_ZONE, 'In', zone)] })),
              },
            }
          : undefined,
      ...more.spec,
    },
  });
const claim = (name: string, spec: V1PersistentVolumeClaim['spec'] = {}, annotations = {}) =>
  claimRecord({ metadata: { name, annotations }, spec });
const storageClass = (more: Partial<V1StorageClass> = {}) =>
  storageClassRecord({
    metadata: { name: 'gp3', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: EBS_DRIVER,
    volumeBindingMode: 'WaitForFirstConsumer',
    ...more,
  });
const mounting = (claimName: string): Partial<V1PodSpec> => ({
  volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
});
const db = (claimName: string, spec = {}) => ({
  ...replicas(1, 'db', { ...mounting(claimName), ...spec })[0]!,
  name: `db-${claimName}`,
});
const planned = (objects: Snapshot['objects'], given: Partial<Snapshot> = {}) =>
  plan(snapshot({ pending: [db('data')], objects: { StorageClass: [storageClass()], ...objects }, ...given }));

describe('a bound claim', () => {
  const boundIn = (zones: string[], more = {}) => ({
    PersistentVolumeClaim: [claim('data', { volumeName: 'pv' })],
    PersistentVolume: [volume('pv', zones, more)],
  });
  const onlyB = [profileCatalog([S], { requirements: [when(LABEL.zone, 'In', 'b')] })];

  test("goes by any of its volume's terms, and by the driver's own zone key", () => {
    expect(zonesBought(planned(boundIn(ZONES), { catalogs: onlyB }))).toBe('b');
    expect(reasons(planned(boundIn(['a']), { catalogs: onlyB }))).toEqual([
      `no-fit: its volume needs a node with ${EBS_ZONE} In [a] (its claims: data)`,
    ]);
  });

  test('waits on the node that was bought for it until the driver has labelled that', () => {
    const nodes = [node('n', S, { plannedPods: { [db('data').shape.key]: 1 } })];
    expect(planned(boundIn(['a']), { nodes }).nodes).toEqual([]);
    expect(planned(boundIn(['a']), { nodes: [node('n', S)] }).placements).toEqual([]);
  });

  test('goes by the labels of an old volume', () => {
    const labels = { 'failure-domain.beta.kubernetes.io/zone': 'c__d', [LABEL.region]: 'r' };
    expect(zonesBought(planned(boundIn([], { metadata: { labels } })))).toBe('c');
  });

  test('narrows the placement of a spread, and not its counting', () => {
    const bound = [...'abbc'].flatMap((zone) => boundTo(zone, replicas(1, 'db')));
    const pending = [db('data', spread('db', { minDomains: 3 }))];
    expect(zonesBought(planned(boundIn(['a']), { pending, bound, nodes: FULL_ZONES }))).toBe('a');
    expect(planned(boundIn(['b']), { pending, bound, nodes: FULL_ZONES }).nodes).toEqual([]);
  });

  test('splits a StatefulSet by zone only, and each pod keeps its node in the next plan', () => {
    const names = Array.from({ length: 30 }, (_, n) => `data-${n}`);
    const objects = {
      PersistentVolumeClaim: names.map((name) => claim(name, { volumeName: name })),
      PersistentVolume: names.map((name, n) => volume(name, [ZONES[n % 3]!])),
    };
    const given = snapshot({ pending: names.map((name) => db(name, spread('db'))), objects });
    expect(demandOf(given).classes).toHaveLength(3);
    const made = plan(given);
    expect(made.nodes.find(({ pods }) => pods.includes('default/db-data-4'))).toMatchObject({ zone: 'b' });
    const next = plan(afterBuying(given, made));
    expect(next.placements.map(({ pods }) => pods)).toEqual(made.nodes.map(({ pods }) => pods));
  });
});

describe('an unbound claim', () => {
  const PersistentVolumeClaim = [claim('data')];
  const allowedTopologies = ['x', 'c'].map((zone) => ({ matchLabelExpressions: [{ key: EBS_ZONE, values: [zone] }] }));

  test('goes by any of the allowed topologies, and so does an ephemeral volume', () => {
    const StorageClass = [storageClass({ allowedTopologies })];
    expect(zonesBought(planned({ PersistentVolumeClaim, StorageClass }))).toBe('c');
    const pending = replicas(2, 'job', {
      volumes: [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: {} } } }],
    });
    expect(zonesBought(planned({ StorageClass }, { pending }))).toBe('cc');
  });

  test('stays with the node that was selected for it', () => {
    const objects = { PersistentVolumeClaim: [claim('data', {}, { 'volume.kubernetes.io/selected-node': 'two' })] };
    expect(planned(objects, { nodes: [node('one', S), node('two', S)] }).placements).toMatchObject([{ node: 'two' }]);
    expect(planned(objects).nodes).toEqual([]);
  });

  test('of a class without a provisioner goes where a free volume is', () => {
    const StorageClass = [storageClass({ provisioner: 'kubernetes.io/no-provisioner' })];
    const PersistentVolume = [volume('pv', ['b'], { spec: { storageClassName: 'gp3' } })];
    expect(zonesBought(planned({ PersistentVolumeClaim, StorageClass, PersistentVolume }))).toBe('b');
    expect(planned({ PersistentVolumeClaim, StorageClass }).nodes).toEqual([]);
  });

  test.each([
    ['selects', { selector: { matchLabels: { disk: 'ssd' } } }, 'b'],
    ['has the mode of', { volumeMode: 'Block' }, 'c'],
  ])('goes only to a free volume that it %s', (_, spec, zone) => {
    const labels = { disk: 'ssd' };
    const objects = {
      PersistentVolumeClaim: [claim('data', spec)],
      StorageClass: [storageClass({ provisioner: 'kubernetes.io/no-provisioner' })],
      PersistentVolume: [
        volume('plain', ['a'], { spec: { storageClassName: 'gp3' } }),
        volume('leaving', ['a'], {
          metadata: { labels, deletionTimestamp: new Date() },
          spec: { storageClassName: 'gp3' },
        }),
        volume('ssd', ['b'], { metadata: { labels }, spec: { storageClassName: 'gp3' } }),
        volume('block', ['c'], { spec: { storageClassName: 'gp3', volumeMode: 'Block' } }),
      ],
    };
    expect(zonesBought(planned(objects))).toBe(zone);
  });

  test('that names no class gets the newest of the default ones', () => {
    const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
    const StorageClass = Object.entries({ a: 2020, b: 2026, c: 2023 }).map(([zone, year]) =>
      storageClass({
        metadata: { name: zone, annotations, creationTimestamp: new Date(year, 0) },
        allowedTopologies: [{ matchLabelExpressions: [{ key: LABEL.zone, values: [zone] }] }],
      }),
    );
    const PersistentVolumeClaim = [claim('data', { storageClassName: undefined })];
    expect(zonesBought(planned({ PersistentVolumeClaim, StorageClass }))).toBe('b');
  });

  test('keeps the pods that share it in one zone', () => {
    const pending = replicas(3, 'db', mounting('data'), { cpu: '8' });
    expect(zonesBought(planned({ PersistentVolumeClaim }, { pending }))).toBe('aaa');
  });

  test.each([
    [{}, 'does not exist'],
    [
      { PersistentVolumeClaim: [claim('data', { storageClassName: 'io2' })] },
      'is not bound, and its StorageClass io2 does not exist',
    ],
    [
      { PersistentVolumeClaim, StorageClass: [storageClass({ volumeBindingMode: 'Immediate' })] },
      'is not bound yet, and its StorageClass gp3 binds without waiting for a node',
    ],
  ])('that no node would help buys nothing (%#)', (objects, why) => {
    expect(reasons(planned(objects))).toEqual([`no-fit: its PersistentVolumeClaim default/data ${why}`]);
  });
});

test('a ReadWriteOncePod claim serves one pod', () => {
  const objects = { PersistentVolumeClaim: [claim('data', { accessModes: ['ReadWriteOncePod'] })] };
  const made = planned(objects, { pending: replicas(2, 'db', mounting('data')) });
  expect(zonesBought(made)).toBe('a');
  expect(reasons(made)).toEqual(['no-fit: another pod uses its ReadWriteOncePod claim default/data']);
});

describe('attach limits', () => {
  const names = Array.from({ length: 100 }, (_, n) => `data-${n}`);
  const PersistentVolumeClaim = names.map((name) => claim(name));
  const pending = names.map((name) => db(name));
  const CSINode = (limit: number) => [{ name: 'n', drivers: [{ name: EBS_DRIVER, limit }] }];

  test("a new node has its type's limit, or else the usual one for EBS", () => {
    const ten = instanceType('ten', 1, { cpu: '64', [`attachable-volumes-csi-${EBS_DRIVER}`]: '10' });
    expect(planned({ PersistentVolumeClaim }, { pending, catalogs: [profileCatalog([ten])] }).nodes).toHaveLength(10);
    expect(planned({ PersistentVolumeClaim }, { pending, catalogs: [profileCatalog([L])] }).nodes).toHaveLength(4);
  });

  test("a node's CSINode sets its limit, and that of new nodes of its type", () => {
    const given = {
      pending: pending.slice(2),
      bound: boundTo('n', pending.slice(0, 2)),
      nodes: [node('n', L)],
      catalogs: [profileCatalog([L])],
    };
    const made = planned({ PersistentVolumeClaim, CSINode: CSINode(10) }, given);
    expect(made.placements[0]!.pods).toHaveLength(8);
    expect(made.nodes).toHaveLength(9);
  });

  test('a type that is one size of a flexible shape learns its limit too', () => {
    const sized = { ...L, labels: { [LABEL.typeName]: L.name, [LABEL.instanceType]: 'Flex' } };
    const given = { pending, nodes: [node('n', sized)], catalogs: [profileCatalog([sized])] };
    const made = planned({ PersistentVolumeClaim, CSINode: CSINode(10) }, given);
    expect([made.nodes.length, reasons(made)]).toEqual([9, []]);
  });

  test('a shared volume takes one slot', () => {
    const given = { pending: replicas(5, 'db', mounting('data-0')), nodes: [node('n', L)] };
    expect(planned({ PersistentVolumeClaim, CSINode: CSINode(1) }, given).placements[0]!.pods).toHaveLength(5);
  });
});
