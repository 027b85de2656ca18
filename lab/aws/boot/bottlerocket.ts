/** What Bottlerocket makes of its user data. */
import { parse } from 'smol-toml';
import * as z from 'zod';
import { eksKubeletSizing } from '../../../model/clouds/aws/allocatable.ts';
import type { SimCluster, SimType } from '../account.ts';
import {
  accepted,
  address,
  gracePeriods,
  type KubeletSetup,
  kubeReserved,
  labelsIn,
  systemReserved,
  taintsIn,
  thresholds,
} from './kubelet-setup.ts';

const document = (cluster: SimCluster) =>
  z.strictObject({
    settings: z.object({
      kernel: z.object({ sysctl: z.record(z.string(), z.string()).optional() }).optional(),
      'bootstrap-commands': z
        .record(
          z.string(),
          z.strictObject({
            commands: z.array(z.tuple([z.literal('apiclient')], z.string())),
            mode: z.enum(['always', 'once', 'off']),
            essential: z.boolean().optional(),
          }),
        )
        .default({}),
      kubernetes: z.object({
        'cluster-name': z.literal(cluster.name),
        'api-server': z.literal(cluster.endpoint),
        'cluster-certificate': z.literal(cluster.certificateAuthority, "is not the cluster's"),
        'cluster-dns-ip': z.union([address, z.array(address)]).optional(),
        'eviction-hard': thresholds.optional(),
        'eviction-soft': thresholds.optional(),
        'eviction-soft-grace-period': gracePeriods.optional(),
        'eviction-max-pod-grace-period': z.bigint().optional(),
        'max-pods': z.bigint().positive().transform(Number).optional(),
        'kube-reserved': kubeReserved.optional(),
        'system-reserved': systemReserved.optional(),
        'node-labels': z.record(z.string(), z.string()).default({}),
        'node-taints': z.record(z.string(), z.array(z.string())).default({}),
      }),
    }),
  });

/** Throws the reason if such a machine would never join. */
export function runBottlerocket(cluster: SimCluster, type: SimType, userData: string): KubeletSetup {
  const { settings } = accepted(document(cluster), parse(userData, { integersAsBigInt: true }));
  const given = settings.kubernetes;
  const commands = Object.values(settings['bootstrap-commands']).flatMap((each) => each.commands);
  const { maxPods, reserved } = eksKubeletSizing(type, { maxPods: given['max-pods'] });
  return {
    labels: labelsIn(Object.entries(given['node-labels']).map((pair) => pair.join('='))),
    taints: taintsIn(Object.entries(given['node-taints']).flatMap(([key, all]) => all.map((each) => `${key}=${each}`))),
    sizing: {
      maxPods,
      reserved: given['kube-reserved'] ?? reserved,
      systemReserved: given['system-reserved'],
      evictionHard: given['eviction-hard'],
    },
    instanceStore: /ephemeral-storage init .*ephemeral-storage bind .*\/var\/lib\/kubelet/.test(
      commands.flat().join(' '),
    ),
  };
}
