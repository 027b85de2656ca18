/** The verbs and resource types that Neap needs on OKE. OKE makes a pool's instances with its caller's rights. */
import { describerOf, type PermissionTable } from '../permissions.ts';

export type OciScope =
  | "the cluster's compartment"
  | "the network's compartment"
  | "the tag namespaces' compartment"
  | "the key's compartment";

const ofCluster = { on: "the cluster's compartment" } as const;
const ofNetwork = { on: "the network's compartment" } as const;

export const OCI_PERMISSIONS = {
  'read clusters': { purpose: 'read the cluster', ...ofCluster, calls: ['getCluster', 'getNodePoolOptions'] },
  'read cluster-work-requests': {
    purpose: 'list work requests',
    ...ofCluster,
    calls: ['listWorkRequests', 'getWorkRequest', 'listWorkRequestErrors'],
  },
  'manage cluster-node-pools': {
    purpose: 'read, make, resize and delete pools',
    ...ofCluster,
    calls: ['listNodePools', 'getNodePool', 'createNodePool', 'updateNodePool', 'deleteNode', 'deleteNodePool'],
  },
  'manage instance-family': {
    purpose: 'list shapes, and have OKE launch machines',
    ...ofCluster,
    calls: ['listShapes'],
  },
  'read resource-availability': {
    purpose: 'read the limits on cores, memory and GPUs',
    ...ofCluster,
    calls: ['getResourceAvailability'],
    optional: true,
  },
  'inspect compartments': { purpose: 'have OKE find the compartment', ...ofCluster },
  'read virtual-network-family': { purpose: 'have OKE read the network', ...ofNetwork },
  'use subnets': { purpose: 'put machines into subnets', ...ofNetwork },
  'use vnics': { purpose: 'give machines their interfaces', ...ofNetwork },
  'use network-security-groups': { purpose: 'put machines into security groups', ...ofNetwork },
  'use tag-namespaces': {
    purpose: 'give pools defined tags',
    on: "the tag namespaces' compartment",
    when: ({ profiles }) => profiles.some(({ oci }) => oci.definedTags),
  },
  'use key-delegates': {
    purpose: 'encrypt boot volumes with a key of your own',
    on: "the key's compartment",
    when: ({ profiles }) => profiles.some(({ oci }) => oci.kmsKey),
  },
} satisfies PermissionTable<OciScope>;

export const usingOci = describerOf(OCI_PERMISSIONS);
