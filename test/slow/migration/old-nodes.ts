/** Nodes as Karpenter leaves them, and the questions that the tests of a migration ask about them. */
import { waitFor } from '../../../lab/wait.ts';

export const POOL = 'karpenter.sh/nodepool';

export const addOldNode = (lab, name, { pool = 'general', zone = 'us-east-1a', labels = {} } = {}) =>
  lab.kubelets.addNode({
    name,
    cpu: 4,
    memory: '15Gi',
    labels: {
      [POOL]: pool,
      'karpenter.sh/capacity-type': 'on-demand',
      'karpenter.sh/initialized': 'true',
      'karpenter.k8s.aws/ec2nodeclass': 'default',
      'karpenter.k8s.aws/instance-category': 'm',
      'node.kubernetes.io/instance-type': 'm5.xlarge',
      'topology.kubernetes.io/zone': zone,
      ...labels,
    },
  });

export const isOwn = ({ metadata }) => 'neap.sh/profile' in metadata.labels;

/** All that a drain or a migration could leave on a Node. */
export const marksOn = ({ metadata, spec }) =>
  [
    ...Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith('neap.sh/')),
    ...Object.keys(metadata.labels).filter((key) => /^neap\.sh\/|exclude-from/.test(key)),
    ...(spec.taints ?? []).map(({ key }) => `taint ${key}`).filter((taint) => !taint.endsWith('/unschedulable')),
    ...(metadata.finalizers ?? []),
    ...(spec.unschedulable ? ['cordon'] : []),
  ].sort();

export const EMPTIED = ['cordon', 'neap.sh/emptied', 'node.kubernetes.io/exclude-from-external-load-balancers'];

/** Waits until the Node has exactly these marks. */
export const marked = (world, name, marks) =>
  waitFor(
    `${name} to have the marks [${marks}]`,
    async () => {
      const found = marksOn(await world.node(name));
      if (found.join() !== marks.join()) throw new Error(`it has [${found}]`);
      return true;
    },
    { timeoutMs: 120_000 },
  );

export const podsOn = async (lab, name) =>
  (await lab.pods()).filter(({ spec, metadata }) => spec.nodeName === name && !metadata.deletionTimestamp);
