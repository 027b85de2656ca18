/** What Compute Engine sells in a zone. */
import * as z from 'zod';
import { gceFamilyOf, type GceMachine, pairingsOf } from '../../model/clouds/gcp/machines.ts';
import type { Google } from './google.ts';

const deprecated = z.object({ state: z.string().optional() }).optional();
const machineType = z.object({
  name: z.string(),
  guestCpus: z.number(),
  memoryMb: z.number(),
  architecture: z.string().optional(),
  isSharedCpu: z.boolean().optional(),
  accelerators: z.array(z.object({ guestAcceleratorType: z.string(), guestAcceleratorCount: z.number() })).optional(),
  bundledLocalSsds: z.object({ partitionCount: z.number().optional() }).optional(),
  deprecated,
});
const acceleratorType = z.object({ name: z.string(), maximumCardsPerInstance: z.number().default(0), deprecated });

const isOnSale = (item: { deprecated?: { state?: string } }) => (item.deprecated?.state ?? 'ACTIVE') === 'ACTIVE';

/**
 * The types that are not offered: bare metal; N1's old names for M1; Z3, whose disks are of another size; the A3 kinds
 * that have prices and networks of their own; and the G4 types that have a fraction of a GPU.
 */
const UNSUPPORTED = /-metal|^n1-(mega|ultra)mem|^z3-|^a3-(?!highgpu)|^g4-standard-(6|12|24)$/;
const HAS_SSDS = /lssd|^a2-ultragpu|^a3-/;
const HAS_GPUS = /^[ag]\d/;

/** Undefined for a type that Neap cannot make a node of, or whose description lacks something that it is billed for. */
export function machineOf(type: z.output<typeof machineType>): GceMachine | undefined {
  const { name, architecture } = type;
  const [gpu] = type.accelerators ?? [];
  const bundledSsds = type.bundledLocalSsds?.partitionCount || undefined;
  if (!isOnSale(type) || UNSUPPORTED.test(name) || (HAS_SSDS.test(name) && !bundledSsds)) return undefined;
  if (gpu ? !gpu.guestAcceleratorType.startsWith('nvidia-') : HAS_GPUS.test(name)) return undefined;
  return {
    machineType: name,
    // Older types come without an architecture.
    arch: architecture === 'ARM64' || /\da$/.test(gceFamilyOf(name)) ? 'arm64' : 'amd64',
    vcpus: type.guestCpus,
    memoryMiB: type.memoryMb,
    sharedCore: type.isSharedCpu,
    gpus: gpu && { accelerator: gpu.guestAcceleratorType, count: gpu.guestAcceleratorCount },
    bundledSsds,
  };
}

/** With each valid pairing of an N1 and the zone's GPUs. */
export async function readMachines(google: Google, zone: string): Promise<readonly GceMachine[]> {
  const [types, accelerators] = await Promise.all([
    google.list('machineTypes.list', { path: `zones/${zone}/machineTypes` }, machineType),
    google.list('acceleratorTypes.list', { path: `zones/${zone}/acceleratorTypes` }, acceleratorType),
  ]);
  const offered = accelerators
    .filter(isOnSale)
    .map(({ name, maximumCardsPerInstance }) => ({ accelerator: name, count: maximumCardsPerInstance }));
  const machines = types.flatMap((type) => machineOf(type) ?? []);
  if (machines.length === 0) throw new Error(`machineTypes.list listed no usable type in ${zone}`);
  return machines.flatMap((machine) => [machine, ...pairingsOf(machine, offered, zone)]);
}
