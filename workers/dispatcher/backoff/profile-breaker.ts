import { hash } from 'node:crypto';
import { cloudHashFields } from '../../../model/clouds/blocks.ts';
import type { Backoff } from '../../../model/catalog/backoff.ts';
import { canonicalJson } from '../../../model/stored/canonical-json.ts';
import type { Config, Profile } from '../../../model/config/config.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import { retryDelay } from '../../../model/retry-delay.ts';
import type { Purchase } from '../state/admission.ts';
import type { RegistrationRecord } from '../../../model/stored/state.ts';

/** This many machines, with none becoming usable since they were ordered, put their profile in probe mode. */
const FAILURES_TO_TRIP = 3;
/** The launches of one plan are ordered, and reach their deadlines, within this time of each other. */
const BATCH_SPREAD_MS = 10_000;
const LONGEST_WAIT_MS = 30 * 60_000;
/**
 * A new leader checks the open launches again. Remembering this many machines keeps it from counting their failures
 * twice and entering probe mode.
 */
const REMEMBERED_MACHINES = 20;

interface JoinFailures {
  count: number;
  /** When the last machine was given up on. */
  lastMs: number;
  message: string;
  onlyGpus?: boolean;
}

/** The settings that may decide whether a machine joins. Stored, so fields are only added. */
export function joinVersion(profile: Profile, { launch }: Config): string {
  const { requirements, startupTaints, resources, maxNodeSize } = profile;
  const { registration } = cloudHashFields(profile);
  const settings = [settingsStamp(profile), requirements, startupTaints, resources, maxNodeSize, ...registration];
  return hash('sha256', canonicalJson([...settings, launch.registrationTimeout])).slice(0, 12);
}

const asProbe = ({ order, pods, ...rest }: Purchase): Purchase => ({
  ...rest,
  pods: pods.slice(0, 1),
  order: {
    ...order,
    request: { ...order.request, count: 1 },
    bookings: order.bookings.slice(0, 1),
    reason: `One machine only, as a probe, since those of its profile keep failing to join. ${order.reason}`,
  },
});

interface BreakerHooks {
  config: () => Config;
  save: (list: RegistrationRecord[]) => void;
  /** When the profile's machines that have neither become usable nor failed were ordered. */
  underWay: (profile: string) => number[];
}

/**
 * A circuit breaker. It counts the machines that fail to join the cluster, and if they keep failing, limits their
 * profile to one machine (a probe) at a time.
 */
export class ProfileBreaker {
  readonly #records: Map<string, RegistrationRecord>;
  readonly #hooks: BreakerHooks;
  #followed: Config | undefined;
  readonly #now: () => number;

  constructor(stored: RegistrationRecord[], hooks: BreakerHooks, now = Date.now) {
    this.#now = now;
    this.#records = new Map(stored.map((record) => [record.profile, record]));
    this.#hooks = hooks;
  }

  /** Under its present settings, the profile's machines that have failed since one last became usable. */
  failuresOf(profile: string): JoinFailures | undefined {
    const { failures } = this.#records.get(profile) ?? {};
    return (
      failures && {
        count: failures.count,
        lastMs: failures.lastMs,
        message: failures.message,
        onlyGpus: failures.onlyGpus,
      }
    );
  }

  isProbing(profile: string): boolean {
    return this.#records.get(profile)?.failures?.trippedMs !== undefined;
  }

