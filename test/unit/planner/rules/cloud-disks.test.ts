import { describe, expect, test } from '@jest/globals';
import { planningFieldsOf } from '../../../../cli/live/planning-fields.ts';
import { diskTypeLabels } from '../../../../model/clouds/gcp/disks.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import {
  AZURE_DISK_DRIVER,
  claimRecord,
  GCE_DISK_DRIVER,
  storageClassRecord,
  volumeRecord,
} from '../../../../model/kubernetes/storage.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { plan } from '../../../../planner/plan.ts';
import { demandOf } from '../../../../planner/scheduling/pod-classes.ts';
import { instanceType, node, reasons, replicas, snapshot, spread, profileCatalog, when } from '../builders.ts';
import { chosen, input, served } from '../disruption/inputs.ts';

const SIZE = { cpu: '4', memory: '16Gi' };
const MOUNTING = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const db = replicas(1, 'db', MOUNTING);

/** The claim `data`, which is bound if `volume` is given. All passes through the fields that a snapshot keeps. */
function storage(driver, parameters, volume?) {
  const metadata = { name: 'disks' };
  const storageClass = { metadata, provisioner: driver, parameters, volumeBindingMode: 'WaitForFirstConsumer' };
  const { attributes, needs, storageClassName = 'disks' } = volume ?? {};
  const spec = {
    storageClassName,
    csi: { driver, volumeAttributes: attributes },
    nodeAffinity: needs && { required: { nodeSelectorTerms: [{ matchExpressions: [needs] }] } },
  };
  return {
    StorageClass: [storageClassRecord(planningFieldsOf('StorageClass', storageClass))],
    PersistentVolume: volume ? [volumeRecord(planningFieldsOf('PersistentVolume', { metadata, spec }))] : [],
    PersistentVolumeClaim: [
      claimRecord({ metadata: { name: 'data' }, spec: { storageClassName, volumeName: volume && 'disks' } }),
    ],
  };
}

const planned = (types, objects, more = {}) =>
  plan(snapshot({ pending: db, catalogs: [profileCatalog(types)], objects, ...more }));
const bought = (...given: Parameters<typeof planned>) => planned(...given).nodes.map((each) => each.instanceType);
const cheapestFirst = (...names) => names.map((name, n) => instanceType(name, 1 + n, SIZE));

describe('a GKE disk', () => {
  const disk = (type, volume?) => storage(GCE_DISK_DRIVER, type && { type }, volume);
  const N4_FIRST = cheapestFirst('n4-standard-4', 'c3-standard-4', 'e2-standard-4');

  test.each([
    ['pd-balanced', 'c3-standard-4'],
    ['pd-standard', 'e2-standard-4'],
    [undefined, 'e2-standard-4'],
    ['hyperdisk-balanced', 'n4-standard-4'],
    ['dynamic', 'n4-standard-4'],
  ])('of a class of type %s gets a %s, before it is made and after', (type, machine) => {
    expect([bought(N4_FIRST, disk(type)), bought(N4_FIRST, disk(type, {}))]).toEqual([[machine], [machine]]);
  });

  test('goes by the type in its volume before that of its class, and may go anywhere with neither', () => {
    expect(bought(N4_FIRST, disk('pd-standard', { attributes: { type: 'pd-ssd' } }))).toEqual(['c3-standard-4']);
    expect(bought(N4_FIRST, disk('pd-standard', { storageClassName: '' }))).toEqual(['n4-standard-4']);
  });

  test('whose node affinity names its type gets a node with that label', () => {
    const types = N4_FIRST.map((type) => ({ ...type, labels: diskTypeLabels(type.name) }));
    const needs = when('disk-type.gke.io/pd-balanced', 'In', 'true');
    expect(bought(types, disk('dynamic', { needs }))).toEqual(['c3-standard-4']);
  });

  test('that no type attaches buys nothing, and says why', () => {
    const found = planned(cheapestFirst('e2-standard-4'), disk('hyperdisk-balanced'));
    expect(found.nodes).toEqual([]);
    expect(reasons(found)[0]).toContain('its volume needs a node that can attach a hyperdisk-balanced disk');
  });

  describe('in consolidation, on nodes without disk labels', () => {
    const [N4, E2] = cheapestFirst('n4-standard-4', 'e2-standard-4');
    const kept = (cpu) => served('web', cpu, { metadata: { annotations: { 'neap.sh/do-not-evict': 'true' } } });
    function consolidated(type, ...others) {
      const first = { type: E2, pods: [served('db', '1', { spec: MOUNTING })] };
      const made = input({ disruption: { consolidateAfter: '0s' } }, [first, ...others]);
      made.snapshot.catalogs[0].instanceTypes = [N4, E2];
      made.snapshot.objects = { ...made.snapshot.objects, ...disk(type, {}) };
      return planDisruptions(made);
    }

    test('is moved neither to a cheaper type nor to a free node that cannot attach it', () => {
      expect(chosen(consolidated('dynamic'))).toEqual(['consolidation n0']);
      expect(chosen(consolidated('pd-balanced'))).toEqual([]);
      expect(chosen(consolidated('pd-balanced', { type: N4, pods: [kept('1')] }))).toEqual([]);
    });

    test('is not evicted while the scheduler could choose such a node', () => {
      const beside = (cpu) =>
        consolidated('pd-balanced', { type: E2, pods: [kept('1')] }, { type: N4, pods: [kept(cpu)] });
      expect(beside('2').stays.get('n0').blockers[0].detail).toMatch(
        /type n4-standard-4, which cannot attach its disk/,
      );
      expect(chosen(beside('3500m'))).toEqual(['consolidation n0']);
    });
  });
});

