/** The keys of a profile that say which devices its nodes have. */
import * as z from 'zod';
import * as value from './values.ts';
import { MAX_DECLARED_DEVICES } from '../kubernetes/devices.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { parseVersion } from '../kubernetes/semver.ts';

const several = value.between(1, MAX_DECLARED_DEVICES);

const qualifiedName = z
  .string()
  .regex(
    /^([a-z0-9][-a-z0-9.]*\/)?[A-Za-z_]\w{0,31}$/,
    'must be an optional domain and "/", then up to 32 letters, digits or "_"',
  );

const version = value.text.refine((written) => parseVersion(written), 'must be a semantic version, such as 8.0.0');

const attribute = z.union([z.string(), z.int(), z.boolean(), z.strictObject({ version })], {
  error: 'must be text, a whole number, true, false, or a semantic version written as { version: 8.0.0 }',
});

const aboutTheType = value.requirement.refine(
  ({ key }) => key !== LABEL.zone && key !== LABEL.capacityType,
  'must not be about the zone or the capacity type: a type has the same devices wherever it is bought',
);

const declarationSchema = z
  .strictObject({
    driver: value.text
      .pipe(z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/, 'must be a domain, such as gpu.nvidia.com'))
      .describe('The DRA driver that publishes them.'),
    types: value.someNames.optional().describe('Only on these instance types.'),
    families: value.someNames.optional().describe('Only on these families.'),
    requirements: z.array(aboutTheType).default([]).describe('Only on types whose labels meet all of these.'),
    count: several.optional().describe('How many each node has.'),
    perGpu: several.optional().describe("How many for each of the type's GPUs, in place of `count`."),
    attributes: z
      .record(qualifiedName, attribute)
      .default({})
      .describe('What selectors find in `device.attributes`. A version is written `{ version: 8.0.0 }`.'),
    capacity: z
      .record(qualifiedName, value.quantityText)
      .default({})
      .describe('What selectors find in `device.capacity`.'),
  })
  .refine(({ count, perGpu }) => (count === undefined) !== (perGpu === undefined), 'must give either count or perGpu');

export type DeviceDeclaration = z.output<typeof declarationSchema>;

const migProfile = z.string().regex(/^(\d+c\.)?\d+g\.\d+gb[.a-z]*$/, 'must be a MIG profile, such as 1g.5gb');

const gpuSharingSchema = z
  .strictObject({
    replicas: several.prefault(1).describe('How many pods share each GPU or MIG device, by time-slicing or MPS.'),
    rename: z.boolean().default(false).describe("The shared resource's name ends in `.shared`."),
    mig: z
      .record(migProfile, several)
      .default({})
      .describe('The MIG devices of each GPU, by profile, such as `1g.5gb: 7`.'),
    migStrategy: z
      .enum(['mixed', 'single'])
      .default('mixed')
      .describe('`mixed` offers them as `nvidia.com/mig-<profile>`, and `single` as `nvidia.com/gpu`.'),
  })
  .superRefine(({ replicas, rename, mig, migStrategy }, context) => {
    const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    if (migStrategy === 'single' && Object.keys(mig).length !== 1)
      refuse('mig', 'must hold exactly one profile for the single strategy');
    if (rename && replicas === 1) refuse('rename', 'needs replicas of 2 or more');
  });

export type GpuSharing = z.output<typeof gpuSharingSchema>;

export const deviceFields = {
  devices: z
    .array(declarationSchema)
    .default([])
    .describe(
      'The [devices](../tasks/devices.md) that DRA drivers publish for its nodes. Every entry that applies counts.',
    ),
  gpuSharing: gpuSharingSchema
    .optional()
    .describe(
      "How NVIDIA's device plugin [shares the GPUs](../tasks/devices.md#shared-gpus). Neap does not set it up.",
    ),
};
