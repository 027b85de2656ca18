import type { Labels } from '../../../model/catalog/offering.ts';
import type { PodIdentity, PodTerm } from '../../../model/kubernetes/pods/affinity.ts';
import { selects } from '../../../model/kubernetes/selector.ts';
import { LabelIndex } from '../../../model/collections/label-index.ts';

interface Entry<T> {
  terms: readonly PodTerm[];
  value: T;
}

/** Finds the terms that match a pod, by its labels and its namespace. */
export class SelectorIndex<T> {
  readonly #namespaceLabels: (namespace: string) => Labels;
  readonly #index = new LabelIndex<Entry<T>>();

  constructor(namespaceLabels: (namespace: string) => Labels) {
    this.#namespaceLabels = namespaceLabels;
  }

  /** A pod must match all of `terms`. */
  add(terms: readonly PodTerm[], value: T): void {
    const conditions = terms.flatMap(({ selector }) => selector ?? []);
    this.#index.add(conditions, { terms, value });
  }

  matching({ namespace, labels }: PodIdentity): T[] {
    if (this.#index.isEmpty) return [];
    const matches = ({ selector, namespaces, namespaceSelector }: PodTerm) =>
      selects(selector, labels) &&
      (namespaces.includes(namespace) || selects(namespaceSelector, this.#namespaceLabels(namespace)));
    return this.#index.filter(labels, ({ terms }) => terms.every(matches)).map(({ value }) => value);
  }
}
