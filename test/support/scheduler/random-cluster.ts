import { LABEL } from '../../../model/kubernetes/keys.ts';
import { CORDON_TAINT_KEY } from '../../../model/kubernetes/node.ts';
import { boundClaim, claim, csiNode, DRIVER, node, storageClass, terminating, volume } from './manifests.ts';
import { DEVICE, EFFECTS, FEATURE_NAMES, NODE_LABELS, randomPod, TAINT_KEYS, ZONES } from './random-pod.ts';
import { randomOf } from './random.ts';

const OTHER_DRIVER = 'disks.example.com';
const PROBES = 24;

/** Each cluster dwells on one, so that a rule meets the rare arrangements in which its details matter. */
const THEMES = [
  {
    residents: { requests: 0.7, initContainers: 0.15, overhead: 0.1, podLevel: 0.1, device: 0.15, disk: 0.15 },
    probes: {
      requests: 0.6,
      initContainers: 0.35,
      overhead: 0.25,
      podLevel: 0.15,
      device: 0.15,
      hugePages: 0.1,
      disk: 0.15,
    },
  },
  {
    residents: { ports: 0.6 },
    tainted: 0.35,
    probes: { ports: 0.45, nodeSelector: 0.1, nodeAffinity: 0.5, tolerations: 0.6 },
  },
  { residents: { antiAffinity: 0.2, podAffinity: 0.1 }, probes: { podAffinity: 0.45, antiAffinity: 0.45 } },
  {
    residents: { spread: 0.1 },
    probes: { spread: 1, nodeSelector: 0.2, nodeAffinity: 0.2 },
    crowded: true,
    tainted: 0.35,
    cordoned: 0.12,
  },
  { residents: { volumes: 0.6 }, probes: { volumes: 1, spread: 0.15 } },
];
const evenly = (share) => Object.fromEntries(FEATURE_NAMES.map((feature) => [feature, share]));

function randomNode(r, name, { tainted = 0.2, cordoned = 0.06 }) {
  const allocatable = {
    cpu: r.pick('2', '3', '4'),
    memory: r.pick('4Gi', '6G', '8Gi'),
    pods: r.chance(0.1) ? r.pick('1', '2', '3') : '110',
    'ephemeral-storage': r.pick('10Gi', '20Gi'),
    'hugepages-2Mi': r.pick(undefined, '512Mi', '1Gi'),
    [DEVICE]: r.pick(undefined, '0', '1', '2', '3'),
  };
  const labels = Object.entries(NODE_LABELS).map(([key, values]) => [
    key,
    r.maybe(key === LABEL.zone ? 0.92 : 0.75, () => r.pick(...values)),
  ]);
  const taint = (key) => ({ key, value: r.pick('x', 'y', undefined), effect: r.pick(...EFFECTS) });
  const taints = r.chance(tainted) ? r.some(1, 2, TAINT_KEYS).map(taint) : [];
  const unschedulable = r.maybe(cordoned, () => true);
  if (unschedulable) taints.push({ key: CORDON_TAINT_KEY, effect: 'NoSchedule' });
  return node(name, allocatable, Object.fromEntries(labels), { taints, unschedulable });
}

const randomVolumeMode = (r) => r.maybe(0.2, () => 'Block');

function randomClaim(r, name, nodes) {
  if (r.chance(0.04)) return [];
  if (r.chance(0.12)) {
    const annotations = { 'volume.kubernetes.io/selected-node': r.pick(...nodes) };
    return [claim(name, { storageClassName: 'anywhere', annotations })];
  }
  // Only one, since the planner does not work out which of two claims gets which volume.
  if (name === 'claim-0' && r.chance(0.6)) {
    const selector = r.maybe(0.3, () => ({ matchLabels: { disk: 'ssd' } }));
    return [claim(name, { storageClassName: 'by-hand', selector, volumeMode: randomVolumeMode(r) })];
  }
  if (r.chance(0.1)) return [claim(name, { storageClassName: 'eager' })];
  if (r.chance(0.25)) return [claim(name, { storageClassName: r.pick('anywhere', 'zonal', 'zonal') })];
  return boundClaim(name, {
    zones: r.maybe(0.45, () => r.some(1, 2, ZONES)),
    labels: r.maybe(0.25, () => ({ [LABEL.zone]: r.some(1, 2, ZONES).join('__') })),
    driver: r.pick(DRIVER, DRIVER, OTHER_DRIVER),
    accessModes: r.maybe(0.25, () => ['ReadWriteOncePod']),
  });
}

