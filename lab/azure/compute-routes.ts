/** The reads of Microsoft.Compute: sizes, scale sets and VMs. */
import { ApiError } from '../faults.ts';
import type { Machines } from '../pools/machines.ts';
import type { Call, Route } from '../pools/rest-server.ts';
import { type AgentPool, type AgentPools, NO_CAPACITY, type Vm, vmsOf } from './agent-pools.ts';
import { REGION, skus, SUBSCRIPTION } from './market.ts';
import { NODE_GROUP } from './pool-settings.ts';
import { pageOf } from './wire.ts';

const SKUS = `/subscriptions/${SUBSCRIPTION}/providers/Microsoft.Compute/skus`;
const COMPUTE = `/subscriptions/${SUBSCRIPTION}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Compute`;

function stateOf({ machine, unallocated }: Vm): { provisioningState: string; statuses: object[] } {
  if (unallocated) {
    const failure = { code: `ProvisioningState/failed/${NO_CAPACITY.code}`, message: NO_CAPACITY.message };
    return { provisioningState: 'Failed', statuses: [failure] };
  }
  const [provisioningState, power] =
    machine?.state === 'pending'
      ? ['Creating', 'starting']
      : [machine?.state === 'shutting-down' ? 'Deleting' : 'Succeeded', 'running'];
  const codes = [`ProvisioningState/${provisioningState.toLowerCase()}`, `PowerState/${power}`];
  return { provisioningState, statuses: codes.map((code) => ({ code })) };
}

const tagsOf = ({ name, settings }: AgentPool) => ({ ...settings.tags, 'aks-managed-poolName': name });

function shown(pool: AgentPool, vm: Vm, withView: boolean): object {
  const { provisioningState, statuses } = stateOf(vm);
  return {
    // Compute and the Node spell the resource group in different cases.
    id: vm.resourceId.replace(NODE_GROUP, NODE_GROUP.toUpperCase()),
    name: vm.name,
    location: REGION,
    tags: tagsOf(pool),
    properties: {
      provisioningState,
      timeCreated: new Date(vm.createdMs).toISOString(),
      instanceView: withView ? { statuses } : undefined,
    },
  };
}

export function computeRoutes(pools: AgentPools, machines: Machines): Route[] {
  // AKS's own list of a pool's machines, and a scale set's capacity, still count a VM that Compute's list omits.
  const listed = (pool: AgentPool) => vmsOf(pool).filter(({ machine }) => machines.isListed(machine));
  const ofType = (type: string) => [...pools.all.values()].filter(({ settings }) => settings.type === type);
  const missing = () => new ApiError('ResourceNotFound', 'The resource was not found.', 404);
  const get = (path: string, action: string, read: (call: Call) => unknown): Route => ({
    method: 'GET',
    path: new RegExp(`^${path}$`),
    action,
    run: (call) => ({ json: read(call) }),
  });

  return [
    get(SKUS, 'ListSkus', (call) => pageOf(call, SKUS, skus(), 10)),
    get(`${COMPUTE}/virtualMachineScaleSets`, 'ListScaleSets', (call) => {
      const sets = ofType('VirtualMachineScaleSets').map((pool) => ({
        name: `${pool.prefix}s`,
        location: REGION,
        tags: tagsOf(pool),
        sku: { name: pool.settings.vmSize, capacity: vmsOf(pool).length },
      }));
      return pageOf(call, `${COMPUTE}/virtualMachineScaleSets`, sets, 3);
    }),
    get(`${COMPUTE}/virtualMachineScaleSets/(?<set>[^/]+)/virtualMachines`, 'ListScaleSetVms', (call) => {
      const pool = ofType('VirtualMachineScaleSets').find(({ prefix }) => `${prefix}s` === call.params.set);
      if (!pool) throw missing();
      const vms = listed(pool).map((vm) => shown(pool, vm, call.query.get('$expand') === 'instanceView'));
      return pageOf(call, `${COMPUTE}/virtualMachineScaleSets/${call.params.set}/virtualMachines`, vms, 10);
    }),
    get(`${COMPUTE}/virtualMachines`, 'ListVms', (call) => {
      const vms = ofType('VirtualMachines').flatMap((pool) => listed(pool).map((vm) => shown(pool, vm, false)));
      return pageOf(call, `${COMPUTE}/virtualMachines`, vms, 10);
    }),
    get(`${COMPUTE}/virtualMachines/(?<vm>[^/]+)/instanceView`, 'GetInstanceView', ({ params }) => {
      const vm = ofType('VirtualMachines')
        .flatMap(vmsOf)
        .find(({ name }) => name === params.vm);
      if (!vm) throw missing();
      return { statuses: stateOf(vm).statuses };
    }),
  ];
}
