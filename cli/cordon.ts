/** `neap cordon` and `neap uncordon`. They write to the state ConfigMap, so they work while Temporal is down. */
import type { V1Node } from '@kubernetes/client-node';
import { ignoring, type KubeClient } from '../activities/kubernetes/api/client.ts';
import { readState } from '../activities/kubernetes/state.ts';
import { readStatus } from '../activities/kubernetes/status.ts';
import { updateCordons } from '../activities/kubernetes/zone-cordons.ts';
import { LABEL } from '../model/kubernetes/keys.ts';
import { cordonsInForce, describeCordon, withCordon, withoutCordon } from '../model/stored/zone-cordon.ts';
import type { Millis } from '../model/text/duration.ts';
import { UserError } from '../model/text/errors.ts';
import { printable, someOf } from '../model/text/wording.ts';
import { type ClusterOptions, withCluster } from './cluster.ts';
import { findNamespace } from './namespace.ts';
import { printJson, printLines } from './output.ts';

export interface UncordonOptions extends ClusterOptions {
  neapNamespace?: string;
  output: 'text' | 'json';
}

export interface CordonOptions extends UncordonOptions {
  for: Millis;
  reason?: string;
}

function zoneIn(subject: string): string {
  const [, zone] = /^zones?\/(.+)$/.exec(subject) ?? [];
  if (!zone) throw new UserError(`give a zone as zone/NAME, not "${subject}"; for a node, use kubectl cordon`);
  return zone;
}

/** Neap's namespace, and the zones that have a Node, that a profile may buy in, or that are cordoned. */
async function lookUp(kube: KubeClient, zone: string, { neapNamespace }: UncordonOptions) {
  const namespace = neapNamespace ?? (await findNamespace(kube));
  const state = namespace === undefined ? undefined : await readState(kube, namespace);
  if (namespace === undefined || !state?.term)
    throw new UserError(`Neap has never run in ${namespace === undefined ? 'this cluster' : `namespace ${namespace}`}`);
  const onSale = (await readStatus(kube, namespace).catch(ignoring(403)))?.zones ?? [];
  const zones = new Set([...onSale, ...state.cordonedZones.map((cordon) => cordon.zone)]);
  for await (const { items } of kube.pages<V1Node>('/api/v1/nodes'))
    for (const { metadata } of items) zones.add(metadata?.labels?.[LABEL.zone] ?? '');
  zones.delete('');
  if (zones.has(zone)) return { namespace, zones: [...zones] };
  throw new UserError(`there is no zone "${zone}"; this cluster has ${someOf([...zones].sort(), 12) || 'none'}`);
}

export async function cordonCommand(subject: string, options: CordonOptions): Promise<void> {
  const zone = zoneIn(subject);
  const reason = printable(options.reason ?? '').trim();
  const cordon = { zone, by: 'operator' as const, ...(reason && { reason }), untilMs: Date.now() + options.for };
  await withCluster(options, async (kube) => {
    const { namespace, zones } = await lookUp(kube, zone, options);
    await updateCordons(kube, namespace, (stored) => {
      const after = withCordon(stored, cordon);
      const closed = cordonsInForce(after, Date.now()).filter(({ by }) => by === 'operator');
      if (zones.some((name) => !closed.some((other) => other.zone === name))) return after;
      throw new UserError(`${zone} is the only zone in use; to stop all buying, run: neap pause`);
    });
  });
  const until = new Date(cordon.untilMs).toISOString();
  if (options.output === 'json') printJson({ zone, cordoned: true, until, reason: cordon.reason });
  else printLines([describeCordon(cordon)]);
}

export async function uncordonCommand(subject: string, options: UncordonOptions): Promise<void> {
  const zone = zoneIn(subject);
  const { before } = await withCluster(options, async (kube) => {
    const { namespace } = await lookUp(kube, zone, options);
    return updateCordons(kube, namespace, (stored) => withoutCordon(stored, zone, Date.now()));
  });
  const changed = cordonsInForce(before, Date.now()).some((cordon) => cordon.zone === zone);
  if (options.output === 'json') printJson({ zone, cordoned: false, changed });
  else printLines([`zone ${zone} ${changed ? 'is in use again' : 'was not cordoned'}`]);
}
