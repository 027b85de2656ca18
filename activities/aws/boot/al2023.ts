/** The user data from which nodeadm, on Amazon Linux 2023, sets up the kubelet. */
import type { EksCluster } from '../cluster.ts';
import { kernelCommands, multipart, script, toYaml } from './cloud-init.ts';
import { type BootNode, pairsOf } from './kubelet.ts';

export function al2023BootData(cluster: EksCluster, node: BootNode): string {
  const { maxPods, kubeReserved, systemReserved, taints } = node;
  const nodeConfig = {
    apiVersion: 'node.eks.aws/v1alpha1',
    kind: 'NodeConfig',
    spec: {
      cluster: {
        name: cluster.name,
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: cluster.certificateAuthority,
        cidr: cluster.serviceCidr,
      },
      ...(node.instanceStore && { instance: { localStorage: { strategy: 'RAID0' } } }),
      kubelet: {
        // nodeadm calculates kubeReserved from the network interfaces, whatever maxPods says.
        config: { maxPods, kubeReserved, systemReserved, registerWithTaints: taints, ...node.tuning },
        flags: [`--node-labels=${pairsOf(node.labels).join(',')}`],
      },
    },
  };
  const kernel = kernelCommands(node);
  // Of several NodeConfigs, the last wins.
  return multipart([...node.userData, ...(kernel.length > 0 ? [script(kernel)] : []), toYaml(nodeConfig)]);
}
