/** Reads pools and their machines, with as few calls as will do. */
import type { AgentPool } from '@azure/arm-containerservice';
import * as agentPools from '@azure/arm-containerservice/api/agentPools';
import * as machines from '@azure/arm-containerservice/api/machines';
import pLimit from 'p-limit';
import type { Shortfall } from '../../model/clouds/provider.ts';
import { TAG } from '../../model/kubernetes/keys.ts';
import { knownMachineIdOf } from '../../model/clouds/machine-id.ts';
import { toMicros } from '../../model/catalog/money.ts';
import type { Pool } from '../../model/clouds/pool-provider.ts';
import { sharedReads } from '../pools/shared-reads.ts';
import { type Azure, everyPage } from './clients.ts';
import { type AksCluster, zoneLabel } from './cluster.ts';
import { hasStatus, azureShortfallOf, wordsOf } from './errors.ts';
import { hasPlainVms } from './pool-body.ts';
import { azureReservationId } from './reservations.ts';
import { tagName, azureTagOf } from './tags.ts';
import { type AzureVm, VmReader } from './vms.ts';

const POOLS_AT_ONCE = 4;
/** For how long a listing of all pools reuses the VMs of one that AKS shows as unchanged. */
const REUSE_MS = { busy: 5000, still: 20_000 };

export interface Reading {
  pool: Pool;
  raw: AgentPool;
  vms: AzureVm[];
}

const isBusy = ({ provisioningState = '', powerState }: AgentPool) =>
  !/^(succeeded|failed|cancell?ed)$/i.test(provisioningState) || powerState?.code === 'Stopped';

function countOf(raw: AgentPool): number {
  const manual = hasPlainVms(raw) ? raw.virtualMachinesProfile?.scale?.manual : undefined;
  return manual?.reduce((sum, { count = 0 }) => sum + count, 0) ?? raw.count ?? 0;
}

function failureOf(raw: AgentPool, vms: AzureVm[]): Shortfall | undefined {
  const unallocated = vms.find(({ failure }) => failure)?.failure;
  if (unallocated) return azureShortfallOf(unallocated);
  if (isBusy(raw) || vms.some(({ changing }) => changing)) return undefined;
  const error = raw.provisioningState === 'Failed' && wordsOf(raw.status?.provisioningError);
  // AKS replaces a lost VM only with the next change of the count, which would then create more VMs than were asked
  // for.
  return error ? azureShortfallOf(error) : { cause: 'stale', message: `pool ${raw.name} has fewer VMs than its count` };
}

function poolOf(raw: AgentPool, vms: AzureVm[], region: string): Pool {
  const name = raw.name ?? '';
  const plain = {
    profile: azureTagOf(raw.tags, tagName(TAG.profile)) ?? '',
    instanceType: raw.virtualMachinesProfile?.scale?.manual?.[0]?.size ?? raw.vmSize ?? '',
    zone: zoneLabel(region, raw.availabilityZones?.[0]),
    capacityType: raw.scaleSetPriority === 'Spot' ? 'spot' : 'on-demand',
  } as const;
  const groupId = raw.capacityReservationGroupID;
  const key = groupId
    ? { ...plain, capacityType: 'reserved' as const, reservationId: azureReservationId(groupId, plain) }
    : plain;
  const priceMicros = Math.max(0, toMicros(Number(azureTagOf(raw.tags, tagName(TAG.price))) || 0));
  // If someone has scaled the scale set itself, a count built on the pool's would scale it in.
  const target = Math.max(countOf(raw), vms.filter(({ state }) => state !== 'deleting').length);
  const broken = raw.provisioningState === 'Failed' && target === 0 && vms.length === 0;
  const short = target > vms.filter(({ state }) => state === 'real').length;
  return {
    ...key,
    name,
    target,
    machines: vms
      .filter(({ state }) => state === 'real' || state === 'deleting')
      .map(({ id, providerId, createdMs, state }) => ({
        ...key,
        id,
        providerId,
        pool: name,
        launchId: '',
        priceMicros,
        launchedAtMs: createdMs,
        state: state === 'real' ? 'running' : 'terminating',
      })),
    busy: isBusy(raw),
    failure: short || broken ? failureOf(raw, vms) : undefined,
    broken,
    version: raw.eTag,
    reservationSource: groupId,
  };
}

