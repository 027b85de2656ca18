/** A setting in another tool's configuration. It records whether it was converted, so that none is dropped silently. */
import * as z from 'zod';
import { readJson } from '../../model/config/validation.ts';
import { isMapping } from '../../model/collections/mapping.ts';

interface Leftover {
  setting: string;
  reason: string;
}

const isBlank = (value: unknown) =>
  value === undefined || value === null || value === '' || (typeof value === 'object' && !Object.keys(value).length);

/** As Helm prints a block whose keys are all unset. */
const holdsNothing = (value: unknown): boolean =>
  isBlank(value) || (isMapping(value) && Object.values(value).every(holdsNothing));

export class Setting {
  value: unknown;
  readonly #document: string;
  readonly #path: string;
  readonly #children = new Map<string | number, Setting>();
  readonly #reasons = new Set<string>();
  #settled = false;

  constructor(value: unknown, document: string, path = '') {
    this.value = value;
    this.#document = document;
    this.#path = path;
  }

  get name(): string {
    return [this.#document, this.#path].filter(Boolean).join(': ');
  }

  get given(): boolean {
    return !isBlank(this.value);
  }

  /** Empty unless it is a single value. */
  get text(): string {
    const { value } = this;
    return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';
  }

  get items(): Setting[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.#child(index)) : [];
  }

  get entries(): [string, Setting][] {
    return isMapping(this.value) ? Object.keys(this.value).map((key) => [key, this.#child(key)]) : [];
  }

  at(...keys: string[]): Setting {
    return keys.reduce<Setting>((parent, key) => parent.#child(key), this);
  }

  /** For a value that may be written as a string of JSON. */
  fromJson(): this {
    this.value = readJson(z.unknown(), this.text) ?? this.value;
    return this;
  }

  /** It is carried over, or says what Neap does anyway. */
  settle(): void {
    this.#settled = true;
  }

  /** A label or a tag counts even if its value is empty. */
  drop(reason: string): void {
    if (this.given || (this.value === '' && this.#settled)) this.#reasons.add(reason);
  }

  /** Settles the keys that hold these defaults, and returns those that hold something else. */
  beyond<Key extends string>(defaults: Record<Key, string>): Partial<Record<Key, Setting>> {
    const all = (Object.keys(defaults) as Key[]).map((key) => [key, this.at(key)] as const);
    for (const [key, setting] of all) if (setting.text === defaults[key]) setting.settle();
    const others = all.filter(([key, { given, text }]) => given && text !== defaults[key]);
    return Object.fromEntries(others) as Partial<Record<Key, Setting>>;
  }

  /** Its topmost parts that were dropped, or that nothing has looked at. */
  leftovers(): Leftover[] {
    if (this.#reasons.size > 0) return [...this.#reasons].map((reason) => ({ setting: this.name, reason }));
    if (!this.given) return [];
    if (this.#settled) return [...this.#children.values()].flatMap((child) => child.#dropped());
    const parts = [...this.items, ...this.entries.map(([, part]) => part)];
    if (this.touched) return parts.flatMap((part) => part.leftovers());
    return holdsNothing(this.value) ? [] : [{ setting: this.name, reason: 'Neap has no such setting' }];
  }

  /** Whether anything that it holds has been dealt with. */
  get touched(): boolean {
    if (this.#reasons.size > 0) return true;
    if (!this.given && this.value !== '') return false;
    return this.#settled || this.#children.values().some((child) => child.touched);
  }

  #dropped(): Leftover[] {
    return this.#reasons.size > 0 ? this.leftovers() : [...this.#children.values()].flatMap((each) => each.#dropped());
  }

  #child(key: string | number): Setting {
    const { value } = this;
    const held = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
    const path = typeof key === 'number' ? `${this.#path}[${key}]` : `${this.#path}${this.#path && '.'}${key}`;
    const own = held ? (value as Record<string | number, unknown>)[key] : undefined;
    if (!this.#children.has(key)) this.#children.set(key, new Setting(own, this.#document, path));
    return this.#children.get(key)!;
  }
}
