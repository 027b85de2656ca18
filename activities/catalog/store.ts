/** The last good types and prices, in a ConfigMap, so that a restart during an outage of a price list loses none. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { V1ConfigMap } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import * as z from 'zod';
import { messageOf } from '../../model/text/errors.ts';
import { CATALOG_NAME } from '../../model/kubernetes/keys.ts';
import { readJson } from '../../model/config/validation.ts';
import type { Stored } from '../cached.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { configMapsPath, writeKeys } from '../kubernetes/api/config-maps.ts';

const MAX_UNPACKED_BYTES = 64 * 2 ** 20;

/** A Map is stored as the list of its entries. */
export const storedMap = <Value>(value: z.ZodType<Value>): z.ZodType<ReadonlyMap<string, Value>> =>
  z.array(z.tuple([z.string(), value])).transform((entries) => new Map(entries));

export const storedSet: z.ZodType<ReadonlySet<string>> = z.array(z.string()).transform((items) => new Set(items));

type Region = () => Promise<string> | string;

/** As plain JSON, the catalog of a large region comes near a ConfigMap's limit of 1 MiB. */
async function pack(region: string, value: unknown): Promise<string> {
  const plain: unknown = value instanceof Map || value instanceof Set ? [...value] : value;
  return (await promisify(gzip)(JSON.stringify({ region, value: plain }))).toString('base64');
}

const unpack = async (packed: string): Promise<string> =>
  (await promisify(gunzip)(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES })).toString();

/** Any process may read it. Nothing is written until `save` is called, which only the leader does. */
export class CatalogStore {
  /** By key: whether the last read of that source from the cloud failed. */
  readonly failing = new Map<string, boolean>();
  readonly #unsaved = new Map<string, { value: unknown; region: Region }>();
  readonly #kube: KubeClient;
  readonly #namespace: string;
  readonly #log: Logger;

  constructor(kube: KubeClient, namespace: string, log: Logger) {
    this.#kube = kube;
    this.#namespace = namespace;
    this.#log = log;
  }

  /** An entry that is damaged, or that came with a backup from another region, counts as none. */
  entry<T>(key: string, schema: z.ZodType<T>, region: Region): Stored<T> {
    let last: T | undefined;
    const read = async () => {
      const configMap = await this.#kube.get<V1ConfigMap>(`${configMapsPath(this.#namespace)}/${CATALOG_NAME}`);
      const packed = configMap?.data?.[key];
      if (packed === undefined) return undefined;
      return readJson(z.object({ region: z.literal(await region()), value: schema }), await unpack(packed))?.value;
    };
    return {
      read: () =>
        read().catch((error: unknown) => {
          this.#log.warn(`Could not read ${key} from the ConfigMap ${CATALOG_NAME}: ${messageOf(error)}`);
          return undefined;
        }),
      noteLoaded: (value) => {
        this.failing.set(key, false);
        if (value !== last) this.#unsaved.set(key, { value, region });
        last = value;
      },
      noteFailure: () => this.failing.set(key, true),
    };
  }

  /** Writes what has changed, each key by itself. Those that fail are left for the next call, and the first error is thrown. */
  async save(): Promise<void> {
    const errors: unknown[] = [];
    for (const [key, unsaved] of [...this.#unsaved]) {
      try {
        const packed = await pack(await unsaved.region(), unsaved.value);
        await writeKeys(this.#kube, { namespace: this.#namespace, name: CATALOG_NAME }, { [key]: packed });
        if (this.#unsaved.get(key) === unsaved) this.#unsaved.delete(key);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}
