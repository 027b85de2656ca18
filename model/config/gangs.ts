import * as z from 'zod';
import * as value from './values.ts';

export const gangsSchema = z.strictObject({
  timeout: value.time(
    '20m',
    "How long all of a gang's nodes may take to become usable. After that, its machines are terminated.",
    1000,
  ),
  retryAfter: value.time(
    '1m',
    'How long a gang waits to try again after a timeout. Doubles each time, five times at most.',
    1000,
  ),
  maxPods: value.count
    .pipe(z.number().max(20_000))
    .prefault(5000)
    .describe('Maximum number of pods in one ProvisioningRequest.'),
  provisioningRequests: z.boolean().default(true).describe('Answer ProvisioningRequests, where their CRD exists.'),
  processorInstance: value.text
    .optional()
    .describe('Answer only the `check-capacity` requests whose parameter of that name has this value.'),
  validFor: value.time(
    '7d',
    'How long after its creation a request without `ValidUntilSeconds` fails, if it has not been provisioned.',
    1000,
  ),
  bookFor: value.time('10m', 'How long the capacity of a provisioned request stays reserved for its pods.', 1000),
  swapFor: value.time('2m', 'How long a node that a YuniKorn placeholder has left is kept for the real pod.', 1000),
});

export type GangSettings = z.output<typeof gangsSchema>;
