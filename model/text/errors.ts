/** An error that the user can fix. The command line prints its message alone, with no stack trace. */
export class UserError extends Error {
  override readonly name = 'UserError';
}

/** The innermost cause of `error`, in one line. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  if (inner instanceof Error && !(error instanceof UserError)) return messageOf(inner);
  // Node quotes a proxy's URL with its password.
  return error.message.replace(/\s*\n\s*/g, ' ').replace(/(?<=:\/\/)[^\s/]*@/g, '');
}
