import type { CoreV1Event, V1Node, V1Pod } from '@kubernetes/client-node';
import { nodePath } from '../../activities/kubernetes/nodes/nodes.ts';
import { pdbsIn } from '../../activities/kubernetes/pods.ts';
import { ANNOTATION } from '../../model/kubernetes/keys.ts';
import { firstFew, truncated } from '../../model/text/message-length.ts';
import { toDollars, toMicros } from '../../model/catalog/money.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import { podId, type PodRecord, podRecord } from '../../model/kubernetes/pods/pod.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { UnschedulableCause } from '../../model/snapshot.ts';
import { podShare } from '../../model/spending/pod-share.ts';
import { isoTime, type WhyAnswer, type WhyBlocker, type WhySources } from './answer.ts';
import { whyNode } from './node.ts';

const REMEDIES: Record<UnschedulableCause | 'gang' | 'daemon-set', string> = {
  'no-fit': 'Change what the pod asks for, or allow such a node in a profile.',
  limit: 'Raise that limit, or free some of it.',
  backoff: 'Wait for the back-off to end, or fix the cause that the cloud names.',
  disabled: 'Fix the disabled profile, or wait for its prices to return. Neap enables it again by itself.',
  ineligible: "Remove the pod's scheduling gates or raise its priority, or lower pods.minPriority.",
  scheduler: "Fix the problem that the scheduler's message names.",
  paused: 'Run: neap resume',
  gang: "Provide what the gang waits for. A ProvisioningRequest's conditions say what that is.",
  'daemon-set':
    'Lower its requests or raise its priority. "neap why node/NAME" says whether its node will be replaced.',
};

export async function whyPod(found: V1Pod, sources: WhySources): Promise<WhyAnswer> {
  const subject = `pod/${found.metadata?.namespace}/${found.metadata?.name}`;
  const pod = podRecord(found);
  if (!pod) return { subject, summary: 'has finished, and holds no node', blockers: [] };
  return { subject, ...(await (pod.nodeName ? whyBound(pod, pod.nodeName, sources) : whyPending(pod, sources))) };
}

/**
 * Lists those blockers of the pod's node that the pod or one of its PodDisruptionBudgets causes. For a node that is
 * starting or being removed, it lists what the node waits for.
 */
async function whyBound(pod: PodRecord, nodeName: string, sources: WhySources): Promise<Omit<WhyAnswer, 'subject'>> {
  const { kube } = sources;
  const node = await kube.get<V1Node>(nodePath(nodeName));
  if (!node) return { summary: `is bound to node ${nodeName}, which is gone`, blockers: [] };
  const { summary, hourlyCost, blockers } = await whyNode(node, sources);
  const budgets = (await pdbsIn(kube, pod.namespace))
    .filter(({ selector }) => selects(selector, pod.labels))
    .map(podId);
  const own = blockers.filter((each) => each.pod === podId(pod) || each.budgets?.some((id) => budgets.includes(id)));
  const { allocatable, phase = 'ready' } = nodeRecord(node);
  return {
    summary: own.length > 0 ? `keeps node ${nodeName} from being removed` : `is on node ${nodeName}, which ${summary}`,
    hourlyCost: hourlyCost && toDollars(toMicros(hourlyCost * podShare(pod, allocatable))),
    blockers: phase === 'ready' ? own : blockers,
  };
}

async function whyPending(pod: PodRecord, { kube }: WhySources): Promise<Omit<WhyAnswer, 'subject'>> {
  const events = await kube.list<CoreV1Event>(`/api/v1/namespaces/${pod.namespace}/events`, {
    fieldSelector: `involvedObject.uid=${pod.uid},source=neap`,
  });
  // Event timestamps have only whole seconds, so the resource version gives the order.
  events.sort((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion));
  const blocker = (kind: string, detail: string, remedy: string, since?: Date): WhyBlocker => ({
    kind,
    detail,
    remedy,
    since: isoTime(since ?? pod.createdMs),
  });
  const blockers = [
    pod.gates
      ? blocker(
          'ineligible',
          `it waits for its scheduling gates: ${firstFew(pod.gates, String, ', ')}`,
          'Remove the gates.',
        )
      : [],
    pod.unschedulable
      ? blocker(
          'unschedulable',
          `the scheduler says: ${truncated(pod.unschedulable)}`,
          pod.daemonSet ? 'It can run only on the node that it was made for.' : 'It needs another node.',
        )
      : [],
  ].flat();

  const last = events.at(-1);
  if (!last && pod.daemonSet) return { summary: `is pending, and no node is bought for a DaemonSet's pod`, blockers };
  if (!last) {
    const unmet = 'it may fit a node that is starting, or not be among the pods that Neap is configured to buy for';
    return { summary: `is pending, and nothing was bought for it: ${unmet}`, blockers };
  }
  const { message = '', reason, metadata } = last;
  const since = events[events.findLastIndex((event) => event.message !== message) + 1]?.firstTimestamp;
  const [kind = 'waiting', remedy = 'Wait.'] =
    Object.entries(REMEDIES).find(([cause]) => cause === metadata.annotations?.[ANNOTATION.cause]) ?? [];
  return {
    summary: reason === 'NodeBought' ? 'is pending, and its node is on the way' : 'is pending, and gets no node now',
    blockers: [blocker(kind, message.replace(/^No node is bought for this pod: /, ''), remedy, since), ...blockers],
  };
}
