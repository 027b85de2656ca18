/** The routes of Compute Engine that Neap calls. */
import type { GceMachine } from '../../model/clouds/gcp/machines.ts';
import { ApiError, type FaultPlan } from '../faults.ts';
import type { Call, Reply, Route } from '../pools/rest-server.ts';
import type { InstanceGroup, Place } from './instance-group.ts';
import { invalid } from './node-pool.ts';
import { notFound, type Project, type SimOperation } from './project.ts';
import { acceleratorsIn, machinesIn, PROJECT, REGION } from './stock.ts';
import { page } from './wire.ts';

/** An operation on a group is done once the work is scheduled. */
const OPERATION_MS = 20;
const LINK = `https://www.googleapis.com/compute/v1/projects/${PROJECT}`;

/** A VM runs long before its kubelet does. */
function statusOf({ machine, action, error }: Place): string | undefined {
  if (!machine) return action === 'CREATING' && !error ? 'STAGING' : undefined;
  if (machine.state === 'terminated') return undefined;
  return machine.state === 'shutting-down' ? 'STOPPING' : 'RUNNING';
}

const typeJson = ({ machineType, vcpus, memoryMiB, arch, gpus }: GceMachine) => ({
  name: machineType,
  guestCpus: vcpus,
  memoryMb: memoryMiB,
  architecture: arch === 'arm64' ? 'ARM64' : undefined,
  accelerators: gpus && [{ guestAcceleratorType: gpus.accelerator, guestAcceleratorCount: gpus.count }],
});

const groupJson = ({ name, baseName, targetSize, places }: InstanceGroup) => ({
  name,
  baseInstanceName: baseName,
  instanceTemplate: `${LINK}/regions/${REGION}/instanceTemplates/${baseName}`,
  targetSize,
  status: { isStable: places.every(({ action }) => action === 'NONE') },
});

const placesJson = ({ zone, places }: InstanceGroup) =>
  places.map((place) => ({
    name: place.name,
    instance: `${LINK}/zones/${zone}/instances/${place.name}`,
    currentAction: place.action,
    instanceStatus: statusOf(place),
    lastAttempt: place.error && { errors: { errors: [place.error] } },
  }));

function vmsJson(groups: InstanceGroup[], filter: string | null) {
  const [, key = '', value] = /^labels\.([-\w]+) = "(.*)"$/.exec(filter ?? '') ?? [];
  if (filter && !key) throw invalid(`Invalid list filter expression: ${filter}`);
  return groups
    .filter(({ pool }) => pool.config.resourceLabels?.[key] === value)
    .flatMap(({ places }) => places.filter(statusOf))
    .map((place) => ({
      name: place.name,
      status: statusOf(place),
      creationTimestamp: new Date(place.machine?.launchedAtMs ?? Date.now()).toISOString(),
    }));
}

const operationReply = ({ name, done }: SimOperation): Reply => ({ json: { name, status: done ? 'DONE' : 'RUNNING' } });

function createInstances(group: InstanceGroup, body: string): void {
  const names = (JSON.parse(body) as { instances: { name: string }[] }).instances.map(({ name }) => name);
  if (names.length === 0 || names.some((name) => !/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)))
    throw invalid("Invalid value for field 'resource.instances'.");
  const taken = group.places.find(({ name }) => names.includes(name));
  if (taken) throw new ApiError('alreadyExists', `The resource '${taken.name}' already exists`, 409);
  for (const name of names) group.add(name);
}

function deleteInstances(group: InstanceGroup, body: string): void {
  const asked = JSON.parse(body) as { instances: string[]; skipInstancesOnValidationError?: boolean };
  const places = group.places.filter(
    ({ name, action }) => action !== 'DELETING' && asked.instances.includes(`zones/${group.zone}/instances/${name}`),
  );
  if (places.length < asked.instances.length && !asked.skipInstancesOnValidationError)
    throw new ApiError('memberNotFound', 'An instance is not a member of the group.');
  for (const place of places) group.delete(place);
}

