import { type Duplex, pipeline } from 'node:stream';

/** Joins two connections. When one fails, both are closed. */
export function splice(one: Duplex, other: Duplex): void {
  pipeline(one, other, one, () => {
    one.destroy();
    other.destroy();
  });
}
