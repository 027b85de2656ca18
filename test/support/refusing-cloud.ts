/** The real planner and back-offs against a cloud in memory that refuses what it is told to, on a clock of its own. */
import { shortfallOf as awsShortfall } from '../../activities/aws/errors.ts';
import { azureShortfallOf as azureShortfall } from '../../activities/azure/errors.ts';
import { gcpShortfallOf as gcpShortfall } from '../../activities/gcp/errors.ts';
import { ociShortfallOf as ociShortfall } from '../../activities/oci/errors.ts';
import { configSchema } from '../../model/config/config.ts';
import { reservationFor } from '../../model/messages/fleet.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { toMicros } from '../../model/catalog/money.ts';
import { applyPlan } from '../../planner/apply-plan.ts';
import { plan } from '../../planner/plan.ts';
import { poolKey } from '../../planner/provisioning/pools.ts';
import { OfferingBackoffs } from '../../workers/dispatcher/backoff/offerings.ts';
import { ADMISSION_LIFE_MS } from '../../workers/dispatcher/state/admission.ts';
import { purchasesFor } from '../../workers/dispatcher/provisioning/launch-orders.ts';
import { instanceType, snapshot, ZONES } from '../unit/planner/builders.ts';

const SOLD_AS = ['on-demand', 'spot'] as const;

const SIZES = [2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192];
/** GiB and dollars for each vCPU. */
const CATEGORIES = { c: [2, 0.04], m: [4, 0.046], r: [8, 0.06], i: [8, 0.08], x: [16, 0.11], g: [4, 0.13] };

/** 864 types in 72 families, and 5,184 offerings, which is about what a large region of EC2 sells. */
export function fullCatalog(random, cloud) {
  return Object.entries(CATEGORIES).flatMap(([category, [gib, dollars]]) =>
    [5, 6, 7, 8].flatMap((generation) =>
      ['a', 'i', 'd'].flatMap((variant) => {
        const family = `${category}${generation}${variant}`;
        const rate = (dollars * random.between(90, 130)) / 100;
        const labels = { [LABEL.family]: family, ...(cloud === 'eks' && { [LABEL.category]: category }) };
        return SIZES.map((cpus) => {
          const share = (capacityType) => (capacityType === 'spot' ? random.between(15, 55) / 100 : 1);
          const offerings = ZONES.flatMap((zone) =>
            SOLD_AS.map((capacityType) => ({
              ...{ zone, capacityType },
              priceMicros: toMicros(cpus * rate * share(capacityType)),
            })),
          );
          const size = { cpu: String(cpus), memory: `${cpus * gib}Gi` };
          return instanceType(`${family}.${cpus}`, 0, size, { labels, offerings });
        });
      }),
    ),
  );
}

const aws = (code) => awsShortfall(code, code);

/** What each cloud says, as its provider reads it. */
export const ANSWERS = {
  eks: {
    soldOut: aws('InsufficientInstanceCapacity'),
    spotQuota: aws('MaxSpotInstanceCountExceeded'),
    familyQuota: aws('VcpuLimitExceeded'),
    noSpot: aws('AuthFailure.ServiceLinkedRoleCreationNotPermitted'),
    denied: aws('UnauthorizedOperation'),
  },
  gke: {
    soldOut: gcpShortfall('ZONE_RESOURCE_POOL_EXHAUSTED: none left'),
    spotQuota: gcpShortfall("QUOTA_EXCEEDED: Quota 'PREEMPTIBLE_CPUS' exceeded"),
    familyQuota: gcpShortfall("QUOTA_EXCEEDED: Quota 'N2_CPUS' exceeded"),
    denied: gcpShortfall('CONDITION_NOT_MET: a constraint of the organization is violated'),
  },
  aks: {
    soldOut: azureShortfall('ZonalAllocationFailed: none left'),
    spotQuota: azureShortfall('OperationNotAllowed: exceeding approved LowPriorityCores quota'),
    familyQuota: azureShortfall('OperationNotAllowed: exceeding approved standardDSv5Family Cores quota'),
    denied: azureShortfall('RequestDisallowedByPolicy: not allowed'),
  },
  oke: {
    soldOut: ociShortfall({ code: 'InternalError', message: 'Out of host capacity.' }),
    spotQuota: ociShortfall({ code: 'LimitExceeded', message: 'service limits were exceeded: standard-e4-core-count' }),
    familyQuota: ociShortfall({
      code: 'LimitExceeded',
      message: 'service limits were exceeded: standard-e4-core-count',
    }),
    denied: ociShortfall({ code: 'NotAuthorizedOrNotFound', message: 'not allowed' }),
  },
};

