/** What the infrastructure provider's own objects say of a group. */
import type { Logger } from 'pino';
import { type ClusterApiSettings, DEFAULT_POOL_KINDS } from '../../model/clouds/clusterapi/config.ts';
import type { Infrastructure, Scalable } from '../../model/clouds/clusterapi/objects.ts';
import { templateOf } from '../../model/clouds/clusterapi/template.ts';
import type { NodeTemplate } from '../../model/clouds/node-groups/api.ts';
import { memoized } from '../../model/collections/memo.ts';
import { messageOf } from '../../model/text/errors.ts';
import { cached } from '../cached.ts';
import { ApiError } from '../kubernetes/api/client.ts';
import type { Management } from './management.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

const MOST_POOLS = 1000;

const referenceOf = ({ spec }: Scalable) => spec.template.spec.infrastructureRef;

/** Repeating the read will not help. */
const isUnreadable = (error: unknown) => error instanceof ApiError && (error.code === 403 || error.code === 404);

/** The annotations alone will do if they give the size, so the role need not allow reading templates. */
export async function readTemplate(management: Management, scalable: Scalable): Promise<NodeTemplate> {
  const infrastructure = await management.infrastructure(referenceOf(scalable)).catch((error: unknown) => {
    const { cpu, memory } = templateOf(scalable, {}).capacity;
    if (isUnreadable(error) && cpu && memory) return {};
    throw error;
  });
  return templateOf(scalable, infrastructure);
}

/**
 * Says why a MachinePool cannot remove a named machine. The infrastructure provider chooses what a lower size removes,
 * and Cluster API's contract does not oblige it to read the mark, so only kinds that are known to do so are accepted.
 */
export function poolRefusals(management: Management, log: Logger) {
  const readerOf = memoized(MOST_POOLS, (reference) =>
    cached<Infrastructure>(log, {
      what: "a MachinePool's infrastructure",
      maxAge: MINUTE_MS,
      load: () => management.infrastructure(JSON.parse(reference) as ReturnType<typeof referenceOf>),
    }),
  );

  return async (
    pool: Scalable,
    { machinePoolKinds = DEFAULT_POOL_KINDS }: ClusterApiSettings,
  ): Promise<string | undefined> => {
    const reference = referenceOf(pool);
    const { kind, name } = reference;
    if (!machinePoolKinds.includes(kind))
      return `it cannot remove a named machine: ${kind} is not known to remove marked Machines first; if it does, add it to clusterapi.machinePoolKinds`;
    try {
      const { status } = await readerOf(JSON.stringify(reference))();
      if (status?.infrastructureMachineKind) return undefined;
      return `it cannot remove a named machine: ${kind} ${name} has no status.infrastructureMachineKind, so the pool has no Machines`;
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      return `it is not known to remove a named machine: ${messageOf(error)}`;
    }
  };
}
