/** What has been promised to the cloud in return for a discount, and is paid whether it is used or not. */
import * as z from 'zod';
import * as value from './values.ts';

const AN_END = 'must be a date, such as 2027-03-31, or a time with its zone, such as 2027-03-31T14:00:00Z';

const common = {
  name: value.dnsLabel.describe('Names it in reports and metrics.'),
  sharePercent: value.percent.prefault(100).describe('The share of it that this cluster may use, and pays for.'),
  end: z
    .union([z.iso.date(AN_END), z.iso.datetime({ offset: true, error: AN_END })], { error: AN_END })
    .optional()
    .describe('When it ends: a time, or a date, which means its start in UTC. Default: never.'),
};

const discount = value.percent.refine((percent) => percent < 100, 'must be below 100');

const spendBasedSchema = z.strictObject({
  ...common,
  dollarsPerHour: value.dollars.describe('The hourly commitment, which is spent at the discounted rates.'),
  discountPercent: discount.describe('How far its rates are below the on-demand prices.'),
  discountPercentByFamily: z
    .record(z.string(), discount)
    .default({})
    .describe('By family: its discount, where that differs.'),
  families: value.someNames
    .optional()
    .describe('Covers only these families, as an EC2 Instance Savings Plan does. Default: all.'),
});

const reservedSchema = z
  .strictObject({
    ...common,
    instanceType: value.text.describe('The instance type or VM size that is reserved.'),
    count: value.between(1, 1_000_000).describe('How many are reserved.'),
    price: value.dollars.describe('Dollars per hour for each, with any upfront payment spread over the term.'),
    zone: value.text.optional().describe('The zone of a zonal Reserved Instance. Default: the whole region.'),
    sizeFlexible: z
      .boolean()
      .optional()
      .describe('Whether it covers the other sizes of its family. Default: yes, unless it is zonal or EC2 forbids it.'),
  })
  .refine(({ zone, sizeFlexible }) => zone === undefined || !sizeFlexible, {
    path: ['sizeFlexible'],
    message: 'must not be true, since a zonal Reserved Instance covers only its own size',
  });

const resourceBasedSchema = z
  .strictObject({
    ...common,
    family: value.text.describe('The machine series, such as `n2`.'),
    cpu: value.quantity('cpu').optional().describe('The committed vCPUs.'),
    memory: value.quantity('memory').optional().describe('The committed memory, such as `256Gi`.'),
    gpus: value.count.optional().describe('The committed GPUs.'),
    gpuModel: value.text.optional().describe('Their model, as in the label `neap.sh/gpu-model`. Default: any.'),
    dollarsPerHour: value.dollars.describe('What the whole commitment costs.'),
  })
  .refine(({ cpu, memory, gpus }) => cpu || memory || gpus, 'must give cpu, memory or gpus');

export const commitmentsSchema = z
  .strictObject({
    savingsPlans: z.array(spendBasedSchema).default([]).describe('Savings plans on AWS and Azure.'),
    reservedInstances: z
      .array(reservedSchema)
      .default([])
      .describe('Reserved Instances on AWS, and Reserved VM Instances on Azure.'),
    committedUse: z.array(resourceBasedSchema).default([]).describe('Resource-based commitments on Google Cloud.'),
    flexibleCommittedUse: z
      .array(spendBasedSchema)
      .default([])
      .describe('Compute flexible commitments on Google Cloud. They cover vCPUs and memory.'),
  })
  .superRefine((lists, context) => {
    const seen = new Set<string>();
    for (const [key, list] of Object.entries(lists)) {
      list.forEach(({ name }, index) => {
        const message = `must be unique, and "${name}" is taken`;
        if (seen.has(name)) context.addIssue({ code: 'custom', path: [key, index, 'name'], message });
        seen.add(name);
      });
    }
  });

export type CommitmentSettings = z.output<typeof commitmentsSchema>;
