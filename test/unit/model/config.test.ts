import { describe, expect, test } from '@jest/globals';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { limitsOf } from '../../../model/config/config.ts';
import { pendingStateOf } from '../../../model/kubernetes/pods/pending-pod.ts';
import { formatDuration, parseDuration } from '../../../model/text/duration.ts';
import { markedBy } from '../../../model/kubernetes/keys.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { parseQuantity } from '../../../model/kubernetes/quantity.ts';

const parse = (text) => parseConfig(text, 'neap.yaml');
const requirementsOf = (profile) =>
  parse(JSON.stringify({ profiles: [{ name: 'p', ...profile }] })).profiles[0].requirements.map(({ key }) => key);

describe('the configuration', () => {
  test('has one profile by default: amd64, on-demand, and no unusual families', () => {
    expect(parse('').profiles).toMatchObject([
      {
        name: 'default',
        taints: [],
        requirements: [
          { key: 'neap.sh/capacity-type', values: ['on-demand'] },
          { key: 'kubernetes.io/arch', values: ['amd64'] },
          { key: 'neap.sh/instance-class', operator: 'NotIn' },
        ],
      },
    ]);
  });

  test("says so if it is given the chart's values", () => {
    expect(() => parse('image: { repository: neap }\nconfig: { cluster: shop }')).toThrow(
      /^neap.yaml: looks like the chart's values; give a file with only what is under its key config$/,
    );
  });

  test('names a setting that the cloud refuses once, where it is written', () => {
    const disk = { snapshot: 'snap-01' };
    const profiles = [{ name: 'a' }, { name: 'b' }, { name: 'c', aws: { disk } }];
    expect(() => parse(JSON.stringify({ aws: { disk }, profiles }))).toThrow(
      /^neap.yaml: aws.disk.snapshot cannot [^.]+\. profiles\[2\].aws.disk.snapshot cannot [^.]+$/,
    );
  });

  test('implies nothing about what a profile speaks of, or about the types that it names', () => {
    expect(requirementsOf({ requirements: [{ key: 'neap.sh/instance-family', values: ['t4g'] }] })).toEqual([
      'neap.sh/instance-family',
      'neap.sh/capacity-type',
    ]);
    expect(requirementsOf({ requirements: [{ key: 'neap.sh/capacity-type', values: ['spot'] }] })).toEqual([
      'neap.sh/capacity-type',
      'kubernetes.io/arch',
      'neap.sh/instance-class',
    ]);
  });

  test('caps a live cluster, and only a live one, unless it says otherwise', () => {
    const price = (config) => limitsOf(config).cluster.priceMicros;
    expect(price(parse('cluster: a'))).toBeUndefined();
    expect(price(forLiveCluster(parse('cluster: a'), 'f'))).toBe(25e6);
    expect(price(forLiveCluster(parse('{cluster: a, limits: {dollarsPerHour: 0}}'), 'f'))).toBe(0);
    expect(() => forLiveCluster(parse(''), 'f')).toThrow('f: cluster is missing');
  });

  test("hands the cluster's cloud settings down to each profile", () => {
    const { profiles } = parse('aws: {diskGiB: 50, tags: {a: 1, b: 1}}\nprofiles: [{name: p, aws: {tags: {b: 2}}}]');
    expect(profiles[0].aws).toMatchObject({ diskGiB: 50, tags: { a: '1', b: '2' } });
  });

  test('reads a file as people save it', () => {
    const clean = parse('cluster: a\nlimits: {cpu: "16", nodes: 3}\nprofiles: [{name: p, labels: {gpu: "true"}}]');
    const typed =
      '\uFEFF---\r\n# ours\r\ncluster: a  \r\nbatch:\r\n  # idle: 1s\r\nlimits:\r\n  cpu: 16\r\n  nodes: "3"\r\nprofiles:\r\n- name: p\r\n  labels:\r\n    gpu: true\r\n';
    expect(parse(typed)).toEqual(clean);
  });

  test.each([
    ['limit: {}', 'limit is not a known key; allowed here: cluster, cloud,'],
    ['cloud: gce', 'cloud must be one of eks'],
    [
      'drain: {timeout: 30}',
      'drain.timeout must be a duration with a unit, such as 30s, 5m or 1h30m, from 1s to 24d, not 30',
    ],
    ['limits: {memory: 64GB}', 'limits.memory must be a Kubernetes quantity'],
    ['limits: {nodes: -1}', 'limits.nodes must be a whole number'],
    ['limits: {dollarsPerHour: "1,000"}', 'limits.dollarsPerHour must be a plain number'],
    ['pods: {messagePattern: "("}', 'pods.messagePattern must be a regular expression'],
    ['profiles: []', 'profiles must hold at least one profile'],
    ['profiles: [{}]', 'profiles[0].name is missing'],
    ['profiles: [{name: a}, {name: a}]', 'profiles[1].name must be unique'],
    ['profiles: [{name: a, labels: {x: "a,b=c"}}]', 'profiles[0].labels.x must be up to 63 letters'],
    ['profiles: [{name: a, labels: {node-role.kubernetes.io/x: ""}}]', 'must not be under kubernetes.io'],
    [
      'profiles: [{name: a, requirements: [{key: k}]}]',
      'profiles[0].requirements[0].values must hold at least one value for In',
    ],
    ['- a', 'the document must be a mapping'],
    ['a: 1\n b: 2', 'needs quotes at line 2'],
    ['cluster: a\ncluster: b', 'must be unique at line 2'],
  ])('refuses %j', (text, message) => {
    expect(() => parse(text)).toThrow(message);
    expect(() => parse(text)).toThrow(/^neap\.yaml: [^\n]+$/);
  });

  test('selects pods by any one label or annotation, and then by the reason', () => {
    const { pods } = parse('pods: {labels: {a: x}, annotations: {b: y}, messagePattern: Insufficient}');
    const isWanted = (metadata, message) => {
      const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
      const pod = { metadata, status: { conditions } };
      return pendingStateOf(pod, podRecord(pod), pods) === 'unschedulable';
    };
    expect(isWanted({ labels: { a: 'x' } }, 'Insufficient cpu')).toBe(true);
    expect(isWanted({ annotations: { b: 'y' } }, 'Insufficient cpu')).toBe(true);
    expect(isWanted({ labels: { b: 'y' } }, 'Insufficient cpu')).toBe(false);
    expect(isWanted({ labels: { a: 'x' } }, 'over quota')).toBe(false);
  });
});

