/** The default spread never leaves a pod without a node. Where it would, it is loosened a step at a time. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { Caps } from '../rules/topology/default-spread.ts';
import { mostPreferred } from '../rules/preferences.ts';
import { placeAnywhere, placePods } from '../scheduling/place-pods.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { podsWaiting, type Simulator } from '../scheduling/simulator.ts';
import type { AvailableOfferings } from './available-offerings.ts';
import type { NodeTemplate } from './offerings.ts';

type Buy = (base: Simulator, placed: Simulator) => Simulator;

/** The new nodes that a pod of each class would be glad to wait for. */
function onSaleIn(available: AvailableOfferings): (podClass: PodClass) => readonly NodeTemplate[] {
  const known = new Map<PodClass, readonly NodeTemplate[]>();
  return (podClass) =>
    getOrCreate(known, podClass, () => {
      const templates = available.optionsFor(podClass).map(({ template }) => template);
      return mostPreferred(podClass.shape, templates, ({ node }) => node);
    });
}

/** Two nodes, in whichever zones they come to be. */
const halvesOnly = (caps: Caps): Caps => ({
  ...caps,
  zones: [],
  nodes: caps.nodes.map((cap) => ({ ...cap, parts: 2 })),
});

/** The classes that wait, and those that were given nodes of a profile that the waiting ones could use. */
function rivalsIn(cluster: Simulator, available: AvailableOfferings): Set<PodClass> {
  const wanted = new Set(
    cluster.waiting.flatMap((each) => available.optionsFor(each).map(({ profile }) => profile.name)),
  );
  const rivals = cluster.orders.filter(({ option }) => wanted.has(option.profile.name));
  return new Set([...cluster.waiting, ...rivals.flatMap(({ counts }) => [...counts.keys()])]);
}

/** `available` is what can be had before anything is bought. `placed` is `base` with the pods that need no new node. */
export function buyGivingWay(base: Simulator, placed: Simulator, available: AvailableOfferings, buy: Buy): Simulator {
  const { classes } = base.demand;
  if (placed.waiting.length === 0) return placed;
  if (!classes.some(({ caps }) => caps)) return buy(base, placed);
  const onSale = onSaleIn(available);
  const attempt = (capsOf: (podClass: PodClass) => Caps | undefined) => {
    const start = base.fork({ caps: classes.map(capsOf), onSale });
    const bought = buy(start, placePods(start, []));
    if (bought.waiting.length === 0) return bought;
    const cluster = bought.fork({ ...start.spread, onSale: () => [] });
    placeAnywhere(cluster, cluster.waiting);
    return cluster;
  };

  const spread = attempt(({ caps }) => caps);
  const mightRun = (podClass: PodClass) =>
    onSale(podClass).length > 0 || base.simNodes.some((simNode) => base.suits(podClass, simNode));
  if (!spread.waiting.some(mightRun)) return spread;
  const stacked = attempt(() => undefined);
  if (podsWaiting(stacked) >= podsWaiting(spread)) return spread;

  const rivals = rivalsIn(spread, available);
  const short = new Set(spread.waiting.map(({ caps }) => caps?.workload));
  const steps: ((podClass: PodClass) => Caps | undefined)[] = [
    (podClass) => podClass.caps && (rivals.has(podClass) ? halvesOnly(podClass.caps) : podClass.caps),
    ({ caps }) => (short.has(caps?.workload) ? undefined : caps),
    (podClass) => (rivals.has(podClass) ? undefined : podClass.caps),
  ];
  for (const step of steps) {
    const looser = attempt(step);
    if (podsWaiting(looser) <= podsWaiting(stacked)) return looser;
  }
  return stacked;
}
