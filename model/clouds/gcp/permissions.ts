/** The IAM permissions that Neap needs on GKE. A call is named as it is to `Google`, in `activities/gcp/`. */
import type { PermissionTable } from '../permissions.ts';

export type GcpScope = 'the project' | 'the projects with reservations' | "the nodes' service accounts";

const on = 'the project';

export const GCP_PERMISSIONS = {
  'container.clusters.get': {
    purpose: 'read the cluster and its pools',
    on,
    calls: ['getCluster', 'listNodePools', 'getNodePool'],
  },
  'container.clusters.update': { purpose: 'make and delete pools', on, calls: ['createNodePool', 'deleteNodePool'] },
  'container.operations.get': { purpose: 'follow operations on pools', on, calls: ['getOperation'] },
  'compute.instanceGroupManagers.get': { purpose: 'read an instance group', on, calls: ['instanceGroupManagers.get'] },
  'compute.instanceGroupManagers.list': {
    purpose: 'list instance groups',
    on,
    calls: ['instanceGroupManagers.list', 'instanceGroupManagers.listManagedInstances'],
  },
  'compute.instanceGroupManagers.update': {
    purpose: 'add and remove machines',
    on,
    calls: ['instanceGroupManagers.createInstances', 'instanceGroupManagers.deleteInstances'],
  },
  'compute.zoneOperations.get': { purpose: 'follow operations on groups', on, calls: ['zoneOperations.get'] },
  'compute.instances.list': { purpose: 'list instances', on, calls: ['instances.list'] },
  'compute.machineTypes.list': { purpose: 'list types', on, calls: ['machineTypes.list'] },
  'compute.acceleratorTypes.list': { purpose: 'list GPUs', on, calls: ['acceleratorTypes.list'] },
  'compute.regions.get': { purpose: "read the region's quotas", on, calls: ['regions.get'], optional: true },
  'compute.instanceTemplates.list': { purpose: 'list templates', on, calls: ['instanceTemplates.list'] },
  'compute.instanceTemplates.delete': { purpose: 'delete orphaned templates', on, calls: ['instanceTemplates.delete'] },
  'compute.reservations.list': {
    purpose: 'list reservations',
    on: 'the projects with reservations',
    calls: ['reservations.list'],
    when: ({ profiles }) => profiles.some(({ gcp }) => gcp.reservations?.length),
  },
  'iam.serviceAccounts.actAs': { purpose: 'give nodes their service account', on: "the nodes' service accounts" },
} satisfies PermissionTable<GcpScope>;
