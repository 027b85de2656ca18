/** A Pod in Kubernetes' protobuf encoding. It is made from a `PodRecord`, so it has no image, command or environment. */
import type { PodRecord } from '../kubernetes/pods/pod.ts';
import { asQuantities } from '../kubernetes/quantity.ts';
import { ObjectMeta, Quantity, toQuantities } from './kubernetes-node.ts';
import { message } from './message.ts';

const Requirement = message({ key: [1, 'string'], operator: [2, 'string'], values: [3, 'string', 'repeated'] });
const Term = message({ matchExpressions: [1, Requirement, 'repeated'], matchFields: [2, Requirement, 'repeated'] });
const NodeAffinity = message({ required: [1, message({ nodeSelectorTerms: [1, Term, 'repeated'] })] });
const Toleration = message({
  key: [1, 'string'],
  operator: [2, 'string'],
  value: [3, 'string'],
  effect: [4, 'string'],
});
const Container = message({ name: [1, 'string'], resources: [8, message({ requests: [2, Quantity, 'map'] })] });

const Pod = message({
  metadata: [1, ObjectMeta],
  spec: [
    2,
    message({
      containers: [2, Container, 'repeated'],
      nodeSelector: [7, 'string', 'map'],
      affinity: [18, message({ nodeAffinity: [1, NodeAffinity] })],
      tolerations: [22, Toleration, 'repeated'],
      priority: [25, 'int32'],
    }),
  ],
});

/** One container requests all that the pod does. */
export function encodePod({ name, namespace, uid, labels, shape }: PodRecord): Uint8Array {
  const { requests, nodeSelector, nodeAffinity, tolerations, priority = 0 } = shape;
  const nodeSelectorTerms = nodeAffinity?.map((term) => ({ matchExpressions: term.labels, matchFields: term.fields }));
  return Pod.encode({
    metadata: { name, namespace, uid, labels },
    spec: {
      containers: [{ name: 'all', resources: { requests: toQuantities(asQuantities(requests)) } }],
      affinity: nodeSelectorTerms && { nodeAffinity: { required: { nodeSelectorTerms } } },
      ...{ nodeSelector, tolerations, priority },
    },
  });
}
