/** A pool's VMs, read from Compute: AKS's own list says neither how old one is nor whether it was ever allocated. */
import type { InstanceViewStatus, VirtualMachine, VirtualMachineScaleSetVM } from '@azure/arm-compute';
import * as plainVms from '@azure/arm-compute/api/virtualMachines';
import * as scaleSets from '@azure/arm-compute/api/virtualMachineScaleSets';
import * as scaleSetVms from '@azure/arm-compute/api/virtualMachineScaleSetVMs';
import pLimit from 'p-limit';
import { knownMachineIdOf } from '../../model/clouds/machine-id.ts';
import { type Azure, everyPage } from './clients.ts';
import { hasStatus, shortageIn } from './errors.ts';
import { azureTagOf } from './tags.ts';

const VIEWS_AT_ONCE = 8;

export interface AzureVm {
  id: string;
  providerId: string;
  createdMs: number;
  /** `awaited`: Azure is still looking for a host. `unallocated`: it found none, and has left this record behind. */
  state: 'real' | 'awaited' | 'unallocated' | 'deleting';
  /** It is being made or deleted. */
  changing: boolean;
  /** Why it is `unallocated`. */
  failure?: string;
}

export function vmOf(vm: VirtualMachine | VirtualMachineScaleSetVM, statuses: InstanceViewStatus[] = []): AzureVm {
  // The Node has the resource group in lower case.
  const providerId = `azure://${vm.id?.replace(/(?<=\/resourceGroups\/)[^/]+/i, (group) => group.toLowerCase())}`;
  const id = knownMachineIdOf(providerId);
  if (id === undefined) throw new Error(`Azure listed a VM with an id of an unknown form: ${vm.id}`);
  const provisioning = vm.provisioningState?.toLowerCase();
  const changing = provisioning === 'creating' || provisioning === 'deleting';
  const known = { id, providerId, changing, createdMs: vm.timeCreated?.getTime() ?? Date.now() };

  if (provisioning === 'deleting') return { ...known, state: 'deleting' };
  const hasHost = statuses.some(({ code = '' }) => /^PowerState\/(?!deallocated)/i.test(code));
  if (hasHost) return { ...known, state: 'real' };
  if (provisioning === 'creating') return { ...known, state: 'awaited' };
  // A VM that runs pods is also `Failed` when an update of it fails, so only an explicit capacity error counts.
  const shortage = statuses.find(({ code = '' }) => provisioning === 'failed' && shortageIn(code));
  if (!shortage) return { ...known, state: 'real' };
  return { ...known, state: 'unallocated', failure: `${shortage.code?.split('/').at(-1)}: ${shortage.message ?? ''}` };
}

const belongsTo = (pool: string) => (resource: { name?: string; tags?: Record<string, string> }) =>
  (azureTagOf(resource.tags, 'aks-managed-poolName') ?? /^aks-([a-z0-9]+)-\d+-vms/.exec(resource.name ?? '')?.[1]) ===
  pool;

const namesOf = (resources: readonly { name?: string }[]) => resources.flatMap(({ name }) => name ?? []);

export class VmReader {
  readonly #compute: Azure['compute'];
  /** By pool. */
  readonly #scaleSetNames = new Map<string, string[]>();

  constructor({ compute }: Azure) {
    this.#compute = compute;
  }

  forget(pool: string): void {
    this.#scaleSetNames.delete(pool);
  }

  async scaleSets(group: string, pool: string) {
    const sets = (await everyPage(scaleSets.list(this.#compute, group))).filter(belongsTo(pool));
    this.#scaleSetNames.set(pool, namesOf(sets));
    return sets;
  }

  async inScaleSet(group: string, pool: string): Promise<AzureVm[]> {
    const list = async (names: readonly string[]) => {
      const lists = names.map((name) =>
        everyPage(scaleSetVms.list(this.#compute, group, name, { expand: 'instanceView' })),
      );
      return (await Promise.all(lists)).flat().map((vm) => vmOf(vm, vm.instanceView?.statuses));
    };
    const known = this.#scaleSetNames.get(pool);
    try {
      if (known?.length) return await list(known);
    } catch (error) {
      // A pool that was deleted and made again may have a scale set of another name.
      if (!hasStatus(error, 404)) throw error;
    }
    return list(namesOf(await this.scaleSets(group, pool)));
  }

  /** The list of a resource group gives no power states, so they are read one by one, where they matter. */
  async plain(group: string, pool: string): Promise<AzureVm[]> {
    const listed = (await everyPage(plainVms.list(this.#compute, group))).filter(belongsTo(pool));
    return pLimit(VIEWS_AT_ONCE).map(listed, async (vm) => {
      if (!/^(creating|failed)$/i.test(vm.provisioningState ?? '')) return vmOf(vm);
      return vmOf(vm, (await plainVms.instanceView(this.#compute, group, vm.name ?? '')).statuses);
    });
  }
}
