import pLimit from 'p-limit';
import type { RecordedSettings } from '../../model/clouds/boot-data.ts';
import { isSameMachine } from '../../model/clouds/machine-ref.ts';
import type { Machine } from '../../model/clouds/provider.ts';
import type { Millis } from '../../model/text/duration.ts';
import { messageOf } from '../../model/text/errors.ts';
import { growSignal, type PoolRequest, poolStartOptions } from '../../model/messages/pool.ts';
import {
  type Growth,
  type Pool,
  type PoolApi,
  type PoolCall,
  type PoolSpec,
  runningIn,
} from '../../model/clouds/pool-provider.ts';
import { maskingBootData, withRestoredSettings } from '../boot-data.ts';
import type { Dependencies } from '../dependencies.ts';
import { checkTermination, type RemovalTarget } from '../kubernetes/drain/removal-check.ts';
import { CHANGED, DONE, retry } from './outcomes.ts';
import { unlistedNode } from './unlisted-node.ts';

const CHECKS_AT_ONCE = 8;

/** A pool as its workflow sees it. A thousand whole machines in every read would swell the history. */
export interface PoolView extends Pick<Pool, 'name' | 'target' | 'busy' | 'failure' | 'broken'> {
  running: number;
  /** The end of each machine's id, with its creation time where ids are used again. Terminating machines included. */
  marks: string[];
  /** The running machines that were not among the `knownMarks` that the workflow passed. */
  fresh: Machine[];
  /** Set for a node group. `lagMs` is how long its reads may take to show a call that must not be repeated. */
  group?: { min: number; max: number; lagMs?: Millis };
}

export interface PoolReading {
  pool?: PoolView | 'foreign';
  /** `patience` is how long machines may take to appear, and `emptyFor` how long an empty pool is kept. */
  patience: Millis;
  emptyFor: Millis;
  /** How long an empty pool is kept after the cloud refused its last machines. Absent from an older worker's result. */
  refusedFor?: Millis;
}

/** `idle`: the cloud was not called. */
type PoolRemoval = PoolCall & { leaving: string[]; refused: string[]; idle?: true };

const markOf = ({ id, createdAtMs }: Machine) => id.slice(-12) + (createdAtMs?.toString(36) ?? '');

/** Each call that changes a pool reads it first, and is dropped if the pool is not ours or not as the workflow saw it. */
export function poolActivities({ cloud, kube, temporal, config }: Dependencies) {
  const api = (): PoolApi => {
    if (cloud.sells !== 'pools') throw new Error('the configured cloud has no node pools');
    return cloud.api;
  };
  /** After an activity that threw, a node group may be left as it is for minutes, in case the call was made. */
  const asUnsent = (error: unknown): PoolCall => {
    if (api().listsGroups) return retry(messageOf(error));
    throw error;
  };
  const change = async (name: string, holds: (pool: Pool) => boolean, call: (pool: Pool) => Promise<PoolCall>) => {
    const pool = await api().pool(name).catch(asUnsent);
    if (typeof pool !== 'object') return CHANGED;
    if ('kind' in pool) return pool;
    return holds(pool) ? call(pool) : CHANGED;
  };
  async function takeBackUnlessUnlisted(pool: Pool): Promise<PoolCall> {
    try {
      const node = api().trustsOneList && (await unlistedNode(kube, pool));
      if (node) return retry(`the cloud does not list the machine of node ${node}, which is Ready`);
    } catch (error) {
      return retry(messageOf(error));
    }
    return api().takeBack(pool);
  }

  /** Reads the pool, and for each target all that forbids a termination. Undefined if the pool is gone or not ours. */
  async function checkRemovals(name: string, targets: readonly RemovalTarget[]) {
    const pool = await api().pool(name);
    if (typeof pool !== 'object') return undefined;
    const running = new Map(runningIn(pool).map((machine) => [machine.id, machine]));
    const verdicts = await pLimit(CHECKS_AT_ONCE).map(targets, async (target) => {
      const found = running.get(target.machine.id);
      if (!found) return 'leaving';
      if (!isSameMachine(found, target.machine)) return 'refused';
      return (await checkTermination(kube, config(), target)) ? 'refused' : 'allowed';
    });
    return { pool, verdicts };
  }

  return {
    async askPool(request: PoolRequest): Promise<void> {
      await temporal.workflow.signalWithStart('pool', {
        ...poolStartOptions(request.spec.name),
        signal: growSignal,
        signalArgs: [request],
      });
    },

    readPool: maskingBootData(config, async (name: string, knownMarks?: string[]): Promise<PoolReading> => {
      const found = await api().pool(name);
      const { launch, pools, backoff } = config();
      const policy = { patience: launch.registrationTimeout, emptyFor: pools.emptyFor, refusedFor: backoff.capacity };
      if (typeof found !== 'object') return { ...policy, pool: found };
      const { target, busy, failure, broken, machines } = found;
      const running = runningIn(found);
      const known = new Set(knownMarks);
      const fresh = knownMarks ? running.filter((machine) => !known.has(markOf(machine))) : [];
      const marks = machines.filter(({ state }) => state !== 'gone').map(markOf);
      const { group: limits } = found;
      const group = limits && {
        min: limits.min,
        max: limits.max,
        ...(limits.sendsDeltas && { lagMs: launch.cloudLag }),
      };
      return { ...policy, pool: { name, target, busy, failure, broken, running: running.length, marks, fresh, group } };
    }),

    followOperation: maskingBootData(config, (handle: string) => api().operation(handle)),

    /** A pool is made empty, and its name derives from its boot data. So a refusal after a lost reply has bought nothing. */
    createPool: maskingBootData(config, (spec: PoolSpec<RecordedSettings>, token: string): Promise<PoolCall> =>
      withRestoredSettings(config, spec, (settings) => api().create({ ...spec, settings }, token)),
    ),

    growPool: maskingBootData(config, (name: string, growth: Growth) =>
      change(
        name,
        ({ target }) => target === growth.from,
        (pool) => api().grow(pool, growth),
      ),
    ),

    takeBack: (name: string) => change(name, (pool) => pool.target > runningIn(pool).length, takeBackUnlessUnlisted),

    deletePool: (name: string) =>
      change(
        name,
        ({ target, machines }) => target === 0 && machines.every(({ state }) => state === 'gone'),
        (pool) => api().delete(pool),
      ),

    /** A request may have waited long for a busy pool, so all that forbids a termination is read again. */
    async removeFromPool(name: string, asked: RemovalTarget[]): Promise<PoolRemoval> {
      const targets = asked.slice(0, api().removesAtOnce);
      const ids = targets.map(({ machine }) => machine.id);
      const checked = (await checkRemovals(name, targets).catch(asUnsent)) ?? CHANGED;
      if ('kind' in checked) return { ...checked, leaving: [], refused: ids };
      const { pool, verdicts } = checked;
      const { leaving = [], refused = [], allowed = [] } = Object.groupBy(ids, (_id, index) => verdicts[index]!);
      if (pool.group) refused.push(...allowed.splice(Math.max(0, pool.target - pool.group.min)));
      if (allowed.length === 0) return { ...DONE, leaving, refused, ...(pool.group && { idle: true }) };
      const { machineIds = allowed, ...call } = await api().remove(pool, allowed);
      return { ...call, leaving: call.kind === 'started' ? [...leaving, ...machineIds] : leaving, refused };
    },
  };
}
