export const sumOf = <T>(items: readonly T[], amount: (item: T) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

export const sum = (amounts: readonly number[]): number => sumOf(amounts, (amount) => amount);

/** In the unit of `PriceMicros`. */
export const totalPrice = (priced: readonly { priceMicros: number }[]): number =>
  sumOf(priced, ({ priceMicros }) => priceMicros);
