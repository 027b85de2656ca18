import * as z from 'zod';
import { between, httpUrl, text } from '../../config/values.ts';
import { OKE_DEFAULT_DISK_GIB } from './allocatable.ts';

/** A resource takes ten free-form tags, and five are ours. */
export const MAX_OCI_TAGS = 5;

const ocid = (kind: string) =>
  z.string().regex(new RegExp(`^ocid1\\.${kind}\\.[-a-z0-9.]+$`), `must be an OCID that starts with "ocid1.${kind}."`);

const tagKey = z.string().regex(/^[!-\-/-~]{1,100}$/, 'must be up to 100 ASCII characters, with no period or space');
const tagValue = text.pipe(z.string().max(256));
const securityGroups = z.array(ocid('networksecuritygroup')).max(5).optional();

/** Given for all profiles under `oci`, and for one under `profiles[].oci`. No key has a default here. */
export const ociNodeSchema = z.strictObject({
  availabilityDomains: z
    .array(z.string().regex(/^\w+:[-\w]+$/, "must have the tenancy's prefix, as in Uocm:PHX-AD-1"))
    .min(1)
    .optional()
    .describe("Where to launch, such as `Uocm:PHX-AD-1`. Default: wherever the cluster's own pools are placed."),
  subnet: ocid('subnet').optional().describe("Regional subnet of the nodes. Default: that of the cluster's own pools."),
  securityGroups: securityGroups.describe("Network security groups of the nodes. Default: as the cluster's own pools."),
  podSubnets: z
    .array(ocid('subnet'))
    .min(1)
    .optional()
    .describe("Subnets of the pods, with VCN-native networking. Default: as the cluster's own pools."),
  podSecurityGroups: securityGroups.describe(
    "Network security groups of the pods, with VCN-native networking. Default: as the cluster's own pools.",
  ),
  images: z
    .strictObject({
      amd64: ocid('image').optional(),
      arm64: ocid('image').optional(),
      nvidia: ocid('image').optional(),
    })
    .optional()
    .describe(
      "Image OCIDs for `amd64`, `arm64` and `nvidia` nodes. Default: the newest OKE image of the cluster's version.",
    ),
  diskGiB: between(50, 32_768).optional().describe(`Size of the boot volume. Default: ${OKE_DEFAULT_DISK_GIB}.`),
  kmsKey: ocid('key').optional().describe("Vault key that encrypts the boot volume. Default: Oracle's."),
  encryptInTransit: z.boolean().optional().describe('Encrypt traffic between a node and its volumes. Default: false.'),
  sshPublicKey: z
    .string()
    .regex(/^(ssh|ecdsa)-[-\w@.]+ [\w+/=]+( .*)?$/, 'must be one OpenSSH public key')
    .optional()
    .describe('Lets the user `opc` log in to the nodes.'),
  tags: z
    .record(
      tagKey.refine((key) => !/^neap-/i.test(key), 'must not start with neap-'),
      tagValue,
    )
    .optional()
    .describe(`Up to ${MAX_OCI_TAGS} more free-form tags for pools and instances.`),
  definedTags: z
    .record(tagKey, z.record(tagKey, tagValue))
    .optional()
    .describe('Defined tags for pools and instances, by namespace and key.'),
});

export type OciNode = z.output<typeof ociNodeSchema>;

const address = httpUrl.optional();

export const ociSchema = ociNodeSchema.extend({
  clusterId: ocid('cluster').optional().describe("The cluster's OCID, which also names its region. Needed to run."),
  configFile: z
    .string()
    .min(1)
    .optional()
    .describe('OCI configuration file with an API key. Default: workload identity in a pod, else `~/.oci/config`.'),
  configProfile: z.string().min(1).optional().describe('Profile in that file. Default: `DEFAULT`.'),
  endpoint: address.describe('One address for the OKE and Compute APIs, in place of the public ones.'),
  pricesUrl: address.describe("A copy of Oracle's public price list, in place of the original."),
});
