/** What Neap needs in its Temporal namespace besides workflows. */
import { type Client, type Connection, ScheduleAlreadyRunning } from '@temporalio/client';
import type { Millis } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { SEARCH_ATTRIBUTE, SWEEP_ID, TASK_QUEUE } from '../../model/messages/names.ts';
import { GRPC, hasCode } from './client.ts';

/** `temporal.api.enums.v1.IndexedValueType`. */
const INDEXED_TYPE = { KEYWORD: 2, BOOL: 5 } as const;

export async function registerSearchAttributes(temporal: Client): Promise<void> {
  const { operatorService } = temporal.connection as Connection;
  const { namespace } = temporal.options;
  // Checked with a search, since listing the attributes needs operator rights, which a namespace's API key may lack.
  const missing = async () => {
    const all = Object.values(SEARCH_ATTRIBUTE);
    const known = (some: typeof all) =>
      temporal.workflow
        .count(some.map(({ name }) => `${name} IS NULL`).join(' AND '))
        .then(Boolean, (error: unknown) => {
          if (hasCode(error, GRPC.invalidArgument)) return false;
          throw error;
        });
    if (await known(all)) return [];
    const isKnown = await Promise.all(all.map((attribute) => known([attribute])));
    return all.filter((_attribute, index) => !isKnown[index]);
  };
  const wanted = await missing();
  if (wanted.length === 0) return;
  try {
    const searchAttributes = Object.fromEntries(wanted.map(({ name, type }) => [name, INDEXED_TYPE[type]]));
    await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    // Another replica may have got there first.
    if ((await missing()).length === 0) return;
    const names = wanted.map(({ name, type }) => `${name} (${type.toLowerCase()})`).join(', ');
    throw new UserError(
      `cannot add the search attributes ${names} to Temporal namespace "${namespace}": ${messageOf(error)}`,
    );
  }
}

export async function scheduleSweep(temporal: Client, interval: Millis): Promise<void> {
  const spec = { intervals: [{ every: Math.ceil(interval / 1000) * 1000 }] };
  try {
    await temporal.schedule.create({
      scheduleId: SWEEP_ID,
      spec,
      action: {
        type: 'startWorkflow',
        workflowType: 'sweep',
        workflowId: SWEEP_ID,
        taskQueue: TASK_QUEUE.workflows,
        staticSummary: 'Garbage collection',
      },
      policies: { overlap: 'SKIP', catchupWindow: '1m' },
      state: { triggerImmediately: true },
    });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    await temporal.schedule.getHandle(SWEEP_ID).update((schedule) => ({ ...schedule, spec }));
  }
}