export function computeRoutes(project: Project, faults: FaultPlan): Route[] {
  const shown = ({ name }: { name: string }) => !faults.hides(name);
  const byRequestId = new Map<string, SimOperation>();
  const groups = () => [...project.pools.values()].map(({ group }) => group);
  const inZone = ({ params }: Call) => groups().filter(({ zone }) => zone === params.zone);

  function groupOf(call: Call): InstanceGroup {
    const group = inZone(call).find(({ name }) => name === call.params.name);
    if (!group) throw notFound(`instance group "${call.params.name}"`);
    return group;
  }

  const change = (work: (group: InstanceGroup, body: string) => void) => (call: Call) => {
    const requestId = call.query.get('requestId') ?? '';
    const earlier = byRequestId.get(requestId);
    if (earlier) return operationReply(earlier);
    work(groupOf(call), call.body);
    const operation = project.operate(OPERATION_MS);
    if (requestId) byRequestId.set(requestId, operation);
    return operationReply(operation);
  };

  function listTemplates(call: Call): Reply {
    const pattern = new RegExp(`^${call.query.get('filter')?.replace('name eq ', '') ?? '.*'}$`);
    const found = project.templates.filter(({ scope, name }) => scope === call.params.scope && pattern.test(name));
    const items = found.map(({ name, labels, bornMs }) => ({
      name,
      creationTimestamp: new Date(bornMs).toISOString(),
      properties: { labels },
    }));
    return page(call, items);
  }

  function deleteTemplate({ params }: Call): Reply {
    const template = project.templates.find(({ scope, name }) => scope === params.scope && name === params.name);
    if (!template) throw notFound(`template "${params.name}"`);
    if (groups().some(({ baseName }) => baseName === template.name))
      throw new ApiError('resourceInUseByAnotherResource', `The template '${template.name}' is already being used`);
    project.templates = project.templates.filter((each) => each !== template);
    return operationReply(project.operate(OPERATION_MS));
  }

  const zone = 'zones/(?<zone>[^/]+)';
  const group = `${zone}/instanceGroupManagers/(?<name>[^/]+)`;
  const templates = '(?<scope>global|regions/[^/]+)/instanceTemplates';
  const accelerators = ({ params }: Call) =>
    acceleratorsIn(params.zone ?? '').map(({ accelerator, count }) => ({
      name: accelerator,
      maximumCardsPerInstance: count,
    }));
  const route = (method: string, path: string, action: string, run: Route['run']): Route => ({
    method,
    path: new RegExp(`^/compute/v1/projects/${PROJECT}/${path}$`),
    action,
    run,
  });

  return [
    route('GET', `${zone}/machineTypes`, 'machineTypes.list', (call) =>
      page(call, machinesIn(call.params.zone ?? '').map(typeJson)),
    ),
    route('GET', `${zone}/acceleratorTypes`, 'acceleratorTypes.list', (call) => page(call, accelerators(call))),
    route('GET', `${zone}/instances`, 'instances.list', (call) =>
      page(call, vmsJson(inZone(call), call.query.get('filter')).filter(shown)),
    ),
    route('GET', `${zone}/instanceGroupManagers`, 'instanceGroupManagers.list', (call) =>
      page(call, inZone(call).map(groupJson)),
    ),
    route('GET', group, 'instanceGroupManagers.get', (call) => ({ json: groupJson(groupOf(call)) })),
    route('POST', `${group}/listManagedInstances`, 'instanceGroupManagers.listManagedInstances', (call) =>
      page(call, placesJson(groupOf(call)).filter(shown), 'managedInstances'),
    ),
    route('POST', `${group}/createInstances`, 'instanceGroupManagers.createInstances', change(createInstances)),
    route('POST', `${group}/deleteInstances`, 'instanceGroupManagers.deleteInstances', change(deleteInstances)),
    route('GET', `${zone}/operations/(?<name>[^/]+)`, 'zoneOperations.get', ({ params }) =>
      operationReply(project.operation(params.name)),
    ),
    {
      method: 'GET',
      path: new RegExp(`^/compute/v1/projects/(?<owner>[^/]+)/${zone}/reservations$`),
      action: 'reservations.list',
      run(call) {
        const listed = project.reservations.listed(call.params.owner ?? '', call.params.zone ?? '');
        return page(
          call,
          listed.map((each) => project.reservations.json(each)),
        );
      },
    },
    route('GET', templates, 'instanceTemplates.list', listTemplates),
    route('DELETE', `${templates}/(?<name>[^/]+)`, 'instanceTemplates.delete', deleteTemplate),
  ];
}
