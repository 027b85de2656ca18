import type { Window } from '../../model/config/disruption.ts';
import { coversReason, type Reason } from '../../model/disruption/reasons.ts';
import type { Config } from '../../model/config/config.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { endOfStretchMs, nextStartMs } from '../../model/config/schedule.ts';
import { formatTime } from '../../model/text/wording.ts';

const named = ({ schedule, timeZone }: Window) => `"${schedule}" (${timeZone})`;

function blockerAmong(windows: readonly Window[], reason: Reason, nowMs: number): Blocker | undefined {
  const { allow = [], freeze = [] } = Object.groupBy(
    windows.filter(({ reasons }) => coversReason(reasons, reason)),
    ({ kind }) => kind,
  );
  const windowClosed = (detail: string): Blocker => ({
    kind: 'window',
    detail,
    remedy: 'Wait, or change disruption.windows.',
  });
  for (const window of freeze) {
    const endMs = endOfStretchMs(window, nowMs);
    if (endMs !== undefined)
      return windowClosed(`the freeze window ${named(window)} holds ${reason} until ${formatTime(endMs)}`);
  }
  if (allow.length === 0 || allow.some((window) => endOfStretchMs(window, nowMs) !== undefined)) return undefined;
  const next = allow.reduce((a, b) => (nextStartMs(b, nowMs) < nextStartMs(a, nowMs) ? b : a));
  return windowClosed(
    `${reason} waits for the window ${named(next)}, which opens at ${formatTime(nextStartMs(next, nowMs))}`,
  );
}

/** Both the cluster's windows and the profile's have to be open. */
export function windowBlocker(config: Config, reason: Reason, profile: string, nowMs: number): Blocker | undefined {
  const own = config.profiles.find(({ name }) => name === profile)?.disruption.windows ?? [];
  return blockerAmong(config.disruption.windows, reason, nowMs) ?? blockerAmong(own, reason, nowMs);
}
