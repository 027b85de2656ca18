/** The worker's side of keeping users' boot data out of workflow history. */
import { setTimeout as sleep } from 'node:timers/promises';
import { maskBootData, type RecordedSettings, restoredSettings } from '../model/clouds/boot-data.ts';
import type { Shortfall } from '../model/clouds/provider.ts';
import type { Config, NodeSettings } from '../model/config/config.ts';
import { messageOf } from '../model/text/errors.ts';
import { isMapping } from '../model/collections/mapping.ts';

/** A changed ConfigMap reaches each pod at its own time, so the dispatcher may have it first. */
const CONFIG_LAG_MS = 10_000;
const POLL_MS = 100;

type CurrentConfig = () => Pick<Config, 'profiles'>;

/**
 * Calls `use` with exactly the boot data that was planned with, taken from this worker's configuration. If that has
 * other boot data, the cloud is not called, and the dispatcher plans again.
 */
export async function withRestoredSettings<Result>(
  config: CurrentConfig,
  { profile, settings: recorded }: { profile: string; settings: RecordedSettings },
  use: (settings: NodeSettings) => Promise<Result>,
  timeoutMs = CONFIG_LAG_MS,
): Promise<Result | { kind: 'refused'; shortfall: Shortfall }> {
  for (const endMs = Date.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const settings = restoredSettings(recorded, config().profiles);
    if (settings) return use(settings);
    if (Date.now() >= endMs) break;
  }
  const message = `the worker's configuration does not have the boot data that profile ${profile} had when this was planned`;
  return { kind: 'refused', shortfall: { cause: 'stale', message } };
}

/** Wherever a result quotes the cloud, the text is in a field named `message`. */
function maskMessages(value: unknown, mask: (message: string) => string): unknown {
  if (!isMapping(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [
    key,
    key === 'message' && typeof inner === 'string' ? mask(inner) : maskMessages(inner, mask),
  ]);
  return Object.fromEntries(entries);
}

/** The same activity, with boot data masked in its result's messages and in its error. */
export function maskingBootData<Args extends unknown[], Result>(
  config: CurrentConfig,
  activity: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    const before = config().profiles;
    const mask = (message: string) => maskBootData(message, [...before, ...config().profiles]);
    return activity(...args).then(
      (result) => maskMessages(result, mask) as Result,
      (error: unknown) => Promise.reject(new Error(mask(messageOf(error)))),
    );
  };
}
