import { messageOf } from '../../model/text/errors.ts';
import { briefly } from '../briefly.ts';
import type { KubeTools } from '../dependencies.ts';
import { STATE_NAME } from '../../model/kubernetes/keys.ts';

export interface EventText {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  annotations?: Record<string, string>;
}

interface EventSubject {
  apiVersion?: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

/** Never throws, and waits only briefly: an Event that cannot be written must not hold up the work that it describes. */
export const recordEvent = (tools: KubeTools, subject: EventSubject, event: EventText): Promise<void> =>
  briefly(writeEvent(tools, subject, event));

async function writeEvent(
  { kube, log }: KubeTools,
  { apiVersion = 'v1', kind, namespace, name, uid }: EventSubject,
  { type, reason, message, annotations }: EventText,
): Promise<void> {
  const now = new Date().toISOString();
  try {
    await kube.create(`/api/v1/namespaces/${namespace ?? 'default'}/events`, {
      metadata: { generateName: `${name.slice(0, 50).replace(/[-.]+$/, '')}-`, annotations },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      source: { component: 'neap' },
      reportingComponent: 'neap',
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      type,
      reason,
      message: message.slice(0, 1024),
    });
  } catch (error) {
    log.warn(`Could not record the Event ${reason} on ${kind} ${name}: ${messageOf(error)}`);
  }
}

type Named = Pick<EventSubject, 'namespace' | 'name' | 'uid'>;

export const recordPodEvent = (tools: KubeTools, { namespace, name, uid }: Named, event: EventText): Promise<void> =>
  recordEvent(tools, { kind: 'Pod', namespace, name, uid }, event);

export const recordNodeEvent = (tools: KubeTools, { name, uid }: Named, event: EventText): Promise<void> =>
  recordEvent(tools, { kind: 'Node', name, uid }, event);

/** For what concerns Neap as a whole. */
export const recordStateEvent = (tools: KubeTools, namespace: string, event: EventText): Promise<void> =>
  recordEvent(tools, { kind: 'ConfigMap', namespace, name: STATE_NAME }, event);

/** Writes the Event to the log, under its reason. */
export function logEvent({ log }: Pick<KubeTools, 'log'>, { type, reason, message }: EventText, fields = {}): void {
  log[type === 'Normal' ? 'info' : 'warn']({ event: reason, ...fields }, message);
}

/** Says it in the log, and in an Event on the Node. */
export function announceOnNode(tools: KubeTools, node: Named, event: EventText, fields = {}): Promise<void> {
  logEvent(tools, event, { node: node.name, ...fields });
  return recordNodeEvent(tools, node, event);
}
