/**
 * Loads each profile's instance types, or says why it is disabled. A faulty profile or price list never fails or blocks
 * a round.
 */
import type { Cloud } from '../../../model/clouds/provider.ts';
import type { Config, Profile } from '../../../model/config/config.ts';
import { messageOf, UserError } from '../../../model/text/errors.ts';
import type { NodeVariant } from '../../../model/catalog/node-variant.ts';
import type { InstanceType } from '../../../model/catalog/offering.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Disablement, ProfileCatalog } from '../../../model/snapshot.ts';
import { disabledCatalog, profileCatalogsOf } from '../../../model/catalog/profile-catalogs.ts';
import { hasAllowedType } from '../../../model/catalog/profile-catalog.ts';

/** How long a round waits for an answer of the cloud. It goes on without it after that. */
const PATIENCE_MS = 10_000;
/** Between two checks of a profile, and between two tries to read a catalog that could not be read. */
const RECHECK_MS = 10_000;

const NO_TYPES: readonly InstanceType[] = [];
const LOADING: Disablement = { cause: 'loading', message: "the cloud's types and prices are still being read" };
const EMPTY: Disablement = { cause: 'catalog', message: 'the cloud lists no type with a price where it may launch' };
const NO_ALLOWED_TYPE: Disablement = {
  cause: 'requirements',
  message: 'no type on sale meets its requirements; neap catalog --all lists the types',
};

/** What is known of one version of a profile. A time that is `Infinity` means that the cloud is being asked. */
interface Known {
  types: readonly InstanceType[];
  readFault: Disablement | undefined;
  checkFault: Disablement | undefined;
  readDueMs: number;
  checkDueMs: number;
}

const misconfigured = (error: unknown): Disablement | undefined =>
  error instanceof UserError ? { cause: 'configuration', message: error.message } : undefined;

function lackIn(catalog: ProfileCatalog): Disablement | undefined {
  if ([catalog, ...(catalog.variants?.values() ?? [])].some(hasAllowedType)) return undefined;
  return catalog.instanceTypes.length === 0 ? EMPTY : NO_ALLOWED_TYPE;
}

async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  const timeUp = Promise.withResolvers<void>();
  const timer = setTimeout(timeUp.resolve, ms).unref();
  await Promise.race([work, timeUp.promise]);
  clearTimeout(timer);
}

export class CatalogLoader {
  readonly #cloud: Pick<Cloud, 'instanceTypes' | 'checkProfile'>;
  readonly #clock: () => number;
  readonly #patienceMs: number;
  readonly #known = new WeakMap<Profile, Known>();
  /** By profile: the types that it had last. */
  readonly #lastTypes = new Map<string, readonly InstanceType[]>();

  constructor(cloud: Pick<Cloud, 'instanceTypes' | 'checkProfile'>, clock = Date.now, patienceMs = PATIENCE_MS) {
    this.#cloud = cloud;
    this.#clock = clock;
    this.#patienceMs = patienceMs;
  }

  /** One for each profile. Does not throw. */
  async catalogs(config: Config, pods: Iterable<PodRecord>): Promise<ProfileCatalog[]> {
    const faults = new Map<string, Disablement>();
    const typesOf = async (profile: Profile, variant: NodeVariant | undefined) => {
      const { types, checkFault, readFault } = await this.#look(profile);
      const fault = checkFault?.cause === 'configuration' ? checkFault : (readFault ?? checkFault);
      if (fault) faults.set(profile.name, fault);
      if (!variant && types.length > 0) this.#lastTypes.set(profile.name, types);
      return types;
    };
    return (await profileCatalogsOf(config, typesOf, pods)).map((catalog) => {
      const { profile } = catalog;
      const fault = faults.get(profile.name) ?? lackIn(catalog);
      if (!fault) return catalog;
      // The profile's starting machines count as capacity only if their instance type is known. Without the last known
      // types they would be bought again.
      const lastKnownTypes = this.#lastTypes.get(profile.name) ?? this.#lastTypes.values().next().value;
      return disabledCatalog(catalog, fault, lastKnownTypes, config);
    });
  }

  /**
   * Waits for the cloud only the first time that it sees a profile, and for a catalog whose last read worked, which
   * comes from memory.
   */
  async #look(profile: Profile): Promise<Known> {
    const isNew = !this.#known.has(profile);
    const known = this.#known.get(profile) ?? {
      types: NO_TYPES,
      readFault: LOADING,
      checkFault: LOADING,
      readDueMs: 0,
      checkDueMs: 0,
    };
    this.#known.set(profile, known);
    const awaitsRead = isNew || !known.readFault;
    const checking = this.#clock() >= known.checkDueMs && this.#check(profile, known);
    const reading = this.#clock() >= known.readDueMs && this.#read(profile, known);
    await waitAtMost(this.#patienceMs, Promise.all([isNew && checking, awaitsRead && reading]));
    return known;
  }

  async #read(profile: Profile, known: Known): Promise<void> {
    known.readDueMs = Infinity;
    try {
      known.types = await this.#cloud.instanceTypes(profile);
      known.readFault = undefined;
      known.readDueMs = 0;
    } catch (error) {
      const message = `the cloud's types and prices cannot be read, and none are stored: ${messageOf(error)}`;
      known.readFault = misconfigured(error) ?? { cause: 'catalog', message };
      known.readDueMs = this.#clock() + RECHECK_MS;
    }
  }

  /**
   * A check that could not be made changes nothing, so that a passing cloud error neither disables nor enables a
   * profile.
   */
  async #check(profile: Profile, known: Known): Promise<void> {
    known.checkDueMs = Infinity;
    const unchanged = known.checkFault === LOADING ? undefined : known.checkFault;
    known.checkFault = await this.#cloud.checkProfile(profile).then(
      () => undefined,
      (error: unknown) => misconfigured(error) ?? unchanged,
    );
    known.checkDueMs = this.#clock() + RECHECK_MS;
  }
}
