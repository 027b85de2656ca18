import { configSchema, limitsOf } from '../../../../model/config/config.ts';
import { addUsage, noUsage } from '../../../../model/catalog/limits.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { nodeLabels, usageOf } from '../../../../model/catalog/offering.ts';
import { podRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { container, L, M, S, snapshot } from '../builders.ts';

export const NOW = Date.parse('2026-03-04T12:00:00Z');
export const HOUR = 3_600_000;

/** A running pod of a Deployment, as the API server would have it. */
export const served = (app, cpu, { metadata = {}, spec = {}, ready = true } = {}) => ({
  metadata: {
    namespace: 'default',
    labels: { app, 'pod-template-hash': 'abc' },
    ownerReferences: [{ kind: 'ReplicaSet', name: `${app}-abc`, controller: true }],
    creationTimestamp: new Date(NOW - 24 * HOUR),
    ...metadata,
  },
  spec: { containers: [container({ cpu })], ...spec },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
});

/**
 * `settings` is written as in the configuration file. A node is `{ type, zone, pods, node }` and any field of an
 * `OwnNode`; it is named `n0`, `n1`, …, and has been as it is for a day.
 */
export function input(settings, described, more = {}) {
  const config = configSchema.parse(settings);
  const used = noUsage();
  const nodes = described.map(({ type = S, zone = 'a', profile = 'default', node = {}, ...rest }, n) => {
    const usage = usageOf(type, type.offerings[0].priceMicros);
    addUsage(used, profile, usage);
    const labels = {
      ...nodeLabels({ name: profile, labels: {} }, type, { zone, capacityType: 'on-demand' }),
      'kubernetes.io/hostname': `n${n}`,
    };
    const record = {
      ...nodeRecord({ metadata: { name: `n${n}`, uid: `u${n}`, labels } }),
      allocatable: type.allocatable,
      ready: true,
      phase: 'ready',
      ...node,
    };
    return {
      node: record,
      machineId: `i-${n}`,
      profile,
      usage,
      bornMs: NOW - 24 * HOUR,
      lastUsedMs: NOW - 24 * HOUR,
      ...rest,
    };
  });
  const bound = nodes.flatMap(({ node, pods = [] }) =>
    pods.map((pod, n) =>
      podRecord({
        ...pod,
        metadata: { ...pod.metadata, name: `${pod.metadata.labels.app}-${node.name}-${n}`, uid: `${node.name}-${n}` },
        spec: { ...pod.spec, nodeName: node.name },
      }),
    ),
  );
  return {
    config,
    nowMs: NOW,
    nodes,
    leavingGroups: [],
    budgets: [],
    disruptions: [],
    evictions: [],
    snapshot: snapshot({
      bound,
      nodes: nodes.map(({ node, profile }) => ({ ...node, profile, state: node.ready ? 'open' : 'closed' })),
      catalogs: config.profiles.map((profile) => ({ profile, instanceTypes: [S, M, L] })),
      limits: limitsOf(config),
      used,
    }),
    ...more,
  };
}

export const chosen = ({ disruptions }) =>
  disruptions.map(
    ({ reason, members }) =>
      `${reason} ${members
        .map(({ nodeName }) => nodeName)
        .sort()
        .join()}`,
  );
export const kinds = ({ stays }, name) => stays.get(name).blockers.map(({ kind }) => kind);
