/** Converts an OKE node pool to a `Pool`. */
import type { models } from 'oci-containerengine';
import type { MachineState } from '../../model/clouds/provider.ts';
import { knownMachineIdOf } from '../../model/clouds/machine-id.ts';
import { toMicros } from '../../model/catalog/money.ts';
import { okeTypeName, zoneOf } from '../../model/clouds/oci/instance-type.ts';
import { type Pool, runningIn } from '../../model/clouds/pool-provider.ts';
import { ociShortfallOf } from './errors.ts';
import { OCI_TAG } from './tags.ts';

export interface PoolRecord {
  pool: Pool;
  id: string;
  /** The OCIDs of launches that failed after they were given one. They can be deleted by name. */
  stillborn: string[];
  /** Someone has changed its shape, size or placement, so a new machine would not be what was planned. */
  altered: boolean;
}

const STATES: Record<string, MachineState> = { DELETING: 'terminating', DELETED: 'gone' };
const AT_WORK = ['CREATING', 'UPDATING', 'DELETING'];

const stateOf = ({ lifecycleState }: models.Node) => STATES[String(lifecycleState)] ?? 'running';

/** A node with any other error, such as one that never registered, has a VM that costs money. */
function hasVm({ id, nodeError, privateIp, lifecycleState }: models.Node): boolean {
  // OCI writes what is not set as null, whatever the SDK's types say.
  if (!id || knownMachineIdOf(id) === undefined) return false;
  if (!nodeError || privateIp || String(lifecycleState) === 'ACTIVE') return true;
  return !['capacity', 'quota'].includes(ociShortfallOf(nodeError).cause);
}

function identityOf({ freeformTags: tags = {}, nodeConfigDetails, nodeShape = '', nodeShapeConfig }: models.NodePool) {
  const [place, ...others] = nodeConfigDetails?.placementConfigs ?? [];
  const { ocpus = 0, memoryInGBs: memoryGiB = 0 } = nodeShapeConfig ?? {};
  const actualType = okeTypeName({ shape: nodeShape, ocpus, memoryGiB });
  const key = {
    profile: tags[OCI_TAG.profile] ?? '',
    instanceType: tags[OCI_TAG.type] ?? actualType,
    zone: zoneOf(place?.availabilityDomain ?? ''),
    capacityType: place?.preemptibleNodeConfig ? ('spot' as const) : ('on-demand' as const),
  };
  const priceMicros = toMicros(Number(tags[OCI_TAG.price])) || 0;
  return { key, priceMicros, altered: key.instanceType !== actualType || others.length > 0 };
}

/** `working`: a work request was open on it just before it was read. */
export function viewOf(
  name: string,
  { nodePool, etag }: { nodePool: models.NodePool; etag: string },
  { working, firstSeenMs }: { working: boolean; firstSeenMs: (machineId: string) => number },
): PoolRecord {
  const { key, priceMicros, altered } = identityOf(nodePool);
  const nodes = nodePool.nodes ?? [];
  const target = nodePool.nodeConfigDetails?.size;
  if (target === undefined || !nodePool.id) throw new Error('the response has no pool size');

  const machines = nodes.filter(hasVm).map((node) => {
    const [providerId, id] = [node.id ?? '', knownMachineIdOf(node.id) ?? ''];
    const launchedAtMs = firstSeenMs(id);
    return { ...key, id, providerId, launchId: '', pool: name, priceMicros, launchedAtMs, state: stateOf(node) };
  });
  const unfilled = nodes.filter((node) => !hasVm(node) && stateOf(node) === 'running');
  const short = target > runningIn({ machines }).length;
  const error = short ? unfilled.find(({ nodeError }) => nodeError)?.nodeError : undefined;
  const state = String(nodePool.lifecycleState);
  const pool: Pool = {
    ...key,
    name,
    target,
    machines,
    // A node with neither a VM nor an error is still being created, whether or not a work request says so.
    busy: working || AT_WORK.includes(state) || unfilled.some(({ nodeError }) => !nodeError),
    failure: error && ociShortfallOf(error),
    broken: state === 'FAILED' || altered,
    version: etag,
  };
  return {
    pool,
    id: nodePool.id,
    altered,
    stillborn: unfilled.flatMap(({ id }) => (id && knownMachineIdOf(id) ? id : [])),
  };
}