function randomStorage(r, { nodes, claims }) {
  const limit = () => r.pick(1, 1, 2, 3, undefined);
  return [
    storageClass('anywhere', { provisioner: r.pick(DRIVER, OTHER_DRIVER) }),
    storageClass('zonal', { zones: r.some(1, 2, [['a'], ['b'], ['c'], ['a', 'b']]) }),
    storageClass('eager', { volumeBindingMode: 'Immediate' }),
    storageClass('by-hand', { provisioner: 'kubernetes.io/no-provisioner' }),
    ...r.several(1, 4, (n) => {
      const capacity = { storage: r.pick('512Mi', '1Gi', '2Gi') };
      const spare = volume(`spare-${n}`, {
        storageClassName: 'by-hand',
        capacity,
        zones: r.some(1, 2, ZONES),
        labels: { disk: r.pick('ssd', 'hdd') },
        volumeMode: randomVolumeMode(r),
      });
      return { ...spare, status: { phase: 'Available' } };
    }),
    ...claims.flatMap((name) => randomClaim(r, name, nodes)),
    ...nodes.filter(() => r.chance(0.9)).map((name) => csiNode(name, { [DRIVER]: limit(), [OTHER_DRIVER]: limit() })),
  ];
}

/** The kubelet still holds another amount than the spec asks for. */
function resizing(r) {
  const held = { cpu: r.pick('100m', '1500m', '2') };
  const main = { name: 'main', image: 'main', imageID: '', ready: true, restartCount: 0, state: { running: {} } };
  return {
    phase: 'Running',
    containerStatuses: [{ ...main, allocatedResources: held, resources: { requests: held } }],
    conditions: r.maybe(0.5, () => [
      { type: 'PodResizePending', status: 'True', reason: r.pick('Infeasible', 'Deferred') },
    ]),
  };
}

/** Bound without asking the scheduler, so it may overfill its node or break its own rules, as real pods come to. */
function randomResident(r, name, shares, around) {
  const pod = randomPod(r, name, shares, { ...around, bound: true });
  pod.spec.nodeName = r.pick(...around.nodes);
  if (r.chance(0.15)) return terminating(pod);
  if (r.chance(0.1)) return { ...pod, status: { phase: r.pick('Succeeded', 'Failed') } };
  return r.chance(0.15) ? { ...pod, status: resizing(r) } : pod;
}

/** The objects of a small cluster, and pending pods to try on each of its nodes. */
export function randomCluster(seed) {
  const r = randomOf(seed);
  const theme = THEMES[seed % THEMES.length];
  const around = { nodes: r.several(3, 6, (n) => `node-${n}`), claims: r.several(5, 7, (n) => `claim-${n}`) };
  const [fewest, most] = theme.crowded ? [8, 18] : [4, 10];
  const objects = [
    ...around.nodes.map((name) => randomNode(r, name, theme)),
    ...randomStorage(r, around),
    ...r.several(fewest, most, (n) => randomResident(r, `bound-${n}`, { ...evenly(0.02), ...theme.residents }, around)),
  ];
  const shares = { ...evenly(0.03), tolerations: 0.3, preferences: 0.1, ...theme.probes };
  const probes = Array.from({ length: PROBES }, (_, n) => randomPod(r, `probe-${n}`, shares, around));
  // Without the fields that were left undefined.
  return JSON.parse(JSON.stringify({ objects, probes }));
}
