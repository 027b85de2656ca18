import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { connectionSettingsOf } from '../model/clouds/blocks.ts';
import { forLiveCluster, MAX_CONFIG_BYTES, parseConfig } from '../model/config/document.ts';
import type { Config, LiveConfig } from '../model/config/config.ts';
import { withStoredProfiles } from '../model/config/profiles/in-force.ts';
import type { StoredProfile } from '../model/stored/profiles.ts';
import { decoderFor } from '../model/text/decoder.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { followFile } from './follow-file.ts';

export async function readConfigText(path: string): Promise<string> {
  const bytes = await buffer(createReadStream(path, { end: MAX_CONFIG_BYTES })).catch((error: unknown) => {
    throw new UserError(`cannot read the configuration: ${messageOf(error)}`);
  });
  if (bytes.length > MAX_CONFIG_BYTES) throw new UserError(`${path}: a configuration may be 1 MiB at most`);
  return decoderFor(bytes).decode(bytes);
}

export const readConfig = async (path: string): Promise<Config> => parseConfig(await readConfigText(path), path);

/** These say which machines and which state are ours, and how the cloud is reached. They are read only at start. */
function identityOf(config: Config): Record<string, unknown> {
  const { cluster, cloud, namespace } = config;
  const connection = connectionSettingsOf(config).map(([path, value]) => [path, JSON.stringify(value)] as const);
  return { cluster, cloud, namespace, ...Object.fromEntries(connection) };
}

/** The first key that differs, of those that a running Neap refuses to change. */
export function keyThatNeedsRestart(from: Config, to: Config): string | undefined {
  const [before, after] = [identityOf(from), identityOf(to)];
  return Object.keys({ ...before, ...after }).find((each) => before[each] !== after[each]);
}

/** The configuration in force. A change to the file takes effect by itself; a bad one leaves the last good one. */
export class ConfigFile {
  /** The last good file. */
  file: LiveConfig;
  /** The accepted Profile objects. */
  objects: readonly StoredProfile[] = [];
  /** The two together. It is the same object until one of them changes. */
  current: LiveConfig;
  /** Whether the file now holds something that was refused. */
  refused = false;
  onRefusal?: (why: string) => void;
  readonly #path: string;

  private constructor(path: string, config: LiveConfig) {
    this.#path = path;
    this.current = this.file = config;
  }

  static async open(path: string): Promise<ConfigFile> {
    return new ConfigFile(path, forLiveCluster(await readConfig(path), path));
  }

  /** Undefined, for a ConfigMap that has gone or is damaged, leaves the last ones. */
  takeObjects(objects: readonly StoredProfile[] | undefined): void {
    if (!objects || isDeepStrictEqual(objects, this.objects)) return;
    this.objects = objects;
    this.current = withStoredProfiles(this.file, objects);
  }

  follow(log: Logger, stop: AbortSignal): void {
    const reload = async () => {
      try {
        await this.#reload();
        this.refused = false;
        log.info({ event: 'ConfigLoaded' }, `Loaded the changed configuration from ${this.#path}`);
      } catch (error) {
        this.refused = true;
        this.onRefusal?.(messageOf(error));
        log.error({ event: 'ConfigRefused' }, `Keeping the last good configuration: ${messageOf(error)}`);
      }
    };
    followFile(this.#path, stop, () => void reload());
  }

  async #reload(): Promise<void> {
    const next = forLiveCluster(await readConfig(this.#path), this.#path);
    const key = keyThatNeedsRestart(this.file, next);
    if (key) throw new UserError(`${this.#path}: ${key} cannot change while Neap runs; restart it to change that`);
    this.file = next;
    this.current = withStoredProfiles(next, this.objects);
  }
}
