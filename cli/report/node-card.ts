/** One node, drawn as a bar for each resource, with a segment for each pod. */
import type { VNode } from 'preact';
import { formatHour } from '../../model/catalog/money.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { formatQuantity } from '../../model/kubernetes/quantity.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { counted, formatPercent } from '../../model/text/wording.ts';
import type { NodeFigures } from './figures.ts';
import { html } from './html.ts';

/** Gives the CSS class of a namespace. */
export type Palette = (namespace: string) => string;

const TITLES: Record<string, string> = { cpu: 'CPU', memory: 'Memory' };

const asked = ({ shape }: PodRecord, resource: string) => shape.requests[resource] ?? 0;

function bar({ pods, allocatable }: NodeFigures, resource: string, palette: Palette): VNode {
  const shareOf = (pod: PodRecord) => asked(pod, resource) / allocatable[resource]!;
  const segments = pods
    .filter(({ pod }) => asked(pod, resource) > 0)
    .map(({ pod }) => {
      const title = `${podId(pod)}: ${formatQuantity(resource, asked(pod, resource))}`;
      return html`<i
        class=${palette(pod.namespace)}
        style=${{ width: `${(100 * shareOf(pod)).toFixed(2)}%` }}
        title=${title}
      />`;
    });
  const used = formatPercent(sumOf(pods, ({ pod }) => shareOf(pod)));
  return html`<div class="gauge">
    <span>${TITLES[resource] ?? 'GPU'}</span>
    <div class="bar">${segments}</div>
    <span>${used}</span>
  </div>`;
}

export function nodeCard(node: NodeFigures, palette: Palette): VNode {
  const { name, offering, group, price, idle, pods, removalReason, blockers, resources } = node;
  const cost = price === undefined ? 'no price' : formatHour(price);
  const fate = removalReason ? `Would go: ${removalReason}.` : blockers[0] && `Stays: ${blockers[0].detail}.`;
  return html`<article class=${removalReason ? 'node goes' : 'node'}>
    <h3>${name}</h3>
    <p class="quiet">${offering} · ${group} · ${cost} · <b>${formatPercent(idle)} idle</b></p>
    ${resources.map((resource) => bar(node, resource, palette))} ${fate && html`<p class="fate">${fate}</p>`}
    <details>
      <summary>${counted(pods.length, 'pod')}</summary>
      <ul>
        ${pods.map(({ pod, share }) => html`<li>${podId(pod)} <span class="quiet">${formatPercent(share)}</span></li>`)}
      </ul>
    </details>
  </article>`;
}
