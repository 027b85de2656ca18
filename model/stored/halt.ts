/** A rollout that is stopped because a new node became unhealthy. Stored in `neap-state`, so fields are only added. */
import * as z from 'zod';

const haltSchema = z.object({
  profile: z.string(),
  /** The name of the node that became unhealthy. */
  node: z.string(),
  /** The profile's `settingsStamp` and `requirementsStamp` at the time. */
  settings: z.string(),
  requirements: z.string().optional(),
  /** The image of the node's machine, on a cloud where Neap chooses images, and the type that it was chosen for. */
  image: z.string().optional(),
  instanceType: z.string().optional(),
});

export type Halt = z.output<typeof haltSchema>;

/** Release 0.1.0 stored a `version`: the settings stamp, a space, and the sentence that described an old node's drift. */
const firstReleaseSchema = z
  .object({ profile: z.string(), node: z.string(), version: z.string() })
  .transform((stored): Halt => {
    const [settings = ''] = stored.version.split(' ');
    const image = /^\S+ its image, \S+, has been superseded by (\S+)$/.exec(stored.version)?.[1];
    return { ...stored, settings, ...(image && { image }) };
  });

export const haltsSchema = z.array(z.union([haltSchema, firstReleaseSchema]));
