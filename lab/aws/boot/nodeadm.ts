/** What an EKS-optimized AL2023 image makes of its user data. Of several NodeConfigs, only the last is read. */
import PostalMime from 'postal-mime';
import { load, YAML11_SCHEMA } from 'js-yaml';
import * as z from 'zod';
import { eksKubeletSizing, EVICTION_HARD } from '../../../model/clouds/aws/allocatable.ts';
import type { SimCluster, SimType } from '../account.ts';
import {
  accepted,
  address,
  gracePeriods,
  type KubeletSetup,
  kubeReserved,
  labelsIn,
  systemReserved,
  taintList,
  thresholds,
} from './kubelet-setup.ts';

const LABELS_FLAG = '--node-labels=';

const nodeConfig = (cluster: SimCluster) =>
  z.strictObject({
    apiVersion: z.literal('node.eks.aws/v1alpha1'),
    kind: z.literal('NodeConfig'),
    spec: z.strictObject({
      cluster: z.strictObject({
        name: z.literal(cluster.name),
        apiServerEndpoint: z.literal(cluster.endpoint),
        certificateAuthority: z.literal(cluster.certificateAuthority, "is not the cluster's"),
        cidr: z.literal(cluster.serviceCidr),
      }),
      instance: z.strictObject({ localStorage: z.strictObject({ strategy: z.literal('RAID0') }) }).optional(),
      kubelet: z
        .strictObject({
          config: z
            .strictObject({
              maxPods: z.int().positive().optional(),
              kubeReserved: kubeReserved.optional(),
              systemReserved: systemReserved.optional(),
              evictionHard: thresholds.optional(),
              evictionSoft: thresholds.optional(),
              evictionSoftGracePeriod: gracePeriods.optional(),
              evictionMaxPodGracePeriod: z.int().optional(),
              clusterDNS: z.array(address).optional(),
              imageGCHighThresholdPercent: z.int().optional(),
              imageGCLowThresholdPercent: z.int().optional(),
              cpuCFSQuota: z.boolean().optional(),
              registerWithTaints: taintList.default([]),
            })
            .prefault({}),
          flags: z.array(z.string().startsWith(LABELS_FLAG)).default([]),
        })
        .prefault({}),
    }),
  });

export async function mimeParts(userData: string): Promise<{ type: string; text: string }[]> {
  const { attachments } = await PostalMime.parse(userData, { attachmentEncoding: 'utf8' });
  return attachments.map(({ mimeType, content }) => ({ type: mimeType, text: content as string }));
}

/** Throws the reason if such a machine would never join. */
export async function runNodeadm(cluster: SimCluster, type: SimType, userData: string): Promise<KubeletSetup> {
  const part = (await mimeParts(userData)).findLast(({ type }) => type === 'application/node.eks.aws');
  if (!part) throw new Error('the user data has no NodeConfig');
  const written = load(part.text, { schema: YAML11_SCHEMA }) as { spec: { kubelet?: { config?: object } } };
  const { instance, kubelet } = accepted(nodeConfig(cluster), written).spec;
  const { config, flags } = kubelet;
  const byAddresses = eksKubeletSizing(type);
  return {
    labels: labelsIn(flags.flatMap((flag) => flag.slice(LABELS_FLAG.length).split(',')).filter(Boolean)),
    taints: config.registerWithTaints,
    kubelet: { config: { evictionHard: EVICTION_HARD, ...written.spec.kubelet?.config }, flags },
    sizing: {
      maxPods: config.maxPods ?? byAddresses.maxPods,
      reserved: config.kubeReserved ?? byAddresses.reserved,
      systemReserved: config.systemReserved,
      evictionHard: config.evictionHard,
    },
    instanceStore: instance !== undefined,
  };
}
