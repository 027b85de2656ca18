import { storedFiles } from '../files.ts';

export const { pathOf, textOf, read, named, configOf } = storedFiles('v2');

export const dataOf = (configMap) => named('config-maps.yaml', configMap).data;

/** When the leader last published its status. */
export const WRITTEN_MS = Date.parse(JSON.parse(dataOf('neap-status')['status.json']).updatedAt);

export const kube = { get: async (path) => named('config-maps.yaml', path.split('/').at(-1)) };
