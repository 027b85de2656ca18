/**
 * What Neap parses itself. Each `read` may return what it has read, or refuse the input: by returning undefined, or by
 * throwing what `isRefusal` accepts, which is a `UserError` by default. Anything else is a fault.
 */
import assert from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { load } from 'js-yaml';
import { readEvent } from '../../../activities/aws/notices/events.ts';
import { readTemplate } from '../../../activities/externalgrpc/templates.ts';
import { importOf } from '../../../cli/import/import.ts';
import { planFor } from '../../../cli/plan/assessment.ts';
import { readFiles } from '../../../cli/plan/command.ts';
import { parseTrace } from '../../../cli/simulate/trace.ts';
import { deployment, disruptionBudget, statefulSet } from '../../../lab/workloads.ts';
import { parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { CAPACITY_PREFIX } from '../../../model/clouds/clusterapi/objects.ts';
import { templateOf } from '../../../model/clouds/clusterapi/template.ts';
import { parseCloudConfig } from '../../../model/clouds/externalgrpc/cloud-config.ts';
import { instanceTypeOf } from '../../../model/clouds/node-groups/instance-type.ts';
import { mergedTemplate } from '../../../model/clouds/node-groups/template.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { accept } from '../../../model/config/profiles/acceptance.ts';
import { withStoredProfiles } from '../../../model/config/profiles/in-force.ts';
import { encodeNode } from '../../../model/grpc/kubernetes-node.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { formatQuantity, parseQuantity } from '../../../model/kubernetes/quantity.ts';
import { parseSelector } from '../../../model/migration/selector-text.ts';
import { daysOf, monthsIn, readCheckpoint, readMonth } from '../../../model/spending/format.ts';
import { sumAmounts, totalsOf } from '../../../model/spending/series.ts';
import { readStoredProfiles } from '../../../model/stored/profiles.ts';
import { formatDuration, parseDuration } from '../../../model/text/duration.ts';
import { deviceInventoryOf } from '../../../planner/devices/node-devices.ts';
import { selectorFor } from '../../../planner/devices/selectors.ts';
import { IMPORTS } from './imports.ts';
import { NODE_ANNOTATIONS, NODES, POD_ANNOTATIONS, PODS, SPENDING, STATES, stored } from './stored.ts';
import { storedState } from '../../../model/stored/state.ts';

const CONFIGS = ['eks', 'gke', 'aks', 'oke', 'rke2'].map((cloud) => stored(`config/${cloud}.yaml`));
const FILE = parseConfig('', 'the configuration');
const SPECS = load(CONFIGS[0]).profiles.map(({ requirements, labels, taints, limits, disruption, headroom }) =>
  JSON.parse(JSON.stringify({ requirements, labels, taints, limits, disruption, headroom })),
);
const GPU = { driver: 'gpu.example.com', attributes: { 'gpu.example.com/model': 'a100' }, capacity: {} };

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const event = (source, type, detail) => ({ source, 'detail-type': type, time: '2026-12-01T12:00:00Z', detail });
const prefixed = (values) => Object.fromEntries(Object.entries(values).map(([k, v]) => [CAPACITY_PREFIX + k, v]));
/** Of a node group's template, whose error only that group suffers from. */
const isPlainError = (error) => error.constructor === Error || error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA';

function printed(amount, format) {
  if (amount !== undefined) assert.doesNotMatch(format(amount), /NaN|Infinity|undefined/);
  return amount;
}

function fileOf(input, folder) {
  writeFileSync(join(folder, 'input.json'), JSON.stringify(input));
  return [join(folder, 'input.json')];
}

/** The planner has one record for each device. */
const withDevices = (types) => [
  types,
  deviceInventoryOf({ catalogs: [{ profile: {}, instanceTypes: types }], nodes: [], objects: {} }, new Set()).ofType
    .size,
];

const typeOf = (template) =>
  template && withDevices([instanceTypeOf({ id: 'web' }, mergedTemplate(template, undefined), undefined, FILE.prices)]);

export const TARGETS = {
  traces: {
    samples: [
      `workload,revision,kind,cpu,memory,gpus,start,end\n${'web,1,Deployment,250m,512Mi,0,0,3600\n"a,b",2,Job,2,1Gi,1,1.5,\n'.repeat(4)}`,
      `workload;revision;kind;cpu;memory;gpus;start;end\r\n${'checkout;1;Job;0,5;2Gi;;1.000,5;7200\r\n'.repeat(8)}`,
    ],
    read: (text) => parseTrace(text, 'the trace'),
  },
  quantities: {
    samples: ['250m', '1.5Gi', '12e6', '+.5'],
    read: (text) => printed(parseQuantity('memory', text), (amount) => formatQuantity('memory', amount)),
  },
  durations: { samples: ['90s', '1h30m', '0.5 d'], read: (text) => printed(parseDuration(text), formatDuration) },
  selectors: { samples: ['team=web,tier in (a, b),!spot'], read: parseSelector },
  'selectors of devices': {
    samples: [
      "device.driver == 'gpu.example.com' && device.attributes['gpu.example.com'].model.matches('^a[0-9]+$')",
      "quantity('40Gi').compareTo(quantity('16Gi')) >= 0 || [1, 2].all(each, each < 3)",
    ],
    read(text) {
      const selector = selectorFor(text);
      return typeof selector === 'string' ? undefined : selector.test(GPU);
    },
  },
  'annotations of pods': {
    samples: POD_ANNOTATIONS,
    onlyText: true,
    read: (all) => podRecord(annotated(PODS[0], all)),
  },
  'annotations of nodes': {
    samples: NODE_ANNOTATIONS,
    onlyText: true,
    read: (all) => nodeRecord(annotated(NODES[0], all)),
  },
  'capacity annotations': {
    samples: [
      { cpu: '4', memory: '16G', 'ephemeral-disk': '100Gi', maxPods: '110', 'csi-driver': 'ebs.csi.aws.com=25' },
      { cpu: '4', memory: '16G', 'gpu-type': 'nvidia.com/gpu', 'gpu-count': '2', 'dra-driver': GPU.driver },
      { cpu: '4', memory: '16G', labels: 'team=web,tier=a', taints: 'team=web:NoSchedule,cold:NoExecute' },
    ].map(prefixed),
    onlyText: true,
    isRefusal: isPlainError,
    read: (annotations) => typeOf(templateOf({ metadata: { annotations }, spec: { template: { spec: {} } } }, {})),
  },
  'gRPC templates': {
    samples: [
      {
        metadata: { labels: { 'topology.kubernetes.io/zone': 'a', 'nvidia.com/gpu.product': 'T4' } },
        spec: { taints: [{ key: 'team', value: 'web', effect: 'NoSchedule' }] },
        status: { capacity: { cpu: '4', memory: '16Gi', 'nvidia.com/gpu': '1' }, allocatable: { cpu: '3900m' } },
      },
    ],
    onlyText: true,
    isRefusal: isPlainError,
    read: async (node) => typeOf(await readTemplate({ callOptional: () => ({ node: encodeNode(node) }) }, 'web')),
  },
  'gRPC cloud-config': {
    samples: [
      'address: provider.kube-system:8086\ncert: /tls/tls.crt\nkey: /tls/tls.key\ncacert: /tls/ca.crt\ngrpc_timeout: 5s\n',
      'Address: "[::1]:8086"\n',
    ],
    read: (text) => parseCloudConfig(text, 'the cloud-config', {}),
  },
  'queue messages': {
    samples: [
      event('aws.ec2', 'EC2 Instance State-change Notification', { 'instance-id': 'i-1', state: 'stopped' }),
      event('aws.ec2', 'EC2 Spot Instance Interruption Warning', { 'instance-id': 'i-1' }),
      event('aws.health', 'AWS Health Event', {
        ...{ service: 'EC2', eventTypeCategory: 'scheduledChange', eventArn: 'arn:1', eventTypeCode: 'RETIREMENT' },
        affectedEntities: [{ entityValue: 'i-1', status: 'PENDING' }],
      }),
    ].map((message) => JSON.stringify(message)),
    read(body) {
      const { announcements, unreadable } = readEvent(body);
      return unreadable ? undefined : announcements;
    },
  },
  configuration: {
    samples: [...CONFIGS, ...CONFIGS.map((text) => load(text))],
    read: (input) => parseConfig(typeof input === 'string' ? input : JSON.stringify(input), 'the configuration'),
  },
  'Profile objects': {
    samples: SPECS,
    read(spec) {
      const objects = [{ name: 'web', spec }];
      const { stored, refusals } = accept({ file: FILE, objects, stored: [], inUse: () => true, nowMs: 0 });
      const config = withStoredProfiles(FILE, readStoredProfiles(JSON.stringify(stored)));
      return refusals.size > 0 ? undefined : config;
    },
  },
  'neap-profiles': {
    samples: SPECS.map((spec) => JSON.stringify([{ name: 'web', spec, generation: 2, deletedMs: 1e12 }])),
    read(text) {
      const entries = readStoredProfiles(text);
      return entries && [entries.map(({ deletedMs }) => ({ deletedMs })), withStoredProfiles(FILE, entries)];
    },
  },
  'neap-state': {
    samples: STATES,
    onlyText: true,
    read(data) {
      const state = storedState({ data });
      withDevices(state.devices);
      return isDeepStrictEqual(state, storedState({})) ? undefined : state;
    },
  },
  'neap-spending': {
    samples: [SPENDING],
    onlyText: true,
    read: (data) => [
      readCheckpoint(data),
      monthsIn(data).map((month) => totalsOf(sumAmounts(daysOf(month, readMonth(data, month)).values()))),
    ],
  },
  catalogs: {
    samples: [JSON.parse(stored('catalog.json'))],
    read: (catalog) => withDevices(parseCatalog(JSON.stringify(catalog), 'the catalog')),
  },
  imports: {
    samples: IMPORTS,
    read: (input, folder) => importOf({ filename: fileOf(input, folder), cluster: 'shop' }),
  },
  manifests: {
    samples: [
      [deployment('web', { replicas: 3, cpu: '500m', annotations: POD_ANNOTATIONS.at(-2) })],
      [
        statefulSet('db', { replicas: 2, memory: '1Gi', gpus: 1 }),
        disruptionBudget('db', { app: 'db', minAvailable: 1 }),
      ],
      [NODES[0], ...PODS.slice(0, 2)],
    ].map((items) => JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }))),
    async read(list, folder) {
      const { input, settings } = await readFiles({ filename: fileOf(list, folder) });
      return (await planFor(input, settings)).report;
    },
  },
};
