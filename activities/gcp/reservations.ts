/** Compute Engine's specifically targeted reservations. A VM consumes one only if it matches it exactly. */
import * as z from 'zod';
import type { GcpNode } from '../../model/clouds/gcp/config.ts';
import { type GceMachine, gceTypeName, localSsdsOf, suits } from '../../model/clouds/gcp/machines.ts';
import { counted } from '../../model/text/wording.ts';
import { type ListedReservation, type Listing, reservationIdOf, type Selection } from '../pools/reservations.ts';
import type { Google } from './google.ts';
import type { NodePool } from './labels.ts';

const NAME_KEY = 'compute.googleapis.com/reservation-name';

const int64 = z.coerce.number().default(0);
const instanceProperties = z.object({
  machineType: z.string().default(''),
  minCpuPlatform: z.string().optional(),
  guestAccelerators: z.array(z.object({ acceleratorType: z.string(), acceleratorCount: z.number() })).default([]),
  localSsds: z.array(z.object({ interface: z.string().default('SCSI') })).default([]),
});
const wireReservation = z.object({
  name: z.string(),
  status: z.string().default(''),
  specificReservationRequired: z.boolean().default(false),
  deleteAtTime: z.string().optional(),
  deploymentType: z.string().optional(),
  resourcePolicies: z.record(z.string(), z.string()).default({}),
  /** Absent from a reservation of TPUs. */
  specificReservation: z
    .object({
      count: int64,
      inUseCount: int64,
      assuredCount: z.coerce.number().optional(),
      instanceProperties: instanceProperties.prefault({}),
    })
    .prefault({}),
});

interface ReservationRef {
  project: string;
  name: string;
}

export interface GceReservation extends ListedReservation, ReservationRef {
  status: string;
  specific: boolean;
  /** The interface of each. */
  localSsds: string[];
  minCpuPlatform?: string;
  placementPolicy?: string;
}