test.each([
  ['cpu', '0.1', 100],
  ['cpu', 0.5, 500],
  ['cpu', '100500u', 101],
  ['memory', '1G', 1e9],
  ['memory', '1.5Gi', 1.5 * 2 ** 30],
  ['memory', '1e3', 1000],
  ['memory', '1E', 1e18],
  ['memory', '1288490188800m', 1288490189],
  ['memory', '1e999', 2 ** 63],
  ['memory', '1GB', undefined],
  ['memory', '-1', undefined],
  ['memory', '', undefined],
])('%s %j is %j', (resource, written, amount) => {
  expect(parseQuantity(resource, written)).toBe(amount);
});

test('durations are read as they are written', () => {
  for (const text of ['250ms', '45s', '1h30m', '2d1s']) expect(formatDuration(parseDuration(text))).toBe(text);
  expect(['1.5m', '0', '5', '5 minutes'].map(parseDuration)).toEqual([90_000, 0, undefined, undefined]);
  expect(parseDuration(`${'9'.repeat(400)}s`)).toBeUndefined();
});

test("protection is read in other tools' spellings, and ours errs on the side of protecting", () => {
  const evict = (annotations) => markedBy({ annotations }, 'doNotEvict');
  expect(evict({ 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'False' })).toBe(
    'cluster-autoscaler.kubernetes.io/safe-to-evict',
  );
  expect(evict({ 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' })).toBeUndefined();
  expect(evict({ 'neap.sh/do-not-evict': 'yes' })).toBe('neap.sh/do-not-evict');
  expect(evict({ 'neap.sh/do-not-evict': 'false' })).toBeUndefined();
});