  /** Starts the profiles whose settings have changed afresh, and returns those of them that had failures. */
  followConfig(): string[] {
    const config = this.#hooks.config();
    if (config === this.#followed) return [];
    this.#followed = config;
    const before = new Map(this.#records);
    this.#records.clear();
    for (const profile of config.profiles) {
      const [known, version] = [before.get(profile.name), joinVersion(profile, config)];
      const fresh = { profile: profile.name, version, sinceMs: known ? this.#now() : 0, lastUsableMs: 0 };
      this.#records.set(profile.name, known?.version === version ? known : fresh);
    }
    this.#save();
    return [...before.values()]
      .filter((record) => record.failures && record !== this.#records.get(record.profile))
      .map(({ profile }) => profile);
  }

  /** `joinedMs` is when its Node was made, so that a new leader does not take an old success for a new one. */
  noteUsable(profile: string, orderedMs: number, joinedMs: number): void {
    const record = this.#recordFor(profile, orderedMs);
    const atMs = Math.max(orderedMs, joinedMs);
    if (!record || atMs <= record.lastUsableMs) return;
    record.lastUsableMs = atMs;
    if (atMs >= (record.failures?.orderedMs ?? Infinity)) record.failures = undefined;
    this.#save();
  }

  noteFailure(profile: string, orderedMs: number, machineId: string, message: string, hasGpus = false): void {
    const record = this.#recordFor(profile, orderedMs);
    // A failure shows only at the registration timeout, long after the successes of the same batch. Those would
    // otherwise look like failures in a row.
    if (!record || orderedMs <= record.lastUsableMs || record.failures?.machines.includes(machineId)) return;
    const { count = 0, probes = 0, machines = [], trippedMs, orderedMs: earlierMs = 0 } = record.failures ?? {};
    record.failures = {
      count: count + 1,
      lastMs: this.#now(),
      message,
      orderedMs: Math.max(orderedMs, earlierMs),
      machines: [...machines, machineId].slice(-REMEMBERED_MACHINES),
      trippedMs: trippedMs ?? (count + 1 >= FAILURES_TO_TRIP ? this.#now() : undefined),
      probes: probes + Number(orderedMs > Math.max(trippedMs ?? Infinity, earlierMs)),
      onlyGpus: (hasGpus && (count === 0 || record.failures?.onlyGpus)) || undefined,
    };
    this.#save();
  }

  /** One back-off for each profile in probe mode whose probe is still starting, or is not due yet. */
  backoffs(): Backoff[] {
    const { config, underWay } = this.#hooks;
    const firstWait = config().backoff.probe;
    return [...this.#records.values()].flatMap(({ profile, sinceMs, failures }) => {
      if (failures?.trippedMs === undefined) return [];
      const waitMs = retryDelay({ firstMs: firstWait, maxMs: LONGEST_WAIT_MS }, failures.probes);
      const isOut = underWay(profile).some((orderedMs) => orderedMs >= sinceMs);
      const untilMs = (isOut ? this.#now() : failures.lastMs) + waitMs;
      const message = `the ${failures.onlyGpus ? 'GPU ' : ''}machines of profile ${profile} keep failing to join, so it buys one at a time until one does; last, ${failures.message}`;
      const scope = failures.onlyGpus ? { profile, minGpus: 1 } : { profile };
      return untilMs > this.#now() ? [{ scope, cause: 'probe' as const, message, untilMs }] : [];
    });
  }

  /**
   * Cuts the purchases of a profile in probe mode to one machine, or to none if no probe is due. The cheapest is tried
   * first and the others in turn, so that one broken instance type cannot keep the whole profile in probe mode.
   */
  allowedNow(purchases: readonly Purchase[]): Purchase[] {
    const waiting = new Set(this.backoffs().map(({ scope }) => scope.profile));
    const probes = [...this.#records.values()].flatMap(({ profile, failures }) => {
      if (failures?.trippedMs === undefined || waiting.has(profile)) return [];
      const own = purchases
        .filter((purchase) => purchase.order.request.profile === profile && this.#isSuspect(purchase))
        .sort((a, b) => a.order.request.priceMicros - b.order.request.priceMicros);
      const chosen = own[failures.probes % own.length];
      return chosen ? [asProbe(chosen)] : [];
    });
    const isFree = (profile: string) => !this.isProbing(profile) && !this.#awaitsBatch(profile);
    return [...purchases.filter((each) => !this.#isSuspect(each) || isFree(each.order.request.profile)), ...probes];
  }

  /** GPU machines fail for reasons of their own, such as a missing device plugin, which must not hold up the rest. */
  #isSuspect({ order }: Purchase): boolean {
    return !this.#records.get(order.request.profile)?.failures?.onlyGpus || order.each.gpus > 0;
  }

  /**
   * Whether more machines of a batch that has begun to fail are still starting. The first failures would otherwise be
   * bought again, just before the rest put the profile in probe mode.
   */
  #awaitsBatch(profile: string): boolean {
    const { failures } = this.#records.get(profile) ?? {};
    if (!failures || failures.lastMs + BATCH_SPREAD_MS < this.#now()) return false;
    return this.#hooks
      .underWay(profile)
      .some((orderedMs) => Math.abs(orderedMs - failures.orderedMs) < BATCH_SPREAD_MS);
  }

  /** A machine says nothing about settings that have changed since it was ordered. */
  #recordFor(profile: string, orderedMs: number): RegistrationRecord | undefined {
    const record = this.#records.get(profile);
    return record && orderedMs >= record.sinceMs ? record : undefined;
  }

  #save(): void {
    this.#hooks.save([...this.#records.values()]);
  }
}
