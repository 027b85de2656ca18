import type { Labels } from '../catalog/offering.ts';
import type { Selector } from '../kubernetes/selector.ts';
import { getOrCreate } from './get-or-create.ts';

/** Finds the selectors that may match some labels without trying them all: most insist on some label's value. */
export class LabelIndex<T> {
  readonly #byLabel = new Map<string, Map<string, T[]>>();
  readonly #others: T[] = [];

  get isEmpty(): boolean {
    return this.#byLabel.size + this.#others.length === 0;
  }

  add(selector: Selector, item: T): void {
    const required = selector.findLast(({ operator }) => operator === 'In');
    if (!required) return void this.#others.push(item);
    const byValue = getOrCreate(this.#byLabel, required.key, () => new Map());
    for (const value of new Set(required.values)) getOrCreate(byValue, value, () => []).push(item);
  }

  /** `matches` has to test the whole selector, since the index only rules items out. */
  some(labels: Labels, matches: (item: T) => boolean): boolean {
    for (const key in labels) if (this.#byLabel.get(key)?.get(labels[key]!)?.some(matches)) return true;
    return this.#others.some(matches);
  }

  /** All the items that `some` would accept. */
  filter(labels: Labels, matches: (item: T) => boolean): T[] {
    const found: T[] = [];
    const consider = (item: T) => matches(item) && found.push(item);
    for (const key in labels) this.#byLabel.get(key)?.get(labels[key]!)?.forEach(consider);
    this.#others.forEach(consider);
    return found;
  }
}
