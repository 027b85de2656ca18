/** The catalog that `neap plan --catalog` and the simulators read: instance types with their prices. */
import * as z from 'zod';
import { parseDocument } from '../config/document.ts';
import * as value from '../config/values.ts';
import { gpuResourcesIn } from '../kubernetes/gpus.ts';
import { toDollars, toMicros } from './money.ts';
import type { InstanceType, Offering } from './offering.ts';
import { asQuantities, type Resources } from '../kubernetes/quantity.ts';
import { validate } from '../config/validation.ts';

const name = value.text.pipe(z.string().min(1));

const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional();

const reservationSchema = z
  .object({
    id: value.labelValue.pipe(z.string().min(1)),
    count: value.count,
    available: value.count.optional(),
    endsAt: time,
    reclaimsAt: time,
    labels: value.labels.optional(),
  })
  .refine(({ count, available = count }) => available <= count, { path: ['available'], error: 'must be at most count' })
  .transform(({ id, count, available = count, endsAt, reclaimsAt, labels }) => ({
    reservationId: id,
    reservation: { count, available, endsAtMs: endsAt, reclaimsAtMs: reclaimsAt, labels },
  }));

const offeringSchema = z
  .object({
    zone: value.text,
    capacityType: value.capacityType,
    price: value.dollars,
    estimated: z.literal(true).optional(),
    interruptionPercent: value.percent.optional(),
    reservation: reservationSchema.optional(),
  })
  .superRefine(({ capacityType, reservation }, context) => {
    if ((capacityType === 'reserved') === (reservation !== undefined)) return;
    const message = reservation ? 'needs the capacityType reserved' : 'is missing: give its id and count';
    context.addIssue({ code: 'custom', path: ['reservation'], message });
  })
  .transform(({ price, reservation, ...offering }): Offering => ({
    ...offering,
    priceMicros: toMicros(price),
    ...reservation,
  }));

const taints = z.array(value.taint).optional();

const typeSchema = z.object({
  name,
  nodeGroup: z.object({ id: z.string() }).optional(),
  arch: z.enum(['amd64', 'arm64']),
  labels: value.labels.default({}),
  zoneLabels: z.record(z.string(), value.labels).optional(),
  staticPods: value.resources.optional(),
  allocatable: value.resources.superRefine((given, context) => {
    for (const resource of ['cpu', 'memory', 'pods']) {
      if (!(resource in given)) context.addIssue({ code: 'custom', path: [resource], message: 'is missing' });
    }
  }),
  capacity: value.resources.optional(),
  taints,
  spot: z.object({ labels: value.labels.optional(), taints }).optional(),
  offerings: z.array(offeringSchema).superRefine((offerings, context) => {
    const keys = offerings.map(
      ({ zone, capacityType, reservationId }) => reservationId ?? `${capacityType} in ${zone}`,
    );
    const index = keys.findIndex((key, at) => keys.indexOf(key) < at);
    if (index >= 0)
      context.addIssue({ code: 'custom', path: [index], message: `is a second price for ${keys[index]}` });
  }),
});

/** Only a node group may be in no zone. */
function checkZones({ nodeGroup, offerings }: z.output<typeof typeSchema>, context: z.RefinementCtx): void {
  const index = nodeGroup ? -1 : offerings.findIndex(({ zone }) => zone === '');
  if (index >= 0)
    context.addIssue({ code: 'custom', path: ['offerings', index, 'zone'], message: 'must not be empty' });
}

const documentSchema = z.object({
  instanceTypes: z.array(typeSchema.superRefine(checkZones)).min(1).superRefine(value.checkUniqueNames),
});

/** A kubelet keeps back less than one CPU. What it keeps of memory cannot be told from the file. */
function estimatedCapacity(allocatable: Resources): Resources {
  const { cpu = 0, memory = 0 } = allocatable;
  const gpus = gpuResourcesIn(allocatable).map((resource) => [resource, allocatable[resource] ?? 0] as const);
  return { cpu: Math.ceil(cpu / 1000) * 1000, memory, ...Object.fromEntries(gpus.filter(([, count]) => count > 0)) };
}

function documentOf(text: string, source: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // YAML takes JSON too, far more slowly, and its errors give the line.
    return parseDocument(text, source);
  }
}

export const catalogSchema = documentSchema.transform(({ instanceTypes }): InstanceType[] =>
  instanceTypes.map((type) => ({ ...type, capacity: { ...estimatedCapacity(type.allocatable), ...type.capacity } })),
);

/** Reads a catalog from JSON or YAML. `source` names it in errors. */
export function parseCatalog(text: string, source: string): InstanceType[] {
  return validate(catalogSchema, documentOf(text, source) ?? {}, source);
}

function writtenReservation({ reservationId: id, reservation }: Pick<Offering, 'reservationId' | 'reservation'>) {
  if (!reservation) return undefined;
  const { count, available, endsAtMs, reclaimsAtMs, labels } = reservation;
  const [endsAt, reclaimsAt] = [endsAtMs, reclaimsAtMs].map((ms) =>
    ms === undefined ? ms : new Date(ms).toISOString(),
  );
  return { reservation: { id, count, available, endsAt, reclaimsAt, labels } };
}

/** What `parseCatalog` reads, with nothing rounded. */
export const catalogDocument = (types: readonly InstanceType[]) => ({
  instanceTypes: types.map((type) => ({
    ...type,
    capacity: asQuantities(type.capacity),
    allocatable: asQuantities(type.allocatable),
    ...(type.staticPods && { staticPods: asQuantities(type.staticPods) }),
    offerings: type.offerings.map(({ zone, capacityType, priceMicros, estimated, interruptionPercent, ...rest }) => ({
      zone,
      capacityType,
      price: toDollars(priceMicros),
      ...(estimated && { estimated }),
      ...(interruptionPercent !== undefined && { interruptionPercent }),
      ...writtenReservation(rest),
    })),
  })),
});
