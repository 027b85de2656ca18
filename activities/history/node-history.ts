/** Records what a node's workflow has done. Its entries come with activities that it runs anyway. */
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { MachineRef } from '../../model/clouds/machine-ref.ts';
import type { HistoryEntry } from '../../model/history/entry.ts';
import { markChanges, type MarkedNode } from '../../model/history/node-entries.ts';
import { nodeWorkflowId } from '../../model/messages/names.ts';
import { isForeignId } from '../../model/migration/foreign-machine.ts';
import { briefly } from '../briefly.ts';
import type { Dependencies } from '../dependencies.ts';
import type { NewEntry } from './recorder.ts';
import type { NodeView } from '../kubernetes/nodes/sync.ts';

type Tools = Pick<Dependencies, 'cloud' | 'config' | 'history'>;

export interface NodeHistory {
  entries: HistoryEntry[];
  /** The Node as the workflow last read it. */
  known?: MarkedNode;
}

/** A machine that was adopted, or that an earlier release bought, is removed at the price that the catalog has now. */
export function recordNodeHistory(
  tools: Tools,
  machine: MachineRef,
  history?: NodeHistory,
  node?: NodeView,
): Promise<void> {
  const about = { machine: machine.id, node: node?.name, workflowId: nodeWorkflowId(machine.id) };
  const changes = history && node ? markChanges(history.known ?? {}, node) : [];
  const entries = [...(history?.entries ?? []), ...changes].map((entry) => ({ ...about, ...entry }));
  const priced = async (entry: NewEntry) => {
    if (entry.kind !== 'removal' || entry.priceMicros !== undefined || isForeignId(machine.id)) return entry;
    const price = await catalogPrice(tools, machine).catch(() => undefined);
    return { ...entry, priceMicros: price && -price };
  };
  return briefly(Promise.all(entries.map(priced)).then((all) => tools.history.record(...all)));
}

async function catalogPrice({ cloud, config }: Tools, machine: MachineRef): Promise<PriceMicros | undefined> {
  const profile = config().profiles.find(({ name }) => name === machine.profile);
  const type = profile && (await cloud.instanceTypes(profile)).find(({ name }) => name === machine.instanceType);
  return type?.offerings.find(
    ({ zone, capacityType, reservationId }) =>
      zone === machine.zone && capacityType === machine.capacityType && reservationId === machine.reservationId,
  )?.priceMicros;
}
