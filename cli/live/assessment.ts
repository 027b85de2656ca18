/** The input of `neap report`, the observer and `neap migrate check`: from a live cluster, or else from files. */
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Cloud } from '../../model/clouds/provider.ts';
import { forLiveCluster } from '../../model/config/document.ts';
import { podRecord } from '../../model/kubernetes/pods/pod.ts';
import type { ZoneCordon } from '../../model/stored/zone-cordon.ts';
import { openCloud } from '../cloud.ts';
import { type ClusterOptions, withCluster } from '../cluster.ts';
import { Input } from '../input/input.ts';
import { type Given, readGiven, type Settings, settingsOf } from '../input/settings.ts';
import { type FileOptions, readFiles } from '../plan/command.ts';
import { askCatalogs } from './catalogs.ts';
import { readCordonedZones } from './cordoned-zones.ts';
import { listObjects } from './objects.ts';

export type SourceOptions = ClusterOptions & Partial<FileOptions>;

interface LiveCluster {
  objects: KubernetesObject[];
  cordonedZones: ZoneCordon[];
}

interface Read {
  input: Input;
  settings: Settings;
}

/** With a `cloud`, prices are its own. */
export async function inputOfCluster(
  { objects, cordonedZones }: LiveCluster,
  given: Given,
  cloud?: Cloud,
): Promise<Read> {
  const pods = objects.values().flatMap((object) => (object.kind === 'Pod' ? [podRecord(object)!] : []));
  const catalogs = cloud && given.config && (await askCatalogs(cloud, given.config, pods));
  return { input: Input.ofCluster(objects, cordonedZones), settings: settingsOf(given, catalogs) };
}

export async function readInput({ filename, ...options }: SourceOptions): Promise<Read> {
  if (filename) return readFiles({ ...options, filename });
  const given = await readGiven(options);
  const live = given.config && !given.types && forLiveCluster(given.config, options.config!);
  return withCluster(options, async (kube) => {
    const cloud = live ? await openCloud(kube, live) : undefined;
    const objects = await listObjects(kube, settingsOf(given).config.pods);
    const cordonedZones = await readCordonedZones(kube, given.config?.namespace);
    return inputOfCluster({ objects, cordonedZones }, given, cloud);
  });
}
