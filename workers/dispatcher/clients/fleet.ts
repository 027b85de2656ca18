import { isDeepStrictEqual } from 'node:util';
import { type Client, WithStartWorkflowOperation } from '@temporalio/client';
import { checkFleet } from '../../../activities/binding/check.ts';
import { readFleetIdentity } from '../../../activities/binding/identity.ts';
import type { Dependencies } from '../../../activities/dependencies.ts';
import type { Lease } from '../../../activities/kubernetes/api/lease.ts';
import { readState, writeStateInTerm } from '../../../activities/kubernetes/state.ts';
import type { Binding } from '../../../model/stored/binding.ts';
import {
  type Allowances,
  bindUpdate,
  type Commit,
  type Committed,
  commitUpdate,
  type OpenLaunch,
  takeOverUpdate,
} from '../../../model/messages/fleet.ts';
import type { Gang } from '../../../model/messages/gang.ts';
import type { Disruption } from '../../../model/messages/disruption.ts';
import { BINDING_MEMO, FLEET_ID, TASK_QUEUE } from '../../../model/messages/names.ts';
import { registerSearchAttributes } from '../../temporal/setup.ts';
import { askTemporal } from './temporal.ts';
import { hasDetails } from '../../../model/stored/mark.ts';
import type { StoredState } from '../../../model/stored/state.ts';

interface Takeover {
  term: number;
  fleetId: string;
  /** The launches that were open when the term began. */
  inherited: OpenLaunch[];
  moves: Disruption[];
  gangs: Gang[];
  allowances: Allowances;
  stored: StoredState;
}

const pausesIn = ({ paused, pause, evictionPause }: StoredState) => ({
  paused,
  mark: hasDetails(pause) ? pause : undefined,
  evictions: evictionPause && { paused: true, mirrored: true, mark: evictionPause },
});

/** One term's client of the fleet workflow. */
export class FleetClient {
  readonly takeover: Takeover;
  readonly #temporal: Client;
  readonly #signal: AbortSignal;
  readonly #binding: Binding;
  #sequence = 0;

  private constructor(temporal: Client, signal: AbortSignal, binding: Binding, takeover: Takeover) {
    this.#binding = binding;
    this.#temporal = temporal;
    this.#signal = signal;
    this.takeover = takeover;
  }

  /**
   * Takes a term higher than those in the Lease, the state ConfigMap and the fleet workflow, so that losing any of them
   * is safe. Starts the fleet workflow if it is not running.
   */
  static async takeOver(
    { temporal, kube, config, binding }: Dependencies,
    lease: Lease,
    signal: AbortSignal,
  ): Promise<FleetClient> {
    await askTemporal(temporal, signal, () => registerSearchAttributes(temporal));
    checkFleet(temporal, await askTemporal(temporal, signal, () => readFleetIdentity(temporal)), binding);
    for (let floor = 0; ;) {
      const read = await readState(kube, config().namespace);
      const term = await lease.nextTerm(Math.max(floor, read.term));
      // This write fences the last leader's. A ConfigMap that cannot be written must not stop the scaling.
      const stored = await writeStateInTerm(kube, config().namespace, term, {}).catch(() => read);
      if (stored === 'fenced') continue;
      const startWorkflowOperation = new WithStartWorkflowOperation('fleet', {
        workflowId: FLEET_ID,
        taskQueue: TASK_QUEUE.workflows,
        workflowIdConflictPolicy: 'USE_EXISTING',
        args: [pausesIn(stored)],
        memo: { [BINDING_MEMO]: binding },
        staticSummary: `Admits every purchase and removal in cluster ${config().cluster}`,
      });
      const answer = await askTemporal(temporal, signal, () =>
        temporal.workflow.executeUpdateWithStart(takeOverUpdate, { args: [term], startWorkflowOperation }),
      );
      if (answer.kind === 'leading')
        return new FleetClient(temporal, signal, binding, {
          term,
          fleetId: answer.fleetId,
          inherited: answer.open,
          moves: answer.moves,
          gangs: answer.gangs,
          allowances: answer.allowances ?? {},
          stored,
        });
      floor = answer.term;
    }
  }

  /** If this throws, the commit may or may not have been taken, and the term must end. */
  async commit(content: Omit<Commit, 'term' | 'sequence'>): Promise<Committed> {
    const commit = { ...content, term: this.takeover.term, sequence: ++this.#sequence };
    const fleet = this.#temporal.workflow.getHandle(FLEET_ID);
    const answer = await askTemporal(this.#temporal, this.#signal, () =>
      fleet.executeUpdate(commitUpdate, { args: [commit] }),
    );
    if (answer.kind === 'fenced') throw new Error(`the fleet follows term ${answer.term}, and ours is ${commit.term}`);
    return answer;
  }

  /**
   * Throws if Temporal or the fleet workflow has gone, which an idle leader would not notice otherwise. Also records in
   * the fleet which cluster it belongs to, if that is missing.
   */
  async check(): Promise<void> {
    const fleet = this.#temporal.workflow.getHandle(FLEET_ID);
    const { status, memo } = await askTemporal(this.#temporal, this.#signal, () => fleet.describe());
    if (status.name !== 'RUNNING') throw new Error(`the fleet workflow is ${status.name.toLowerCase()}`);
    if (isDeepStrictEqual(memo?.[BINDING_MEMO], this.#binding)) return;
    const args: [number, Binding] = [this.takeover.term, this.#binding];
    // While an upgrade is under way, a worker may not know this update yet. The next check tries again.
    await askTemporal(this.#temporal, this.#signal, () => fleet.executeUpdate(bindUpdate, { args })).catch(
      () => undefined,
    );
  }
}
