import * as z from 'zod';
import * as value from './values.ts';

export const zonesSchema = z.strictObject({
  autoCordon: z
    .boolean()
    .default(true)
    .describe('Take a zone out of use when its nodes fail together while other zones are healthy.'),
  cordonFor: value.time('30m', 'How long such a cordon lasts. It is renewed while the nodes stay NotReady.', 10_000),
});

export type ZoneSettings = z.output<typeof zonesSchema>;
