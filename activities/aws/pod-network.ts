/** What the cluster's pod network means for its nodes, where the configuration does not say. */
import type { V1DaemonSetList, V1NodeList } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import type { AwsNode } from '../../model/clouds/aws/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { type Cached, cached } from '../cached.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import type { AwsCluster } from './cluster.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

type Kube = Pick<KubeClient, 'get'>;

export type PodNetwork = Pick<AwsNode, 'reservedInterfaces' | 'addressesPerNode' | 'ipv6'>;

const VPC_CNI = '/apis/apps/v1/namespaces/kube-system/daemonsets?fieldSelector=metadata.name%3Daws-node';

/** Custom networking gives pods no address of the first interface, and security groups for pods take one as a trunk. */
async function readVpcCni(kube: Kube): Promise<PodNetwork> {
  const [daemonSet] = (await kube.get<V1DaemonSetList>(VPC_CNI))?.items ?? [];
  const { env = [] } = daemonSet?.spec?.template.spec?.containers.find(({ name }) => name === 'aws-node') ?? {};
  const isOn = (setting: string) => env.some(({ name, value = '' }) => name === setting && /^(1|t|true)$/i.test(value));
  const [custom, trunk] = [isOn('AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG'), isOn('ENABLE_POD_ENI')];
  return { reservedInterfaces: Number(custom) + Number(trunk), ...(custom && { addressesPerNode: 1 }) };
}

/** Every Node has a range of pod addresses in each of the cluster's IP families. */
async function readFamilies(kube: Kube): Promise<PodNetwork> {
  const nodes = (await kube.get<V1NodeList>('/api/v1/nodes?limit=5'))?.items ?? [];
  return { ipv6: nodes.some(({ spec }) => spec?.podCIDRs?.some((range) => range.includes(':'))) };
}

export function followPodNetwork(kube: Kube, cloud: string, log: Logger): Cached<PodNetwork> {
  const load = () => (cloud === 'rke2' ? readFamilies(kube) : readVpcCni(kube));
  return cached<PodNetwork>(log, { what: "the pod network's settings", maxAge: MINUTE_MS, load, fallback: {} });
}

/** In an IPv6 cluster on EKS, each node's pods get one prefix, and the node takes a single IPv4 address. */
const EKS_IPV6 = { ipv6: true, prefixDelegation: true, addressesPerNode: 1 };

/** `settings` with what the cluster implies filled in. Hashes are of the written settings, so this drifts no node. */
export async function withPodNetwork<Settings extends { aws: AwsNode }>(
  { discovery, podNetwork }: { discovery: { cluster: Cached<AwsCluster> }; podNetwork: Cached<PodNetwork> },
  settings: Settings,
): Promise<Settings> {
  const { eks } = await discovery.cluster();
  if (eks?.ipv6 && settings.aws.ipv6 === false)
    throw new UserError(`aws.ipv6 cannot be false, since EKS cluster "${eks.name}" uses IPv6`);
  return {
    ...settings,
    aws: { ...(eks?.ipv6 ? EKS_IPV6 : await podNetwork()), ...settings.aws },
  };
}
