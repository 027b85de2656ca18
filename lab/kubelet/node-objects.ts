/** The Node, the Lease and mirror pods, as a kubelet writes them. */
import type { V1Node } from '@kubernetes/client-node';
import { addBetaLabels } from '../../model/catalog/offering.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import type { BootedMachine, StaticPod } from '../machine-host.ts';

const quantities = (resources: Resources) =>
  Object.fromEntries(
    Object.entries(resources).map(([name, amount]) => [name, `${amount}${name === 'cpu' ? 'm' : ''}`]),
  );

export function readyCondition(ready: boolean): object {
  const now = new Date().toISOString();
  return {
    type: 'Ready',
    status: ready ? 'True' : 'False',
    reason: ready ? 'KubeletReady' : 'KubeletNotReady',
    lastHeartbeatTime: now,
    lastTransitionTime: now,
  };
}

export function newNode({ nodeName, providerId, labels, taints, capacity, allocatable }: BootedMachine): object {
  return {
    metadata: { name: nodeName, labels: addBetaLabels({ [LABEL.hostname]: nodeName, ...labels }) },
    spec: { providerID: providerId, taints },
    status: {
      capacity: quantities(capacity),
      allocatable: quantities(allocatable),
      conditions: [readyCondition(false)],
    },
  };
}

export function mirrorPod({ name, requests }: StaticPod, { metadata: node = {} }: V1Node): object {
  return {
    metadata: {
      name: `${name}-${node.name}`,
      annotations: { 'kubernetes.io/config.mirror': name, 'kubernetes.io/config.source': 'file' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid, controller: true }],
    },
    spec: {
      nodeName: node.name,
      priorityClassName: 'system-cluster-critical',
      tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
      containers: [{ name, image: name, resources: { requests } }],
    },
  };
}

/** A Lease's times must have six decimals. */
export const renewal = () => ({ renewTime: new Date().toISOString().replace('Z', '000Z') });

export function newLease({ metadata: { name, uid } = {} }: V1Node): object {
  return {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
    spec: { holderIdentity: name, leaseDurationSeconds: 40, ...renewal() },
  };
}
