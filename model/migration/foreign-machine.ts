/**
 * A foreign node is one that Neap did not buy. Its provider id may be missing or of an unknown cloud, so it is known by
 * its Node's uid. No cloud has a machine of such an id, so no call made with it could terminate anything.
 */
const PREFIX = 'foreign-';

export const foreignIdOf = (nodeUid: string): string => PREFIX + nodeUid;

export const isForeignId = (machineId: string): boolean => machineId.startsWith(PREFIX);
