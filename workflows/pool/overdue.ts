import type { Shortfall } from '../../model/clouds/provider.ts';
import type { PoolState } from './state.ts';

/** How `operation.what` begins when the target size is being raised. It is in carried state, so it must not change. */
export const GROWING = 'grow';

/**
 * What a launch is told when it has waited too long for its turn. A cloud may take minutes over one scale-up, so waiting
 * for one of Neap's that is going well shows no lack of capacity. Any other busy pool is avoided for a while.
 */
export function overdueShortfall(name: string, state: PoolState, busy: boolean, nowMs: number): Shortfall {
  const { raise, operation, failure, growsUntilMs = 0 } = state;
  const isGrowing = (raise !== undefined || operation?.what.startsWith(GROWING)) && !failure && nowMs < growsUntilMs;
  return busy && !isGrowing
    ? { cause: 'capacity', message: `pool ${name} stayed busy` }
    : { cause: 'expired', message: 'the launch waited too long' };
}
