import * as z from 'zod';
import { between, httpUrl, text } from '../../config/values.ts';
import { CPU_PLATFORMS } from './cpu-platforms.ts';

const RESERVED_METADATA = new Set(
  `cluster-location cluster-name cluster-uid common-psm1 configure-sh containerd-configure-sh disable-address-manager
  enable-os-login gci-ensure-gke-docker gci-metrics-enabled gci-update-strategy install-ssh-psm1 instance-template
  k8s-node-setup-psm1 kube-env startup-script user-data user-profile-psm1 windows-startup-script-ps1`.split(/\s+/),
);

const matching = (pattern: RegExp, rule: string) => z.string().regex(pattern, `must be ${rule}`);
const flag = (description: string) => z.boolean().optional().describe(description);
const RESOURCE_LABEL = 'up to 63 lower-case letters, digits, "-" or "_"';

/** Given for all profiles under `gcp`, and for one under `profiles[].gcp`. No key has a default here. */
export const gcpNodeSchema = z.strictObject({
  zones: z
    .array(matching(/^[a-z]+-[a-z]+\d+-[a-z]$/, 'a zone, such as us-central1-a'))
    .min(1)
    .optional()
    .describe("Zones of the cluster's region to buy in. Default: the cluster's node locations."),
  reservations: z
    .array(
      matching(
        /^(projects\/([-a-z0-9.]+:)?[a-z][-a-z0-9]{4,28}[a-z0-9]\/reservations\/)?[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/,
        "a reservation's name, or projects/<owner's id>/reservations/<name> for a shared one",
      ),
    )
    .max(100)
    .optional()
    .describe(
      'Specifically targeted reservations to fill first: `NAME`, or `projects/OWNER/reservations/NAME` for a shared one.',
    ),
  serviceAccount: matching(/^[-\w.]+@[-a-z0-9.]+$/, "a service account's e-mail address")
    .optional()
    .describe("The nodes' service account. Default: that of the cluster's first pool that is not Neap's."),
  diskGiB: between(20, 65_536).optional().describe('Size of the boot disk. Default: 100.'),
  diskType: z
    .enum(['pd-standard', 'pd-balanced', 'pd-ssd', 'hyperdisk-balanced'])
    .optional()
    .describe(
      '`pd-standard`, `pd-balanced`, `pd-ssd` or `hyperdisk-balanced`. Only types that boot from it are bought. Default: `pd-balanced`, or Hyperdisk where needed.',
    ),
  localSsds: between(1, 32)
    .optional()
    .describe('Local SSDs of 375 GiB on each node. Only types that take this many are bought.'),
  localSsdUse: z
    .enum(['ephemeral', 'block'])
    .optional()
    .describe("Whether local SSDs hold the pods' `ephemeral` storage (the default) or are raw `block` devices."),
  networkTags: z
    .array(matching(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/, 'up to 63 lower-case letters, digits or "-"'))
    .max(63)
    .optional()
    .describe('Network tags, for firewall rules and routes.'),
  metadata: z
    .record(
      matching(/^[-\w]{1,127}$/, 'up to 127 letters, digits, "-" or "_"').refine(
        (key) => !RESERVED_METADATA.has(key),
        'must not be a key that GKE reserves',
      ),
      text.pipe(z.string().max(32_768)),
    )
    .optional()
    .describe('Instance metadata, by key.'),
  minCpuPlatform: z
    .enum(Object.keys(CPU_PLATFORMS))
    .optional()
    .describe('The oldest CPU, such as `Intel Ice Lake`. Only families that offer it are bought.'),
  cgroupMode: z.enum(['v1', 'v2']).optional().describe("`v1` or `v2`. Default: the cluster's."),
  hugePages2Mi: between(1, 2 ** 31 - 1)
    .optional()
    .describe('How many huge pages of 2 MiB each node sets up.'),
  hugePages1Gi: between(1, 2 ** 31 - 1)
    .optional()
    .describe('How many huge pages of 1 GiB each node sets up.'),
  imageStreaming: flag("Stream container images, at the cost of some memory. Default: the cluster's setting."),
  gpuDriver: z
    .enum(['default', 'latest', 'none'])
    .optional()
    .describe('The NVIDIA driver that GKE installs: `default`, `latest` or `none`.'),
  secureBoot: flag('Shielded VM secure boot. Default: false.'),
  integrityMonitoring: flag('Shielded VM integrity monitoring. Default: true.'),
  autoRepair: flag('Let GKE recreate unhealthy nodes. Default: true.'),
  autoUpgrade: flag('Let GKE upgrade the nodes. Default: true.'),
  tags: z
    .record(
      matching(/^[a-z][-a-z0-9_]{0,62}$/, `${RESOURCE_LABEL}, beginning with a letter`).refine(
        (key) => !/^(goog|neap)-/.test(key),
        'must not start with goog- or neap-',
      ),
      text.pipe(matching(/^[-a-z0-9_]{0,63}$/, RESOURCE_LABEL)),
    )
    .optional()
    .describe('More resource labels for instances and disks.'),
});

export type GcpNode = z.output<typeof gcpNodeSchema>;

export const gcpSchema = gcpNodeSchema.extend({
  project: matching(/^([-a-z0-9.]+:)?[a-z][-a-z0-9]{4,28}[a-z0-9]$/, "a project's id, not its name or number")
    .optional()
    .describe("The id of the cluster's project. Needed to run on GKE."),
  location: matching(/^[a-z]+-[a-z]+\d+(-[a-z])?$/, 'a region or a zone, such as us-central1 or us-central1-a')
    .optional()
    .describe("The cluster's region, or its zone if it is zonal. Needed to run on GKE."),
  accessTokenFile: z
    .string()
    .min(1)
    .optional()
    .describe('A file with an access token, read for each call. Default: Application Default Credentials.'),
  endpoint: httpUrl.optional().describe('One address for all Google APIs, in place of the public ones.'),
});
