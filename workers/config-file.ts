import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Logger } from 'pino';
import { connectionSettingsOf } from '../model/clouds/blocks.ts';
import { forLiveCluster, MAX_CONFIG_BYTES, parseConfig } from '../model/config/document.ts';
import type { Config, LiveConfig } from '../model/config/config.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { followFile } from './follow-file.ts';

export async function readConfigText(path: string): Promise<string> {
  const bytes = await buffer(createReadStream(path, { end: MAX_CONFIG_BYTES })).catch((error: unknown) => {
    throw new UserError(`cannot read the configuration: ${messageOf(error)}`);
  });
  if (bytes.length > MAX_CONFIG_BYTES) throw new UserError(`${path}: a configuration may be 1 MiB at most`);
  return new TextDecoder().decode(bytes);
}

export const readConfig = async (path: string): Promise<Config> => parseConfig(await readConfigText(path), path);

/** These say which machines and which state are ours, and how the cloud is reached. They are read only at start. */
function identityOf(config: LiveConfig): Record<string, unknown> {
  const { cluster, cloud, namespace } = config;
  const connection = connectionSettingsOf(config).map(([path, value]) => [path, JSON.stringify(value)] as const);
  return { cluster, cloud, namespace, ...Object.fromEntries(connection) };
}

/** The configuration in force. A change to the file takes effect by itself; a bad one leaves the last good one. */
export class ConfigFile {
  current: LiveConfig;
  /** Whether the file now holds something that was refused. */
  refused = false;
  readonly #path: string;

  private constructor(path: string, config: LiveConfig) {
    this.#path = path;
    this.current = config;
  }

  static async open(path: string): Promise<ConfigFile> {
    return new ConfigFile(path, forLiveCluster(await readConfig(path), path));
  }

  follow(log: Logger, stop: AbortSignal): void {
    const reload = async () => {
      try {
        await this.#reload();
        this.refused = false;
        log.info({ event: 'ConfigLoaded' }, `Loaded the changed configuration from ${this.#path}`);
      } catch (error) {
        this.refused = true;
        log.error({ event: 'ConfigRefused' }, `Keeping the last good configuration: ${messageOf(error)}`);
      }
    };
    followFile(this.#path, stop, () => void reload());
  }

  async #reload(): Promise<void> {
    const next = forLiveCluster(await readConfig(this.#path), this.#path);
    const [before, after] = [identityOf(this.current), identityOf(next)];
    const key = Object.keys({ ...before, ...after }).find((each) => before[each] !== after[each]);
    if (key) throw new UserError(`${this.#path}: ${key} cannot change while Neap runs; restart it to change that`);
    this.current = next;
  }
}
