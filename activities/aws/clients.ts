import { EC2Client } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { PricingClient } from '@aws-sdk/client-pricing';
import { ServiceQuotasClient } from '@aws-sdk/client-service-quotas';
import { SQSClient } from '@aws-sdk/client-sqs';
import { SSMClient } from '@aws-sdk/client-ssm';
import { STSClient } from '@aws-sdk/client-sts';
import type { Config } from '../../model/config/config.ts';
import { proxyEnv } from '../proxy.ts';

export const REQUEST_TIMEOUT_MS = 15_000;

export interface AwsClients {
  ec2: EC2Client;
  eks: EKSClient;
  ssm: SSMClient;
  sqs: SQSClient;
  sts: STSClient;
  pricing: PricingClient;
  serviceQuotas: ServiceQuotasClient;
}

/** Node's default offers X25519MLKEM768 too, whose ClientHello does not fit one packet. */
export const tlsOptions = ({ disablePostQuantumTls }: Config['aws']): { ecdhCurve?: string } =>
  disablePostQuantumTls ? { ecdhCurve: 'X25519:prime256v1:secp384r1' } : {};

export function createAwsClients(aws: Config['aws']): AwsClients {
  const { region, endpoint } = aws;
  const settings = {
    region,
    endpoint,
    // Only the workflow knows whether a call may be repeated.
    maxAttempts: 1,
    defaultsMode: 'standard',
    requestHandler: {
      connectionTimeout: 5000,
      requestTimeout: REQUEST_TIMEOUT_MS,
      // Without this the SDK only logs a timeout, and does not throw.
      throwOnRequestTimeout: true,
      // The request timeout ends with the headers. This one covers a body that stalls.
      socketTimeout: REQUEST_TIMEOUT_MS,
      httpsAgent: { ...tlsOptions(aws), proxyEnv: proxyEnv() },
    },
  } as const;
  const ec2 = new EC2Client(settings);
  // A client assumes its role at the STS endpoint of its own region, which for prices is not the cluster's.
  const shared = { ...settings, credentials: ec2.config.credentials };
  return {
    ec2,
    eks: new EKSClient(shared),
    serviceQuotas: new ServiceQuotasClient(shared),
    ssm: new SSMClient(shared),
    sts: new STSClient({ ...shared, useGlobalEndpoint: false }),
    // By default a signed request goes to whatever host the queue's URL names.
    sqs: new SQSClient({ ...shared, useQueueUrlAsEndpoint: false }),
    // Few regions serve the price list, and each serves it for all.
    pricing: new PricingClient({ ...shared, region: 'us-east-1' }),
  };
}
