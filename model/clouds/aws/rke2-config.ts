import * as z from 'zod';

export const RKE2_VERSION = /^v\d+\.\d+\.\d+(-rc\d+)?\+rke2r\d+$/;

export const rke2Schema = z.strictObject({
  server: z
    .string()
    .regex(/^https:\/\/[-\w.]+(:\d{1,5})?$/, 'must be an address such as https://rke2.example.com:9345')
    .optional()
    .describe('Where agents register, usually on port 9345. Needed to run.'),
  tokenSecret: z
    .string()
    .regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, 'must be the name of a Secret')
    .optional()
    .describe('The Secret in `namespace` whose key `token` holds the join token. Default: `neap-rke2-token`.'),
  version: z
    .string()
    .regex(RKE2_VERSION, 'must be a release such as v1.34.1+rke2r1')
    .optional()
    .describe("The release to install on an image that has none. Default: the API server's."),
  installerUrl: z
    .url({ protocol: /^https$/ })
    .regex(/^[!-~]+$/, 'must have no spaces')
    .optional()
    .describe('The address of the install script. Default: `https://get.rke2.io`.'),
});
