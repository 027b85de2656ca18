import type { CapacityType, OfferingKey } from '../model/catalog/offering.ts';
import { SimQuotas } from './quotas.ts';

export class ApiError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** An action is named as in the cloud's API, such as `CreateFleet`. */
export interface Faults {
  /** Only `remaining` more machines can be had of the offerings that match. */
  stockOut(scope: Partial<OfferingKey>, remaining?: number): void;
  /** No spot machine can be had, until the function that is returned is called. Those that run go on. */
  sellOutSpot(): () => void;
  /** Sets a quota that the cloud's API tells. Each cloud's `quotas.ts` has the names. */
  setQuota(name: string, limit: number, usedByOthers?: number): void;
  /** Caps the vCPUs of all live instances. The API does not tell this cap, nor the next. */
  quota(vcpus: number): void;
  /** Caps the vCPUs of the live spot instances. */
  spotQuota(vcpus: number): void;
  /** As in an account that has never used spot: EC2 lacks its service-linked role, and the others have no quota. */
  disableSpot(): void;
  /** Whether a machine of the offering can surely be had: it is not sold out, and under no quota. */
  inStock(offering: OfferingKey): boolean;
  throttle(action: string, times: number): void;
  /** Answers with this error and does no work. */
  fail(action: string, error: { code: string; status: number; message?: string }, times?: number): void;
  /** Does the work, then destroys the socket. A call that ends in an error did no work and does not count. */
  loseReply(action: string, times?: number): void;
  /** Does the work of the next call that succeeds, and keeps its reply back until released. */
  hold(action: string): { reached: Promise<void>; release(): void };
  /** The next machines run and never start a kubelet. */
  neverJoin(machines?: number): void;
  /** The cloud's list of machines omits this one, which runs on. Cluster API's list, being the API server's, never does. */
  hide(machineId: string): void;
  /** Every call for prices fails with status 503, until the function that is returned is called. */
  losePriceList(): () => void;
  /** Also releases every held reply. */
  clear(): void;
  /** The faults that a call of the cloud has met since the start. One that was only asked for is not among them. */
  readonly struck: ReadonlySet<keyof Faults>;
}

type Hold = Record<'reached' | 'released', PromiseWithResolvers<void>> & { action: string; taken: boolean };

interface Cores {
  capacityType: CapacityType;
  vcpus: number;
}

export const THROTTLED = 'RequestLimitExceeded';

/** The calls that give prices: three of AWS, one of Google, one of both Azure and Oracle, and one of gRPC. */
const PRICE_ACTIONS = [
  'GetProducts',
  'DescribeSpotPriceHistory',
  'SpotAdvisor',
  'listSkus',
  'ListPrices',
  'PricingNodePrice',
];

/** The faults that were asked for, and the simulator's side of each. */
export class FaultPlan implements Faults {
  readonly struck = new Set<keyof Faults>();
  readonly quotas = new SimQuotas();
  readonly #hidden = new Set<string>();
  #stocks: { fault: keyof Faults; scope: Partial<OfferingKey>; remaining: number }[] = [];
  #vcpuQuota = Infinity;
  #spotQuota = Infinity;
  #spotDisabled = false;
  #errors: { fault: keyof Faults; action: string; error: ApiError; times: number }[] = [];
  #lostReplies: { action: string; times: number }[] = [];
  #holds: Hold[] = [];
  #duds = 0;

  stockOut(scope: Partial<OfferingKey>, remaining = 0) {
    this.#stocks.push({ fault: 'stockOut', scope, remaining });
  }

  sellOutSpot() {
    const stock = { fault: 'sellOutSpot' as const, scope: { capacityType: 'spot' } as const, remaining: 0 };
    this.#stocks.push(stock);
    return () => void (stock.remaining = Infinity);
  }

  setQuota(name: string, limit: number, usedByOthers?: number) {
    this.quotas.set(name, limit, usedByOthers);
  }

  quota(vcpus: number) {
    this.#vcpuQuota = vcpus;
  }

  spotQuota(vcpus: number) {
    this.#spotQuota = vcpus;
  }

  disableSpot() {
    this.#spotDisabled = true;
    this.#spotQuota = 0;
  }

  inStock(offering: OfferingKey) {
    const capped = this.#crossed({ ...offering, vcpus: Infinity }, []);
    return !capped && this.#stocksOf(offering).every(({ remaining }) => remaining > 0);
  }

