/** Amounts by resource name, in whole numbers: `cpu` in millicores, everything else in its own unit (bytes, devices). */
export type Resources = Readonly<Record<string, number>>;

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
/** Kubernetes counts in 64 bits. */
const LARGEST = 2 ** 63;
const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** A Kubernetes quantity with its point moved `places` to the right, rounded away from zero. Undefined if malformed. */
export function exactQuantity(written: string | number, places: number): bigint | undefined {
  const [, sign, whole = '', fraction = '', binary, decimal, exponent] = QUANTITY.exec(String(written).trim()) ?? [];
  if (whole + fraction === '') return undefined;
  const power = (decimal ? (DECIMAL[decimal] ?? 0) : Number(exponent ?? 0)) - fraction.length;
  const scale = power + places;
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * (BINARY.indexOf(binary) + 1) : 0);
  const factor = 10n ** BigInt(Math.abs(scale));
  return (sign === '-' ? -1n : 1n) * (scale >= 0 ? digits * factor : (digits + factor - 1n) / factor);
}

/** A Kubernetes quantity of `resource`, rounded up as kube-scheduler does. Undefined if malformed or negative. */
export function parseQuantity(resource: string, written: string | number): number | undefined {
  const amount = exactQuantity(written, resource === 'cpu' ? 3 : 0);
  return amount === undefined || amount < 0n ? undefined : Math.min(Number(amount), LARGEST);
}

export const isHugePages = (resource: string): boolean => resource.startsWith('hugepages-');

/** With a class's name, the planner's resource for the room for its volumes. No resource of Kubernetes has a space. */
export const STORAGE_PREFIX = 'storage of StorageClass ';

export const isStorageResource = (resource: string): boolean => resource.startsWith(STORAGE_PREFIX);

const isBytes = (resource: string) =>
  /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) || isStorageResource(resource);

/** For people: `1.5`, `7.6Gi`. Not exact. */
export function formatQuantity(resource: string, amount: number): string {
  const short = (value: number) => String(Number(value.toFixed(value < 10 ? 3 : 2)));
  if (resource === 'cpu') return String(amount / 1000);
  const step = isBytes(resource) ? Math.min(Math.floor(Math.log2(amount) / 10), BINARY.length) : 0;
  return step > 0 ? `${short(amount / 1024 ** step)}${BINARY[step - 1]}` : String(amount);
}

/** Exact, unlike `formatQuantity`. */
export const asQuantities = (amounts: Resources): Record<string, string> =>
  Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, `${amount}${name === 'cpu' ? 'm' : ''}`]));

export const MIB = 1024 ** 2;
export const GIB = 1024 ** 3;
