import { setTimeout as sleep } from 'node:timers/promises';
import { setTaint } from '../../../activities/kubernetes/nodes/taints.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { LABEL, USED_TAINT } from '../../../model/kubernetes/keys.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import type { TermContext } from '../context.ts';

const LOOK_MS = 500;

/**
 * With `placement.binSelection.reuse` off, taints each dedicated node once its pod is bound. Until then, anti-affinity
 * keeps other pods off it.
 */
export async function taintUsedNodes({
  cache,
  kube,
  config,
  log,
  signal,
}: Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'signal'>): Promise<never> {
  for (; ; await sleep(LOOK_MS, undefined, { signal })) {
    if (config().placement.binSelection.reuse) continue;
    for (const node of [...cache.nodes.items.values()]) {
      const open = node.labels[LABEL.destination] && !node.taints.some(({ key }) => key === USED_TAINT.key);
      const machine =
        open && [...cache.podsOn(node.name)].some(({ labels }) => labels[LABEL.alone]) && claimedMachine(node);
      if (!machine) continue;
      await setTaint(kube, { machineId: machine.id, nodeName: node.name }, USED_TAINT, true).catch((error: unknown) =>
        log.warn({ node: node.name }, `Could not taint the dedicated node as used: ${messageOf(error)}`),
      );
    }
  }
}
