/** AWS's errors, classed by what the caller does next. */
import type { Shortfall } from '../../model/clouds/provider.ts';
import { messageOf } from '../../model/text/errors.ts';

const CAUSES = new Map<string, Shortfall['cause']>([
  ['InsufficientInstanceCapacity', 'capacity'],
  ['InsufficientCapacity', 'capacity'],
  ['InsufficientHostCapacity', 'capacity'],
  ['InsufficientVolumeCapacity', 'capacity'],
  ['UnfulfillableCapacity', 'capacity'],
  ['ReservationCapacityExceeded', 'capacity'],
  ['InvalidCapacityReservationId.NotFound', 'capacity'],
  ['SpotMaxPriceTooLow', 'capacity'],
  ['Unsupported', 'capacity'],
  ['VcpuLimitExceeded', 'quota'],
  ['InstanceLimitExceeded', 'quota'],
  ['MaxFleetCountExceeded', 'quota'],
  ['MaxSpotInstanceCountExceeded', 'quota'],
  ['VolumeLimitExceeded', 'quota'],
  ['InsufficientFreeAddressesInSubnet', 'addresses'],
  ['InvalidLaunchTemplateName.NotFoundException', 'stale'],
  ['InvalidLaunchTemplateId.NotFound', 'stale'],
  ['InvalidLaunchTemplateId.VersionNotFound', 'stale'],
]);

/** A quota of vCPUs counts a group of families. Without its service-linked role, an account gets no spot at all. */
const EXTENTS = new Map<string, Shortfall['extent']>([
  ['VcpuLimitExceeded', 'quota-group'],
  ['MaxSpotInstanceCountExceeded', 'quota-group'],
  ['AuthFailure.ServiceLinkedRoleCreationNotPermitted', 'capacity-type'],
]);

/** Transient errors, returned before AWS did any work. */
const PASSING = new Set([
  'RequestLimitExceeded',
  'RequestThrottled',
  'Throttling',
  'ThrottlingException',
  'TooManyRequestsException',
  'RequestExpired',
  'ExpiredToken',
  'ExpiredTokenException',
]);

const SERVER_FAULTS = new Set(['InternalError', 'InternalFailure', 'ServiceUnavailable', 'Unavailable']);
const MAX_CHARACTERS = 400;

/**
 * - `passing`: nothing was done, and the same call may work later.
 * - `credentials`: there were none to sign with, so nothing was sent.
 * - `rejected`: AWS said no, and did nothing.
 * - `server`, `network`: the call may or may not have been carried out.
 */
type FaultKind = 'passing' | 'credentials' | 'rejected' | 'server' | 'network';

/** A failed call. It keeps no `cause`, because the SDK's errors hold the signed request. */
export class AwsFault extends Error {
  override readonly name = 'AwsFault';
  readonly kind: FaultKind;
  readonly code: string;

  constructor(kind: FaultKind, code: string, message: string) {
    super(message);
    this.kind = kind;
    this.code = code;
  }
}

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof AwsFault && codes.includes(error.code);

/** For `.catch()`: these refusals give `undefined`, and any other error is thrown on. */
export const ignoringAwsCodes =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };

export const NO_SUCH_INSTANCE = ['InvalidInstanceID.NotFound', 'InvalidInstanceID.Malformed'];

/** A signature error goes on to quote the request with its session token, and a denial ends in a long blob. */
export function describeAwsError(code: string, text: string): string {
  const safe = text
    .replace(/\s*(\n|The Canonical String|Encoded authorization failure message).*/s, '')
    // Quoted user data may hold a join token.
    .replace(/[A-Za-z0-9+/=]{100,}/g, '…');
  return `${code}: ${safe}`.slice(0, MAX_CHARACTERS);
}

export function causeOf(code: string): Shortfall['cause'] {
  // In a CreateFleet response these errors are final. Throttling is the account's, so a new launch should ask for the same.
  if (PASSING.has(code)) return 'expired';
  if (SERVER_FAULTS.has(code)) return 'capacity';
  return CAUSES.get(code) ?? 'configuration';
}

export function shortfallOf(code: string, message: string): Shortfall {
  const extent = EXTENTS.get(code);
  return { cause: causeOf(code), message, ...(extent && { extent }) };
}

export function awsFaultOf(action: string, error: unknown): AwsFault {
  const { name = 'Error', $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode;
  if (name === 'CredentialsProviderError') {
    const advice = 'give the pod an IAM role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY';
    return new AwsFault('credentials', name, `found no usable AWS credentials; ${advice}`);
  }
  if (status === undefined) return new AwsFault('network', name, `${action} got no answer: ${messageOf(error)}`);
  const message = `${action}: ${describeAwsError(name, (error as Error).message)}`;
  if (PASSING.has(name)) return new AwsFault('passing', name, message);
  // A 4xx with no AWS error code comes from a proxy, which may have forwarded the call.
  const refusal =
    status >= 400 && status < 500 && status !== 408 && !['Unknown', 'Error', 'SyntaxError'].includes(name);
  // EC2 reports a lack of capacity with status 500.
  return new AwsFault(refusal || CAUSES.has(name) ? 'rejected' : 'server', name, message);
}

/** Every call to AWS passes through here, so that nothing but an `AwsFault` comes out. */
export function callAws<T>(action: string, call: Promise<T>): Promise<T> {
  return call.catch((error: unknown) => Promise.reject(awsFaultOf(action, error)));
}

/** Returns the items of every page, or throws. It never returns a partial list. */
export function callAwsPaged<Page, Item>(
  action: string,
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => readonly Item[] | undefined,
): Promise<Item[]> {
  const read = async () => {
    const items: Item[] = [];
    for await (const page of pages) items.push(...(itemsOf(page) ?? []));
    return items;
  };
  return callAws(action, read());
}
