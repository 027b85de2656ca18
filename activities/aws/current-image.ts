import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { CurrentImage } from '../../model/clouds/provider.ts';
import type { LiveConfig, Profile } from '../../model/config/config.ts';
import { flavourOf, type ImageSource, imageSourceOf } from '../../model/clouds/aws/images.ts';
import { type Cached, cached } from '../cached.ts';
import type { AwsClients } from './clients.ts';
import { readAwsCluster } from './cluster.ts';
import type { Discovery } from './discovery.ts';
import { imageIdAt, readImageId } from './images.ts';

/** Tracks each image that is asked about, and records when its id changes. */
export function followImages(
  clients: AwsClients,
  discovery: Discovery,
  config: () => LiveConfig,
  log: Logger,
): (profile: Profile, instanceType: string) => Promise<CurrentImage | undefined> {
  /** By profile and kind of hardware, so that going back to an earlier image source also counts as a change. */
  const followed = new Map<string, { source: ImageSource; read: Cached<{ image?: CurrentImage }> }>();

  function follow(source: ImageSource) {
    let image: CurrentImage | undefined;
    const load = async () => {
      // Nothing after this may come from a cache: a machine launched before `sinceMs` must not have a newer image.
      const sinceMs = Date.now();
      const id = await imageIdAt(source, await readAwsCluster(clients.eks, config()), (key) =>
        readImageId(clients, key),
      );
      if (id !== image?.id) image = { id, sinceMs };
      return { image };
    };
    const maxAge = () => config().sweep.interval;
    return cached<{ image?: CurrentImage }>(log, {
      what: `the image ${JSON.stringify(source)}`,
      maxAge,
      load,
      fallback: {},
    });
  }

  return async ({ name, aws }, instanceType) => {
    const spec = (await discovery.specs().catch(() => undefined))?.get(instanceType);
    const source = spec && imageSourceOf(config().cloud, aws, spec);
    if (!source) return undefined;
    const key = `${name} ${flavourOf(spec)}`;
    const known = followed.get(key);
    const read = known && isDeepStrictEqual(known.source, source) ? known.read : follow(source);
    followed.set(key, { source, read });
    return (await read()).image;
  };
}
