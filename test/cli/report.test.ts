import { expect, test } from '@jest/globals';
import { asking, CATALOG, list, neap, object, ownedBy } from './rig.ts';

const node = (name, labels = {}) =>
  object(
    'Node',
    name,
    { status: { allocatable: { cpu: 8, memory: '32Gi', pods: 110 } } },
    { labels: { 'node.kubernetes.io/instance-type': 'large', 'topology.kubernetes.io/zone': 'a', ...labels } },
  );

const pod = (name, nodeName, namespace, more = {}, metadata = {}) =>
  object(
    'Pod',
    name,
    { spec: asking(2, { nodeName, ...more }) },
    { namespace, ...ownedBy('ReplicaSet', 'r'), ...metadata },
  );

const page = (...items) => neap(['report', '-f', '-', '--catalog', CATALOG], list(...items)).stdout;
const textOf = (html) => html.replace(/<style.*<\/style>/s, '').replace(/(<[^>]*>\s*)+/g, ' ');

test('the cost is shared out by namespace and group, with the saving and what blocks it', () => {
  const text = textOf(
    page(
      ...[node('a', { 'karpenter.sh/nodepool': 'general' }), node('b', { 'neap.sh/profile': 'default' })],
      pod('web', 'a', 'shop'),
      pod('job', 'b', 'batch', {}, { annotations: { 'neap.sh/do-not-evict': 'true' } }),
    ),
  );
  // Each pod has a quarter of the CPU and none of the memory of a node at $3 per hour.
  for (const row of ['shop 1 $273.75', 'idle $3,832.50', 'general 1 88% $2,190.00', 'Today $4,380.00 a month'])
    expect(text).toContain(row);
  expect(text).toContain('Saving on offer $2,190.00 a month');
  expect(text).toContain('Bought afresh by Neap $2,190.00 a month');
  expect(text).toContain('pod batch/job is protected by neap.sh/do-not-evict');
});

test("a node with a pod that no profile can take counts at today's price, and takes the others", () => {
  const selecting = { nodeSelector: { 'karpenter.sh/nodepool': 'general' } };
  const text = textOf(
    page(node('a', selecting.nodeSelector), node('b'), pod('p', 'a', 'x', selecting), pod('q', 'b', 'x')),
  );
  expect(text).toContain('Bought afresh by Neap $2,190.00 a month');
  expect(text).toMatch(/could not replace.* a x\/p .*karpenter.sh\/nodepool/);
});

test('names stay text, in elements and in attributes', () => {
  const name = '"><script>alert(1)</script>';
  const html = page(
    node(name, { 'karpenter.sh/nodepool': name }),
    pod(name, name, name),
    pod(`${name}2`, undefined, name),
  );
  expect(html).toContain('&lt;script>alert(1)');
  expect(html).not.toMatch(/<script|"">/);
});
