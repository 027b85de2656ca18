import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { SUPPORTING_KINDS } from '../../../../model/kubernetes/supporting-objects.ts';
import { applyPlan } from '../../../../planner/apply-plan.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  claim,
  csiDriver,
  csiNode,
  DRIVER,
  mounting,
  nodeTerms,
  storageCapacity,
  storageClass,
  volume,
  when,
} from '../../../support/scheduler/manifests.ts';
import {
  afterBuying,
  boundTo,
  daemonSet,
  L,
  M,
  pod,
  reasons,
  snapshot,
  profileCatalog,
  typesBought,
  zonesBought,
} from '../builders.ts';
import { nodeIn } from '../default-spread/rig.ts';

const objectsOf = (all) =>
  Object.fromEntries(
    [...Map.groupBy(all.flat(), ({ kind }) => kind)].map(([kind, own]) => [
      kind,
      own.map(SUPPORTING_KINDS[kind].slim).filter(Boolean),
    ]),
  );

const claimOf = (name, storage) => claim(name, { storageClassName: 'local', resources: { requests: { storage } } });
const onNode = (name) => ({ nodeAffinity: { required: nodeTerms([when(LABEL.hostname, 'In', name)]) } });
const podsPlaced = ({ placements }) => Object.fromEntries(placements.map(({ node, pods }) => [node, pods.length]));

/** A pod for each of `sizes`, with a claim of its own. */
function clusterOf(sizes, objects, given = {}) {
  const pending = sizes.map((_, n) => pod(`db-${n}`, { cpu: '100m' }, mounting(`data-${n}`)));
  return snapshot({
    pending,
    objects: objectsOf([sizes.map((size, n) => claimOf(`data-${n}`, size)), ...objects]),
    ...given,
  });
}

describe('a driver that publishes its capacity', () => {
  const LVM = [storageClass('local'), csiDriver(DRIVER)];
  const room = (name, capacity, more = {}) =>
    storageCapacity(name, 'local', { [LABEL.hostname]: name }, { capacity, ...more });
  const foreign = (name) => nodeIn('a', name, { labels: { [LABEL.hostname]: name, [LABEL.instanceType]: 'M' } });
  const only = (...types) => [profileCatalog(types)];

  test('gives a node no more claims than it has room for, and buys for the rest', () => {
    const made = plan(clusterOf(['60Gi', '60Gi', '60Gi'], [LVM, room('n', '130Gi')], { nodes: [foreign('n')] }));
    expect([podsPlaced(made), made.nodes.length]).toEqual([{ n: 2 }, 1]);
  });

  test('is heeded only if its CSIDriver says so', () => {
    const objects = [storageClass('local'), csiDriver(DRIVER, false), room('n', '1Gi')];
    expect(podsPlaced(plan(clusterOf(['60Gi'], objects, { nodes: [foreign('n')] })))).toEqual({ n: 1 });
  });

  test("gives a new node what the profile's nodes of its type have when empty", () => {
    const used = volume('old', {
      storageClassName: 'local',
      capacity: { storage: '90Gi' },
      claimRef: { name: 'old' },
      ...onNode('n'),
    });
    const given = { nodes: [nodeIn('a', 'n')], catalogs: only(M) };
    expect(typesBought(plan(clusterOf(['60Gi', '60Gi'], [LVM, room('n', '10Gi'), used], given)))).toEqual(['M', 'M']);
    expect(reasons(plan(clusterOf(['200Gi'], [LVM, room('n', '10Gi'), used], given)))).toEqual([
      'no-fit: needs 200Gi of storage of StorageClass local; the largest allowed type has 100Gi',
    ]);
  });

  test('buys no second node while the driver of the first has yet to publish', () => {
    const first = clusterOf(['60Gi'], [LVM], { catalogs: only(M, L) });
    expect(plan(afterBuying(first, plan(first))).nodes).toEqual([]);

    const driver = (ready) =>
      boundTo('n', [{ ...pod('lvm', {}), daemonSet: 'kube-system/lvm', nodeBound: true, ready }]);
    const bought = (bound, ...more) => {
      const given = { nodes: [nodeIn('a', 'n')], daemonSets: [daemonSet('lvm', {})], bound, catalogs: only(M, L) };
      return typesBought(plan(clusterOf(['60Gi'], [LVM, more], given)));
    };
    expect([bought([]), bought(driver(false)), bought(driver(true), csiNode('n', { [DRIVER]: undefined }))]).toEqual([
      [],
      [],
      [],
    ]);
    // Everything runs and there is no storage, so another type is tried.
    expect(bought(driver(true))).toEqual(['L']);
  });

  test('buys in no zone whose shared storage is too small, and nowhere if all nodes share it', () => {
    const inZone = (zone, capacity) => storageCapacity(zone, 'local', { [LABEL.zone]: zone }, { capacity });
    expect(zonesBought(plan(clusterOf(['60Gi'], [LVM, inZone('a', '1Gi'), inZone('b', '1Gi')])))).toBe('c');
    expect(reasons(plan(clusterOf(['60Gi'], [LVM, storageCapacity('all', 'local', {}, { capacity: '1Gi' })])))).toEqual(
      [
        'no-fit: its PersistentVolumeClaim default/data-0 needs 60Gi, and the driver of its StorageClass local has no room for that',
      ],
    );
  });

  test('counts a claim once that two pods share', () => {
    const pending = [0, 1].map((n) => pod(`reader-${n}`, { cpu: '100m' }, mounting('data-0')));
    const placed = (capacity) =>
      podsPlaced(plan(clusterOf(['60Gi'], [LVM, room('n', capacity)], { pending, nodes: [nodeIn('a', 'n')] })));
    expect([placed('60Gi'), placed('59Gi')]).toEqual([{ n: 2 }, {}]);
  });
});