const lastPart = (link: string) => link.replace(/.*\//, '');

/** From `NAME` or `projects/OWNER/reservations/NAME`, as both the configuration and a pool write it. */
function refOf(google: Google, written: string): ReservationRef {
  const [, project = google.project, name = written] = /^projects\/([^/]+)\/reservations\/([^/]+)/.exec(written) ?? [];
  return { project, name };
}

const idOf = ({ project, name }: ReservationRef, zone: string, instanceType: string) =>
  reservationIdOf(name, [project, name, zone, instanceType]);

const sourceOf = ({ project }: ReservationRef, zone: string) => `${project}/${zone}`;

/** GKE gives them to the nodes, and pods that were written for its own autoscaler select by them. */
const nodeLabelsOf = (google: Google, { project, name }: ReservationRef) => ({
  'cloud.google.com/reservation-affinity': 'specific',
  'cloud.google.com/reservation-name': name,
  ...(project !== google.project && { 'cloud.google.com/reservation-project': project }),
});

/** `source` is `PROJECT/ZONE`. A shared reservation is listed only in the project that owns it. */
export async function readGceReservations(google: Google, source: string): Promise<Listing<GceReservation>> {
  const [project = '', zone = ''] = source.split('/');
  const readAtMs = Date.now();
  const listed = await google.list(
    'reservations.list',
    { project, path: `zones/${zone}/reservations` },
    wireReservation,
  );
  const reservations = listed.map(({ name, specificReservation, ...wire }): GceReservation => {
    const { count, inUseCount, assuredCount = count, instanceProperties: properties } = specificReservation;
    const [gpu] = properties.guestAccelerators;
    const gpus = gpu && { accelerator: lastPart(gpu.acceleratorType), count: gpu.acceleratorCount };
    const instanceType = gceTypeName({ machineType: lastPart(properties.machineType), gpus });
    const endsAtMs = wire.deleteAtTime ? Date.parse(wire.deleteAtTime) : undefined;
    return {
      id: idOf({ project, name }, zone, instanceType),
      project,
      name,
      instanceType,
      zone,
      count,
      inUse: inUseCount,
      available: Math.max(0, Math.min(count, assuredCount) - inUseCount),
      readAtMs,
      endsAtMs,
      // A dense reservation, such as one of calendar mode, takes its VMs with it.
      reclaimsAtMs: wire.deploymentType === 'DENSE' ? endsAtMs : undefined,
      labels: nodeLabelsOf(google, { project, name }),
      status: wire.status,
      specific: wire.specificReservationRequired,
      localSsds: properties.localSsds.map((disk) => disk.interface),
      minCpuPlatform: /^(automatic|any\b|$)/i.test(properties.minCpuPlatform ?? '')
        ? undefined
        : properties.minCpuPlatform,
      placementPolicy: Object.values(wire.resourcePolicies).map(lastPart)[0],
    };
  });
  return { readAtMs, reservations };
}

/** Local SSDs change what a node offers to pods, so the profile has to ask for them. A CPU platform does not. */
function mismatchOf(reservation: GceReservation, machine: GceMachine, gcp: GcpNode): string | undefined {
  const { instanceType, localSsds, minCpuPlatform } = reservation;
  if (gcp.minCpuPlatform && gcp.minCpuPlatform !== minCpuPlatform)
    return `its minimum CPU platform is ${minCpuPlatform ?? 'not set'}, and gcp.minCpuPlatform is ${gcp.minCpuPlatform}`;
  if (!machine.bundledSsds && localSsds.length !== localSsdsOf(machine, gcp))
    return `its machines have ${counted(localSsds.length, 'local SSD')}, and gcp.localSsds is ${gcp.localSsds ?? 'not set'}`;
  if (!machine.bundledSsds && localSsds.includes('SCSI'))
    return 'its local SSDs are SCSI disks, and Neap attaches NVMe disks';
  return suits(machine, gcp) ? undefined : `${instanceType} does not support the profile's settings under gcp`;
}

function problemOf(reservation: GceReservation, sold: readonly GceMachine[], gcp: GcpNode): string | undefined {
  const { status, specific, instanceType } = reservation;
  if (!specific) return 'it is consumed automatically, so a pool cannot name it; on-demand nodes that match it use it';
  if (status !== 'READY' && status !== 'UPDATING') return `its status is ${status}`;
  const machine = sold.find((each) => gceTypeName(each) === instanceType);
  return machine ? mismatchOf(reservation, machine, gcp) : `Neap does not buy ${instanceType || 'TPUs'}`;
}

interface Sources {
  listing: (source: string) => Promise<Listing<GceReservation>>;
  machinesIn: (zone: string) => Promise<readonly GceMachine[]>;
}

/** A name selects the reservation of that name in each of the zones. */
export async function selectGceReservations(
  google: Google,
  { gcp, zones }: { gcp: GcpNode; zones: readonly string[] },
  { listing, machinesIn }: Sources,
): Promise<Selection<GceReservation>[]> {
  const refs = new Map(
    (gcp.reservations ?? []).map((written) => refOf(google, written)).map((ref) => [sourceOf(ref, ref.name), ref]),
  );
  const selections = [...refs.values()].map(async (ref) => {
    const name = `reservation ${ref.name}${ref.project === google.project ? '' : ` of project ${ref.project}`}`;
    const listings = await Promise.all(zones.map((zone) => listing(sourceOf(ref, zone))));
    const found = listings.flatMap(({ reservations }) => reservations).filter((each) => each.name === ref.name);
    if (found.length === 0 && listings.every(({ readAtMs }) => readAtMs > 0))
      return [{ name, problem: `there is none in ${zones.join(', ')}; check its name, and gcp.zones` }];
    return Promise.all(
      found.map(async (usable) => {
        const problem = problemOf(usable, await machinesIn(usable.zone), gcp);
        return { name: `${name} in ${usable.zone}`, ...(problem ? { problem } : { usable }) };
      }),
    );
  });
  return (await Promise.all(selections)).flat();
}

/** The pool, changed so that its VMs can only be made in the reservation. */
export function inReservation(google: Google, pool: NodePool, reservation: GceReservation): NodePool {
  const { project, name, minCpuPlatform, placementPolicy } = reservation;
  const values = [project === google.project ? name : `projects/${project}/reservations/${name}`];
  return {
    ...pool,
    // By default GKE upgrades by adding a node first, for which a full reservation has no room.
    upgradeSettings: { maxSurge: 0, maxUnavailable: 1 },
    placementPolicy: placementPolicy ? { type: 'COMPACT', policyName: placementPolicy } : undefined,
    config: {
      ...pool.config,
      minCpuPlatform,
      reservationAffinity: { consumeReservationType: 'SPECIFIC_RESERVATION', key: NAME_KEY, values },
    },
  };
}

/** Undefined unless the pool names a reservation. */
export function reservationOfPool(google: Google, pool: NodePool, zone: string, instanceType: string) {
  const { consumeReservationType, values } = pool.config?.reservationAffinity ?? {};
  if (consumeReservationType !== 'SPECIFIC_RESERVATION' || !values?.[0]) return undefined;
  const ref = refOf(google, values[0]);
  return { id: idOf(ref, zone, instanceType), source: sourceOf(ref, zone) };
}
