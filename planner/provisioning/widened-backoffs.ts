/** Back-offs that were widened beyond what the cloud has said. They steer a plan, and never leave a pod without a node. */
import {
  type Backoff,
  coversOffering,
  coversType,
  cpusOf,
  LAST_RESORT,
  sparesReservations,
} from '../../model/catalog/backoff.ts';
import { type InstanceType, paidFor } from '../../model/catalog/offering.ts';
import { admits, type NodeOrder, podsWaiting, type Simulator } from '../scheduling/simulator.ts';
import type { OfferingOption, ProfileOfferings } from './offerings.ts';
import type { FilteredCatalog } from './filter-types.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { hasRoom, type AvailableOfferings } from './available-offerings.ts';

/** Each step of a guess's strength multiplies the price by `factor`. */
const SURCHARGE = { factor: 1.5, mostSteps: 4 };
/** Spot runs out as a whole far more often than a zone, a family or on-demand does. */
const SPOT_WEIGHT = 3;

const guessesAbout = (backoffs: readonly Backoff[], type: InstanceType) =>
  backoffs.filter(({ guess, scope }) => guess !== undefined && coversType(scope, type));

/** Turns the search away from what resembles a refused offering, unless all else costs far more. */
export function surchargedForGuesses(catalog: FilteredCatalog, backoffs: readonly Backoff[]): FilteredCatalog {
  const guesses = backoffs.filter(({ guess }) => guess !== undefined);
  if (guesses.length === 0) return catalog;
  const instanceTypes = catalog.instanceTypes.map((type) => {
    const ofType = guessesAbout(guesses, type);
    const offerings = type.offerings.map((offering) => {
      const steps = ofType
        .filter(({ scope }) => coversOffering(scope, catalog.profile.name, offering))
        .reduce((sum, { guess = 0 }) => sum + Math.min(guess, SURCHARGE.mostSteps), 0);
      const priceMicros = Math.round(offering.priceMicros * SURCHARGE.factor ** steps);
      return steps === 0 ? offering : { ...offering, priceMicros, listMicros: paidFor(offering) };
    });
    return { ...type, offerings };
  });
  return { ...catalog, instanceTypes };
}

function weightOf({ scope, cause, guess = 0 }: Backoff, type: InstanceType): number {
  // What is left of a quota is most likely to hold the smallest machine.
  if (cause === 'quota' && !scope.minCpus) return SPOT_WEIGHT + guess + Math.ceil(Math.log2(cpusOf(type) + 1));
  const allSpot =
    scope.capacityType === 'spot' && Object.keys(scope).every((key) => key === 'capacityType' || key === 'profile');
  return (guess - LAST_RESORT + 1) * (allSpot ? SPOT_WEIGHT : 1);
}

/**
 * For each option that is only a last resort: a back-off that makes it one, and the total penalty of all such
 * back-offs.
 */
export function lastResorts(offerings: readonly ProfileOfferings[], backoffs: readonly Backoff[]) {
  const strong = backoffs.filter(({ guess = 0 }) => guess >= LAST_RESORT);
  const byType = new Map<InstanceType, Backoff[]>();
  const found = new Map<OfferingOption, { guess: Backoff; penalty: number }>();
  for (const option of strong.length > 0 ? offerings.flatMap(({ options }) => options) : []) {
    const { profile, type, offering, backoff } = option;
    const against = getOrCreate(byType, type, () => guessesAbout(strong, type)).filter(
      (guess) =>
        coversOffering(guess.scope, profile.name, offering) &&
        !(option.room !== undefined && sparesReservations(guess)),
    );
    const penalty = against.reduce((sum, guess) => sum + weightOf(guess, type), 0);
    if (against[0] && !backoff) found.set(option, { guess: against[0], penalty });
  }
  return found;
}

interface Buying {
  placed: Simulator;
  /** Provisions for the pods that wait in `from`, among the options that have no back-off. */
  buy: (from: Simulator) => Simulator;
  availableAfter: (orders: readonly NodeOrder[]) => AvailableOfferings;
}

/**
 * Provisions first without the last resorts, whatever the profiles' weights and the pods' preferences. Those are then
 * made available again, the lowest penalty first, for the pods that still wait. `offerings` ends as it was given.
 */
export function buyAroundGuesses(
  offerings: readonly ProfileOfferings[],
  backoffs: readonly Backoff[],
  buying: Buying,
): Simulator {
  const { placed, buy, availableAfter } = buying;
  const resorts = lastResorts(offerings, backoffs);
  for (const [option, { guess }] of resorts) option.backoff = guess;
  let cluster = buy(placed);
  if (resorts.size === 0) return cluster;

  const steps = Map.groupBy(resorts.keys(), (option) => resorts.get(option)!.penalty);
  for (const [, options] of [...steps].sort(([a], [b]) => a - b)) {
    for (const option of options) option.backoff = undefined;
    const { waiting } = cluster;
    const available = availableAfter(cluster.orders);
    const helps = (option: OfferingOption) =>
      waiting.some(
        (podClass) => admits(option.template, podClass) && hasRoom(option, podClass) && available.isAvailable(option),
      );
    if (options.some(helps)) cluster = buy(cluster);
  }
  if (!isCutOff(cluster, availableAfter(cluster.orders))) return cluster;
  const plain = buy(placed);
  return podsWaiting(plain) < podsWaiting(cluster) ? plain : cluster;
}

/** The pods that a waiting pod must be near may have been sent where it cannot follow. */
const isCutOff = ({ waiting }: Simulator, available: AvailableOfferings) =>
  waiting.some(
    (podClass) => podClass.checks.some(({ kind }) => kind === 'near') && available.optionsFor(podClass).length > 0,
  );
