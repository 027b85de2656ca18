/**
 * The ConfigMap that holds the last good `spec` of each Profile object. The leader writes it, and every process takes
 * its profiles from there, so that they agree, and so that a bad edit or a deletion does not take a profile away.
 */
import * as z from 'zod';
import { readJson } from '../config/validation.ts';
import { storedMs } from './time.ts';

export const PROFILES_NAME = 'neap-profiles';
export const PROFILES_KEY = 'profiles.json';

export const storedProfilesSchema = z.array(
  z.object({
    name: z.string(),
    /** Absent if the object has nodes, and no good `spec` is known. */
    spec: z.unknown().optional(),
    /** The object's, when it had that `spec`. */
    generation: z.number().optional(),
    /** When the object was found to be gone. */
    deletedMs: storedMs.optional(),
    /** Set once it has been gone for so long that it no longer keeps empty nodes. */
    released: z.boolean().optional(),
  }),
);

export type StoredProfile = z.output<typeof storedProfilesSchema>[number];

/** Undefined if there is no text, or if it was damaged. That is not the same as no profiles. */
export const readStoredProfiles = (text: string | undefined): StoredProfile[] | undefined =>
  readJson(storedProfilesSchema, text);
