/** The quotas that a simulated cloud tells through its API, and enforces. */

/** By the name of each quota that counts a machine: how much it takes. */
export type Charges = Readonly<Record<string, number>>;

/** So large that no test reaches it by chance. */
const AMPLE = 1_000_000;

export class SimQuotas {
  readonly #set = new Map<string, { limit: number; usedByOthers: number }>();

  set(name: string, limit: number, usedByOthers = 0): void {
    this.#set.set(name, { limit, usedByOthers });
  }

  clear(): void {
    this.#set.clear();
  }

  limitOf(name: string, otherwise = AMPLE): number {
    return this.#set.get(name)?.limit ?? otherwise;
  }

  usedOf(name: string, live: readonly Charges[]): number {
    return live.reduce((sum, charges) => sum + (charges[name] ?? 0), this.#set.get(name)?.usedByOthers ?? 0);
  }

  /** The name of a quota that leaves no room for `count` more such machines. */
  exceededBy(more: Charges, live: () => readonly Charges[], count = 1): string | undefined {
    const exceeds = ([name, amount]: [string, number]) =>
      this.#set.has(name) && this.usedOf(name, live()) + amount * count > this.limitOf(name);
    return Object.entries(more).find(exceeds)?.[0];
  }
}