  throttle(action: string, times: number) {
    this.fail(action, { code: THROTTLED, status: 503, message: 'Request limit exceeded.' }, times);
  }

  fail(action: string, { code, status, message }: Parameters<Faults['fail']>[1], times = 1) {
    this.#errors.push({
      fault: code === THROTTLED ? 'throttle' : 'fail',
      action,
      error: new ApiError(code, message ?? 'The simulator was told to fail.', status),
      times,
    });
  }

  loseReply(action: string, times = 1) {
    this.#lostReplies.push({ action, times });
  }

  hold(action: string) {
    const hold: Hold = { action, taken: false, reached: Promise.withResolvers(), released: Promise.withResolvers() };
    this.#holds.push(hold);
    return { reached: hold.reached.promise, release: () => hold.released.resolve() };
  }

  neverJoin(machines = 1) {
    this.#duds += machines;
  }

  hide(machineId: string) {
    this.#hidden.add(machineId);
  }

  losePriceList() {
    const error = new ApiError('ServiceUnavailable', 'The price list is unavailable.', 503);
    const failing = PRICE_ACTIONS.map((action) => ({
      fault: 'losePriceList' as const,
      action,
      error,
      times: Infinity,
    }));
    this.#errors.push(...failing);
    return () => failing.forEach((fault) => (fault.times = 0));
  }

  clear() {
    this.#hidden.clear();
    this.quotas.clear();
    for (const hold of this.#holds) hold.released.resolve();
    this.#stocks = [];
    this.#vcpuQuota = this.#spotQuota = Infinity;
    this.#spotDisabled = false;
    this.#errors = [];
    this.#lostReplies = [];
    this.#holds = [];
    this.#duds = 0;
  }

  get spotDisabled(): boolean {
    return this.#spotDisabled;
  }

  /** The quota that leaves no room for `more` beside the machines that are `live`. */
  quotaCrossed(more: Cores, live: readonly Cores[]): 'spot-quota' | 'quota' | undefined {
    const crossed = this.#crossed(more, live);
    if (crossed) this.struck.add(crossed === 'quota' ? 'quota' : 'spotQuota');
    return crossed;
  }

  hides(machineId: string): boolean {
    if (this.#hidden.has(machineId)) this.struck.add('hide');
    return this.#hidden.has(machineId);
  }

  takeStock(offering: OfferingKey): boolean {
    const stocks = this.#stocksOf(offering);
    const empty = stocks.filter(({ remaining }) => remaining <= 0);
    for (const { fault } of empty) this.struck.add(fault);
    if (empty.length > 0) return false;
    for (const stock of stocks) stock.remaining--;
    return true;
  }

  takeDud(): boolean {
    if (this.#duds === 0) return false;
    this.#duds--;
    this.struck.add('neverJoin');
    return true;
  }

  takeError(action: string): ApiError | undefined {
    const found = take(this.#errors, action);
    if (found) this.struck.add(found.fault);
    return found?.error;
  }

  /** Waits for as long as the reply is held, then says whether it arrives. */
  async deliver(action: string): Promise<boolean> {
    const lost = take(this.#lostReplies, action);
    if (lost) this.struck.add('loseReply');
    const hold = this.#holds.find((each) => each.action === action && !each.taken);
    if (hold) {
      hold.taken = true;
      this.struck.add('hold');
      hold.reached.resolve();
      await hold.released.promise;
    }
    return !lost;
  }

  #crossed(more: Cores, live: readonly Cores[]) {
    const total = (machines: readonly Cores[]) => machines.reduce((sum, { vcpus }) => sum + vcpus, more.vcpus);
    const spot = live.filter(({ capacityType }) => capacityType === 'spot');
    if (more.capacityType === 'spot' && total(spot) > this.#spotQuota) return 'spot-quota';
    return total(live) > this.#vcpuQuota ? 'quota' : undefined;
  }

  #stocksOf(offering: OfferingKey) {
    return this.#stocks.filter(({ scope }) =>
      (['instanceType', 'zone', 'capacityType'] as const).every(
        (key) => (scope[key] ?? offering[key]) === offering[key],
      ),
    );
  }
}

function take<T extends { action: string; times: number }>(faults: T[], action: string): T | undefined {
  const fault = faults.find((each) => each.action === action && each.times > 0);
  if (fault) fault.times--;
  return fault;
}