describe('a volume that was made by hand', () => {
  const BY_HAND = storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' });
  const free = (name, where) => volume(name, { storageClassName: 'local', ...where });
  const three = ['1Gi', '1Gi', '1Gi'];

  test('gets a node for one claim, and the others are told why they get none', () => {
    const made = plan(clusterOf(three, [BY_HAND, free('only', { zones: ['b'] })]));
    expect(zonesBought(made)).toBe('b');
    expect(made.unschedulable.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('no free volume'),
      expect.stringContaining('no free volume'),
    ]);
  });

  test('sends each pod to a volume of its own', () => {
    expect(
      zonesBought(plan(clusterOf(three, [BY_HAND, ['a', 'b', 'c'].map((zone) => free(zone, { zones: [zone] }))]))),
    ).toBe('abc');
    const [names, volumes] = [['n', 'o'], ['n', 'n', 'o'].map((name, n) => free(`v${n}`, onNode(name)))];
    const made = plan(clusterOf(three, [BY_HAND, volumes], { nodes: names.map((name) => nodeIn('a', name)) }));
    expect(podsPlaced(made)).toEqual({ n: 2, o: 1 });
  });

  test('is not kept from a pod by one that fits no node', () => {
    const given = clusterOf(['1Gi', '1Gi'], [BY_HAND, free('only', { zones: ['b'] })]);
    const huge = pod('db-0', { cpu: '900' }, mounting('data-0'));
    expect(plan({ ...given, pending: [huge, given.pending[1]] }).nodes.flatMap(({ pods }) => pods)).toEqual([
      'default/db-1',
    ]);
  });

  test("is not counted for two of one pod's claims", () => {
    const given = (...volumes) =>
      clusterOf(['1Gi', '1Gi'], [BY_HAND, volumes], { pending: [pod('db', {}, mounting('data-0', 'data-1'))] });
    const [a, b, b2] = ['a', 'b', 'b'].map((zone, n) => free(`v${n}`, { zones: [zone] }));
    expect([given(a), given(a, b, b2)].map((each) => zonesBought(plan(each)))).toEqual(['', 'b']);
  });

  test('is not counted again in a later stage of the round', () => {
    const given = clusterOf(['1Gi', '1Gi'], [BY_HAND, free('only', { zones: ['b'] })]);
    const first = { ...given, pending: given.pending.slice(0, 1) };
    const later = plan({ ...applyPlan(first, plan(first)), pending: given.pending.slice(1) });
    expect(later.unschedulable).toHaveLength(1);
  });
});