describe('an Azure disk', () => {
  const TYPES = cheapestFirst('Standard_D4_v5', 'Standard_D4s_v5');

  test.each([
    [{ skuName: 'Premium_ZRS' }, 'Standard_D4s_v5'],
    [{ storageaccounttype: 'PremiumV2_LRS' }, 'Standard_D4s_v5'],
    [{ skuname: 'StandardSSD_LRS' }, 'Standard_D4_v5'],
    [undefined, 'Standard_D4_v5'],
  ])('with %j gets a %s', (parameters, size) => {
    expect(bought(TYPES, storage(AZURE_DISK_DRIVER, parameters))).toEqual([size]);
    expect(bought(TYPES, storage(AZURE_DISK_DRIVER, {}, { attributes: parameters }))).toEqual([size]);
  });

  test('that is an Ultra Disk gets a node that was made for those', () => {
    const types = cheapestFirst('Standard_D4s_v5', 'Standard_E4s_v5').map((type, n) => ({
      ...type,
      labels: { 'karpenter.azure.com/sku-storage-ultra-ssd': String(n === 1) },
    }));
    expect(bought(types, storage(AZURE_DISK_DRIVER, { skuName: 'UltraSSD_LRS' }))).toEqual(['Standard_E4s_v5']);
  });
});

describe('a node in no zone', () => {
  const ZONES = ['0', 'eastus-1', 'eastus-2'];
  const offerings = ZONES.map((zone) => ({ zone, capacityType: 'on-demand', priceMicros: 96_000 }));
  const D4 = instanceType('Standard_D4s_v5', 0, SIZE, { offerings });
  const zones = (given, types = [D4]) =>
    plan(snapshot({ catalogs: [profileCatalog(types)], ...given }))
      .nodes.map(({ zone }) => zone)
      .sort();
  const whole = (count, spec = {}) => replicas(count, 'web', spec, { cpu: '3' });
  const zoneless = storage(AZURE_DISK_DRIVER, {}, { needs: when('topology.disk.csi.azure.com/zone', 'In', '') });

  test('is bought for a disk in no zone, and for no other pod of that plan', () => {
    expect(zones({ pending: db, objects: zoneless })).toEqual(['0']);
    const large = replicas(1, 'db', MOUNTING, { cpu: '3' });
    const found = zones({ pending: [...large, ...whole(4)], objects: zoneless });
    expect(found).toEqual(['0', 'eastus-1', 'eastus-1', 'eastus-2', 'eastus-2']);
  });

  test('is bought for a pod that selects it, and of a size that has no zones', () => {
    expect(zones({ pending: whole(1, { nodeSelector: { [LABEL.zone]: '0' } }) })).toEqual(['0']);
    expect(zones({ pending: whole(1) }, [{ ...D4, offerings: offerings.slice(0, 1) }])).toEqual(['0']);
  });

  test('is bought once every zone has refused the size', () => {
    const refused = (...where) =>
      where.map((zone) => ({
        scope: { instanceType: D4.name, zone },
        cause: 'capacity',
        message: 'no',
        untilMs: 1e15,
      }));
    expect(zones({ pending: whole(1), backoffs: refused('eastus-1') })).toEqual(['eastus-2']);
    expect(zones({ pending: whole(1), backoffs: refused('eastus-1', 'eastus-2') })).toEqual(['0']);
  });

  test('is no zone to the default spread', () => {
    const pending = [0, 1].map((n) => podRecord(served('web', '3', { metadata: { name: `web-${n}` } })));
    const partsOf = (types) => demandOf(snapshot({ pending, catalogs: [profileCatalog(types)] })).classes[0].caps.zones;
    const inOneZone = { ...D4, offerings: offerings.slice(0, 2) };
    expect([partsOf([inOneZone]), partsOf([D4])]).toMatchObject([[], [{ parts: 2 }]]);
  });

  test('counts in a hard spread only where such a node exists', () => {
    const pending = whole(3, spread('web'));
    expect(zones({ pending })).not.toContain('0');
    const system = { ...node('system', D4), allocatable: {} };
    expect(zones({ pending, nodes: [system] })).toEqual(ZONES);
  });
});
