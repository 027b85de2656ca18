/**
 * Evicts the pods of a node that failed with its zone, so that their controllers replace them now. Kubernetes waits
 * five minutes, and in a small cluster evicts nothing at all from a zone that has lost most but not all of its nodes.
 * The machine is kept, since the zone may come back.
 */
import type { V1Pod } from '@kubernetes/client-node';
import { type Config, policyOf } from '../../../model/config/config.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { podBlocker } from '../../../model/disruption/blockers.ts';
import { hasFailed } from '../../../model/disruption/zone-failures.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { tolerates } from '../../../model/kubernetes/taint.ts';
import { cordonsInForce, describeCordon } from '../../../model/stored/zone-cordon.ts';
import type { EvictionTools } from '../../dependencies.ts';
import { nodeOf } from '../nodes/nodes.ts';
import { podsOn } from '../pods.ts';
import { readState } from '../state.ts';
import { withEvictor } from './evictor.ts';

const UNREACHABLE = { key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' };
/** What the API server gives a pod that does not say how long it stays on an unreachable node. */
const DEFAULT_TOLERATION_SECONDS = 300;

/**
 * A StatefulSet's pod is not replaced until it is known to have stopped, a volume stays attached to the failed machine,
 * and a Job may still be at work behind a network fault. Evicting those would gain nothing.
 */
export const restartsElsewhere = ({ workload, terminating, shape }: PodRecord): boolean =>
  (workload?.kind === 'Deployment' || workload?.kind === 'ReplicaSet') && !terminating && !shape.claims?.length;

const asksToStay = ({ spec }: V1Pod) =>
  (spec?.tolerations ?? []).some(
    (each) => tolerates([each], UNREACHABLE) && (each.tolerationSeconds ?? Infinity) > DEFAULT_TOLERATION_SECONDS,
  );

/** The cordon, the pause, the Node and its pods are all read live first. */
export async function evictFromFailedNode(
  tools: EvictionTools,
  config: Config,
  { machine, nodeName }: { machine: MachineRef; nodeName: string },
): Promise<void> {
  const { kube } = tools;
  const { paused, evictionPause, cordonedZones } = await readState(kube, config.namespace);
  const automatic = cordonedZones.filter(({ by, zone }) => by === 'neap' && zone === machine.zone);
  const [cordon] = cordonsInForce(automatic, Date.now());
  const found = await nodeOf(kube, { machineId: machine.id, nodeName });
  const node = found && nodeRecord(found);
  const policy = policyOf(config, machine.profile);
  if (paused || evictionPause || !cordon || !policy.repair || !node || node.protectedBy || node.paused) return;
  if (!hasFailed(node, Date.now())) return;

  const why = `node ${nodeName} is NotReady, and ${describeCordon(cordon)}`;
  const message = `Evicted so that it restarts in another zone: ${why}.`;
  const podEvent = { type: 'Warning', reason: 'EvictedFromFailedZone', message } as const;
  const motive = { machine: machine.id, node: nodeName, cause: 'failed-zone', why, podEvent };
  await withEvictor(tools, motive, async (evictor) => {
    for (const pod of await podsOn(kube, nodeName)) {
      const record = podRecord(pod);
      if (!record || !restartsElsewhere(record) || asksToStay(pod)) continue;
      if (!podBlocker(record, config, policy, Date.now())) await evictor.evict({ pod, record });
    }
  });
}
