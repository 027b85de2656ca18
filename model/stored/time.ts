import * as z from 'zod';

const LATEST_MS = Date.UTC(9999, 0);

/** A stored time or duration. Someone may have edited it, and printing a `Date` that is out of range throws. */
export const storedMs = z.number().min(-LATEST_MS).max(LATEST_MS);