export class AksInventory {
  readonly #azure: Azure;
  readonly #cluster: () => Promise<AksCluster>;
  readonly #vms: VmReader;
  readonly #seen = new Map<string, { mark: string; atMs: number; vms: AzureVm[] }>();
  #getsUnderWay = 0;
  #nextListing: Promise<AgentPool[]> | undefined;
  /** One pool, never from a cache. It may wait for the budget of calls. */
  readonly read = sharedReads((name) => this.#withinBudget(name));
  /** The same for a change, which must follow the checks that allowed it without delay. */
  readonly readAtOnce = sharedReads(async (name) => this.#readingOf(await this.#get(name)));

  constructor(azure: Azure, cluster: () => Promise<AksCluster>) {
    this.#azure = azure;
    this.#cluster = cluster;
    this.#vms = new VmReader(azure);
  }

  isOurs(raw: AgentPool): boolean {
    return azureTagOf(raw.tags, tagName(TAG.cluster)) === this.#azure.cluster;
  }

  /** All who ask while the budget of calls is spent share the listing that follows. */
  everyones(): Promise<AgentPool[]> {
    return (this.#nextListing ??= this.#azure.budget.earned().then(() => {
      this.#nextListing = undefined;
      return this.#list();
    }));
  }

  async ours(): Promise<Pool[]> {
    const listed = (await this.everyones()).filter((raw) => this.isOurs(raw));
    for (const name of this.#seen.keys()) {
      if (listed.some((raw) => raw.name === name)) continue;
      this.#seen.delete(name);
      this.#vms.forget(name);
    }
    return pLimit(POOLS_AT_ONCE).map(listed, async (raw) => {
      return (await this.#withVms(raw, isBusy(raw) ? REUSE_MS.busy : REUSE_MS.still)).pool;
    });
  }

  /** AKS's own list of the pool's machines, with the names that `deleteMachines` takes. */
  async names(pool: string): Promise<{ id?: string; name?: string }[]> {
    const { aks, resourceGroup, cluster } = this.#azure;
    const listed = await everyPage(machines.list(aks, resourceGroup, cluster, pool));
    return listed.map(({ name, properties }) => ({ name, id: knownMachineIdOf(`azure://${properties?.resourceId}`) }));
  }

  /** The pool's highest VM count according to two sources other than the list of its VMs, which may lag. */
  async mostVms({ pool, raw }: Reading): Promise<number> {
    const { nodeResourceGroup } = await this.#cluster();
    const sets = hasPlainVms(raw) ? [] : await this.#vms.scaleSets(nodeResourceGroup, pool.name);
    const capacity = sets.reduce((sum, { sku }) => sum + (sku?.capacity ?? 0), 0);
    return Math.max(capacity, (await this.names(pool.name)).length);
  }

  /** Once the budget is spent, one listing serves every pool, so the calls do not grow with the pools or their nodes. */
  async #withinBudget(name: string): Promise<Reading | 'foreign' | undefined> {
    const mayGet = this.#azure.budget.left >= this.#getsUnderWay + 1;
    const listed = mayGet ? undefined : await this.everyones();
    // A listing can miss a pool if the pages shift under it, so it is no proof that the pool is gone.
    return this.#readingOf(listed?.find((each) => each.name === name) ?? (await this.#get(name, listed)));
  }

  async #get(name: string, listed?: AgentPool[]): Promise<AgentPool | undefined> {
    const { aks, resourceGroup, cluster } = this.#azure;
    this.#getsUnderWay++;
    try {
      return await agentPools.get(aks, resourceGroup, cluster, name);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      // A wrong cluster or resource group is a 404 too.
      return (listed ?? (await this.#list())).find((each) => each.name === name);
    } finally {
      this.#getsUnderWay--;
    }
  }

  #list(): Promise<AgentPool[]> {
    const { aks, resourceGroup, cluster } = this.#azure;
    return everyPage(agentPools.list(aks, resourceGroup, cluster));
  }

  async #readingOf(raw: AgentPool | undefined): Promise<Reading | 'foreign' | undefined> {
    return raw && (this.isOurs(raw) ? this.#withVms(raw, 0) : 'foreign');
  }

  async #withVms(raw: AgentPool, reuseMs: number): Promise<Reading> {
    const { nodeResourceGroup: group, region } = await this.#cluster();
    const { name = '' } = raw;
    const [mark, atMs] = [`${raw.eTag} ${raw.provisioningState} ${countOf(raw)}`, performance.now()];
    let seen = this.#seen.get(name);
    if (seen?.mark !== mark || atMs >= seen.atMs + reuseMs) {
      const vms = await (hasPlainVms(raw) ? this.#vms.plain(group, name) : this.#vms.inScaleSet(group, name));
      seen = { mark, atMs, vms };
      if (atMs >= (this.#seen.get(name)?.atMs ?? 0)) this.#seen.set(name, seen);
    }
    return { raw, vms: seen.vms, pool: poolOf(raw, seen.vms, region) };
  }
}
