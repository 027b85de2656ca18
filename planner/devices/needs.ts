/** A claim's spec with its classes looked up and its selectors compiled. */
import type { ClaimSpec, DeviceOption } from '../../model/kubernetes/device-claims.ts';
import type { Device } from '../../model/kubernetes/devices.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { selectorFor, type SelectorResult } from './selectors.ts';

/** The most that the API lets one claim's allocation hold. */
export const MAX_DEVICES = 32;
/** For one selector on all the devices of a snapshot. A usual selector costs from 50 to 1,500 on each. */
const MAX_WORK = 50_000_000;

/** Says which devices a class and some selectors choose. Equal ones are one object. */
type Filter = (device: Device) => SelectorResult;

export interface DeviceRequestOption {
  filter: Filter;
  count: number | 'all';
  /** The attributes in which its devices must agree with those of the claim's other options that have this very list. */
  tie?: readonly string[];
}

/** One claim that is yet to be allocated: for each request, its options in order of preference. */
export type OpenClaim = readonly (readonly DeviceRequestOption[])[];

/** All that one pod has yet to be given. */
export type Need = readonly OpenClaim[];

/** Constraints on the same requests are one tie. A string says why they cannot be planned for. */
function tiesOf({ requests, matches }: ClaimSpec): Map<DeviceOption, string[]> | string {
  const bound = matches.map(({ attribute, requests: named }) => ({
    attribute,
    options: requests.flatMap(({ name, options }) =>
      options.filter((option) => named.length === 0 || named.includes(name) || named.includes(option.name)),
    ),
  }));
  const ties = new Map<DeviceOption, string[]>();
  for (const alike of Map.groupBy(bound, ({ options }) => options.map(({ name }) => name).join()).values()) {
    const attributes = alike.map(({ attribute }) => attribute);
    for (const option of alike[0]!.options) {
      if (ties.has(option)) return 'has constraints on sets of requests that overlap, which Neap does not plan for';
      ties.set(option, attributes);
    }
  }
  return ties;
}

export class OpenClaims {
  readonly #classes: Map<string, readonly string[]>;
  readonly #devices: number;
  readonly #filters = new Map<string, Filter | string>();
  readonly #open = new Map<string, OpenClaim | string>();

  constructor({ objects: { DeviceClass = [], ResourceSlice = [] } = {}, catalogs }: Snapshot) {
    this.#classes = new Map(DeviceClass.map(({ name, selectors }) => [name, selectors]));
    const holders = [...ResourceSlice, ...catalogs.flatMap(({ instanceTypes }) => instanceTypes)];
    this.#devices = holders.reduce((sum, { devices }) => sum + (devices?.length ?? 0), 0);
  }

  /** Equal specs give one object. A string says what is wrong, as in "the claim …". */
  of(spec: ClaimSpec): OpenClaim | string {
    return getOrCreate(this.#open, JSON.stringify(spec), () => this.#read(spec));
  }

  #read(spec: ClaimSpec): OpenClaim | string {
    if (spec.unsupported) return `uses ${spec.unsupported}, which Neap does not plan for`;
    const ties = tiesOf(spec);
    if (typeof ties === 'string') return ties;
    const open: DeviceRequestOption[][] = [];
    for (const { options } of spec.requests) {
      const request: DeviceRequestOption[] = [];
      for (const option of options) {
        const filter = this.#filterFor(option);
        if (typeof filter === 'string') return filter;
        request.push({ filter, count: option.count, tie: ties.get(option) });
      }
      open.push(request);
    }
    const least = open.map((request) => Math.min(...request.map(({ count }) => (count === 'all' ? 1 : count))));
    const total = least.reduce((sum, count) => sum + count, 0);
    return total > MAX_DEVICES ? `asks for more than the ${MAX_DEVICES} devices that one claim can hold` : open;
  }

  #filterFor({ deviceClass, selectors }: DeviceOption): Filter | string {
    const ofClass = this.#classes.get(deviceClass);
    if (!ofClass) return `asks for the DeviceClass ${deviceClass}, which does not exist`;
    const sources = [...ofClass, ...selectors];
    return getOrCreate(this.#filters, JSON.stringify(sources), () => this.#compile(sources));
  }

  /** In order, and no further than the first that says no: a class's selector guards those of the request. */
  #compile(sources: readonly string[]): Filter | string {
    const tests: Filter[] = [];
    for (const selector of sources.map(selectorFor)) {
      if (typeof selector === 'string') return `has a selector that Neap cannot evaluate: ${selector}`;
      if (selector.cost * this.#devices > MAX_WORK)
        return 'has a selector that could take too long to evaluate on all the devices of the cluster';
      tests.push((device) => selector.test(device));
    }
    return (device) => {
      for (const test of tests) {
        const result = test(device);
        if (result !== true) return result;
      }
      return true;
    };
  }
}