export const allowing = (...values) => ({ key: LABEL.capacityType, values });
export const BOTH = [{ name: 'default', requirements: [allowing('spot', 'on-demand')] }];

export class RefusingCloud {
  nowMs = 0;
  /** Every launch, in order. */
  readonly asked = [];
  readonly stored = { backoffs: [], widenedBackoffs: [] };
  /** Given a launch's request with its type's `family` and `cpus`, returns the shortfall if it is refused whole. */
  refuses;
  /** With the machines that were sold, and the pods that still have none. */
  state;
  backoffs;
  readonly #config;
  readonly #types;

  constructor({ cloud = 'eks', types, profiles = BOTH, pending = [], refuses, attemptMs = 2000 }) {
    const parsed = configSchema.parse({ cluster: 'test', cloud, profiles });
    this.#config = parsed;
    this.#types = new Map(types.map((type) => [type.name, type]));
    this.refuses = refuses;
    this.attemptMs = attemptMs;
    const catalogs = parsed.profiles.map((profile) => ({ profile, instanceTypes: types }));
    const pools = cloud === 'eks' ? undefined : { existing: new Set(), room: 50, minSavingPercent: 10 };
    this.state = snapshot({ pending, catalogs, pools });
    this.changeLeader();
  }

  /** The next leader has only what was stored. */
  changeLeader(): void {
    this.backoffs = new OfferingBackoffs(JSON.parse(JSON.stringify(this.stored)), {
      config: () => this.#config,
      save: (list) => (this.stored.backoffs = list),
      saveWidened: (list) => (this.stored.widenedBackoffs = list),
      typeOf: (name) => this.#types.get(name),
      derived: () => [],
      now: () => this.nowMs,
    });
  }

  get snapshot() {
    return { ...this.state, backoffs: this.backoffs.inForce() };
  }

  get sold() {
    return this.asked.filter(({ shortfall }) => !shortfall);
  }

  /** Asks for the nodes of a plan, all at once. Returns those that were sold. */
  launch(nodes) {
    const purchases = purchasesFor(nodes, this.state.catalogs, this.#config, { purpose: () => '', nowMs: this.nowMs });
    const due = this.backoffs.allowedNow(purchases, []);
    const notAfterMs = this.nowMs + ADMISSION_LIFE_MS;
    this.nowMs += this.attemptMs;
    return due.flatMap(({ order }) => {
      const { request, bookings } = order;
      const { labels, capacity } = this.#types.get(request.instanceType);
      const asked = { ...request, family: labels[LABEL.family], cpus: capacity.cpu / 1000, atMs: this.nowMs };
      const shortfall = this.refuses(asked);
      const reservation = reservationFor({ ...order, notAfterMs }, request.count);
      const sold = shortfall
        ? []
        : nodes.filter((node) => poolKey(node) === poolKey(reservation)).slice(0, request.count);
      this.asked.push({ ...asked, shortfall });
      this.backoffs.noteLaunch(
        { reservation, plannedPods: bookings },
        { machines: sold, shortfall, finishedAtMs: this.nowMs },
      );
      return sold;
    });
  }

  /** One plan and its launches. Returns the plan. */
  attempt() {
    const made = plan(this.snapshot);
    const nodes = this.launch(made.nodes);
    const served = new Set([...nodes, ...made.placements].flatMap(({ pods }) => pods));
    const pending = this.state.pending.filter(({ namespace, name }) => !served.has(`${namespace}/${name}`));
    this.state = { ...applyPlan(this.state, { ...made, nodes }), pending };
    return made;
  }

  /** How many attempts it takes until every pod has a machine, or Infinity if `most` are not enough. */
  attemptsNeeded(most: number): number {
    for (let attempts = 1; attempts <= most; attempts++) {
      this.attempt();
      if (this.state.pending.length === 0) return attempts;
    }
    return Infinity;
  }
}
