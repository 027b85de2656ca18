/** The EBS volumes of a node. */
import * as z from 'zod';
import { atLeast, between } from '../../config/values.ts';

const volumeFields = {
  type: z.enum(['gp3', 'gp2', 'io1', 'io2', 'st1', 'sc1']).optional().describe('The EBS volume type. Default: `gp3`.'),
  iops: atLeast(100).optional().describe('Provisioned IOPS, for `gp3`, `io1` and `io2`.'),
  throughput: atLeast(125).optional().describe('MiB per second, for `gp3`.'),
  kmsKey: z.string().min(1).optional().describe("The key that encrypts it. Default: the account's EBS key."),
  snapshot: z
    .string()
    .regex(/^snap-[0-9a-f]+$/, 'must be an id that starts with "snap-"')
    .optional()
    .describe('A snapshot to start from, such as one with container images.'),
};

export type Volume = z.output<z.ZodObject<typeof volumeFields>>;

function checkVolume({ type = 'gp3', iops, throughput }: Volume, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
  const provisioned = type === 'io1' || type === 'io2';
  if (iops === undefined && provisioned) refuse('iops', `must be given for ${type}`);
  if (iops !== undefined && !provisioned && type !== 'gp3') refuse('iops', `cannot be set for ${type}`);
  if (throughput !== undefined && type !== 'gp3') refuse('throughput', `cannot be set for ${type}`);
}

export const diskSchema = z.strictObject(volumeFields).superRefine(checkVolume);

export const blockDevicesSchema = z
  .array(
    z
      .strictObject({
        device: z
          .string()
          .regex(/^\/dev\/(sd|xvd)[a-z]{1,2}\d{0,2}$/, 'must be a device name such as /dev/xvdf')
          .describe('Its device name, such as `/dev/xvdf`.'),
        sizeGiB: between(1, 65_536).optional().describe("Default: the snapshot's size."),
        ...volumeFields,
      })
      .superRefine(checkVolume),
  )
  .refine((all) => new Set(all.map(({ device }) => device)).size === all.length, 'must not name a device twice');

/** Bottlerocket keeps pods and images on a second volume, and other images keep them on the root. */
export const isDiskForPods = (device: string, bottlerocket: boolean): boolean =>
  (bottlerocket ? ['/dev/xvdb'] : ['/dev/xvda', '/dev/sda1']).includes(device);

export const stampOfVolume = ({ type, iops, throughput, kmsKey, snapshot }: Volume): object => ({
  type,
  iops,
  throughput,
  kmsKey,
  snapshot,
});
