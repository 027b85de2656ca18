/** A signal's payload. Anyone can send anything, and an error in a handler would block the workflow. */
export type Untrusted<T> = Partial<T> | null | undefined;
