import * as z from 'zod';
import { between, httpUrl, text } from '../../config/values.ts';

const subnet = z
  .string()
  .regex(
    /^\/subscriptions\/[-\w]+\/resourceGroups\/[^/?#\s]+\/providers\/Microsoft\.Network\/virtualNetworks\/[-\w.]+\/subnets\/[-\w.]+$/i,
    "must be a subnet's resource id, from /subscriptions/ to /subnets/<name>",
  );

const reservationGroup = z
  .string()
  .regex(
    /^\/subscriptions\/[-\w]+\/resourceGroups\/[^/?#\s]+\/providers\/Microsoft\.Compute\/capacityReservationGroups\/[a-z0-9][-\w.]*$/i,
    "must be a capacity reservation group's resource id, from /subscriptions/ to /capacityReservationGroups/<name>",
  );

const address = httpUrl.refine(
  (url) => /^(https:|http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$))/.test(url),
  'must use https, unless it is on this machine',
);

/** Given for all profiles under `azure`, and for one under `profiles[].azure`. No key has a default here. */
export const azureNodeSchema = z.strictObject({
  poolType: z
    .enum(['VirtualMachineScaleSets', 'VirtualMachines'])
    .optional()
    .describe('`VirtualMachineScaleSets` (the default), or `VirtualMachines` for pools of plain VMs.'),
  osSku: z.enum(['Ubuntu', 'AzureLinux']).optional().describe('`Ubuntu` (the default) or `AzureLinux`.'),
  osDiskType: z
    .enum(['Managed', 'Ephemeral'])
    .optional()
    .describe('`Managed` or `Ephemeral`. Default: ephemeral if the disk fits on the VM size.'),
  diskGiB: between(30, 2048).optional().describe('Size of the OS disk. Default: 128.'),
  ultraSsd: z.boolean().optional().describe('Let the nodes attach Ultra Disks.'),
  artifactStreaming: z.boolean().optional().describe('Stream images from Azure Container Registry. amd64 only.'),
  subnet: subnet.optional().describe("Resource id of the nodes' subnet. Default: the system pool's."),
  podSubnet: subnet.optional().describe("Resource id of the pods' subnet. Default: the system pool's, if it has one."),
  capacityReservationGroups: z
    .array(reservationGroup)
    .max(20)
    .optional()
    .describe('Resource ids of capacity reservation groups, whose reservations are filled first.'),
  tags: z
    .record(
      z
        .string()
        .regex(/^[^<>%&\\?/]{1,512}$/, 'must be up to 512 characters, with none of < > % & \\ ? /')
        .refine((key) => !/^(neap\.sh_|aks-managed-)/i.test(key), 'must not start with neap.sh_ or aks-managed-'),
      text.pipe(z.string().max(256)),
    )
    .optional()
    .describe('More tags for new pools and their machines.'),
});

export type AzureNode = z.output<typeof azureNodeSchema>;

export const azureSchema = azureNodeSchema.extend({
  subscription: z.guid().optional().describe("Id of the cluster's subscription. Default: `AZURE_SUBSCRIPTION_ID`."),
  resourceGroup: z
    .string()
    .regex(/^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$/u, "must be a resource group's name")
    .optional()
    .describe("The cluster's resource group, not that of its nodes. Needed on AKS."),
  callsPerMinute: between(1, 60_000)
    .optional()
    .describe(
      "Each process's share of the 60 calls a minute that AKS allows a subscription on node pools. Default: 15.",
    ),
  accessTokenFile: z
    .string()
    .min(1)
    .optional()
    .describe('A file that holds an access token, for use outside the cluster. Default: workload identity.'),
  endpoint: address.optional().describe('Address of Resource Manager. Default: `https://management.azure.com`.'),
  pricesEndpoint: address.optional().describe('Address of the Retail Prices API. Default: `https://prices.azure.com`.'),
});
