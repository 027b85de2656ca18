import { DescribeClusterCommand, type EKSClient } from '@aws-sdk/client-eks';
import type { LiveConfig } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { callAws, hasCode } from './errors.ts';

export interface EksCluster {
  name: string;
  version: string;
  endpoint: string;
  certificateAuthority: string;
  serviceCidr: string;
  ipv6?: boolean;
  vpc: string;
  subnets: string[];
  securityGroup?: string;
}

export interface AwsCluster {
  name: string;
  /** Absent on RKE2, of which AWS knows nothing. */
  eks?: EksCluster;
}

export const readAwsCluster = async (client: EKSClient, { cloud, cluster: name }: LiveConfig): Promise<AwsCluster> =>
  cloud === 'rke2' ? { name } : { name, eks: await describeCluster(client, name) };

async function describeCluster(eks: EKSClient, name: string): Promise<EksCluster> {
  const { cluster = {} } = await callAws('DescribeCluster', eks.send(new DescribeClusterCommand({ name }))).catch(
    async (error: unknown) => {
      if (!hasCode(error, 'ResourceNotFoundException')) throw error;
      throw new UserError(
        `there is no EKS cluster "${name}" in ${await eks.config.region()}; check cluster and aws.region`,
      );
    },
  );
  const { version, endpoint, kubernetesNetworkConfig: network, resourcesVpcConfig: vpcConfig = {} } = cluster;
  const ipv6 = network?.ipFamily === 'ipv6';
  const certificateAuthority = cluster.certificateAuthority?.data;
  const serviceCidr = ipv6 ? network.serviceIpv6Cidr : network?.serviceIpv4Cidr;
  const { vpcId: vpc, subnetIds: subnets = [], clusterSecurityGroupId: securityGroup } = vpcConfig;
  if (!version || !endpoint || !certificateAuthority || !serviceCidr || !vpc) {
    throw new UserError(`EKS cluster "${name}" is not ready for nodes; its status is ${cluster.status}`);
  }
  return { name, version, endpoint, certificateAuthority, serviceCidr, ipv6, vpc, subnets, securityGroup };
}
