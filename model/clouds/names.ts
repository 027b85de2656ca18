/** The clouds by the name that `cloud` has in the configuration. */
import type { CloudProfile } from './blocks.ts';
import type { CloudDefinition } from './definition.ts';
import { CLOUD_REGISTRY } from './registry.ts';

export type CloudName = keyof typeof CLOUD_REGISTRY;
export const CLOUDS = Object.keys(CLOUD_REGISTRY) as readonly CloudName[];
export const DEFAULT_CLOUD: CloudName = 'eks';

export const definitionOf = (cloud: CloudName): CloudDefinition<CloudProfile> => CLOUD_REGISTRY[cloud];

/** For code that reads Nodes or instance types without knowing their cloud. */
export const CLOUD_DEFINITIONS = CLOUDS.map(definitionOf);

export const sellsPools = (cloud: CloudName): boolean => definitionOf(cloud).sellsPools;
/**
 * With node groups, the dispatcher puts Neap's labels on a Node after it has registered, and may change or remove them
 * later. Elsewhere a Node registers with them, and they hold for as long as its machine runs.
 */
export const hasNodeGroups = (cloud: CloudName): boolean => definitionOf(cloud).hasNodeGroups === true;
export const refusesWholeRequests = (cloud: CloudName): boolean => definitionOf(cloud).refusesWholeRequests;
export const joinsUnheld = (cloud: CloudName): boolean => definitionOf(cloud).joinsUnheld;

const NO_ZONES = new Set(CLOUD_DEFINITIONS.flatMap(({ noZone }) => noZone ?? []));

/** Whether this value of the zone label says that the node is in no zone. */
export const isNoZone = (zone: string): boolean => NO_ZONES.has(zone);
