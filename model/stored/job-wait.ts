/** The annotation `neap.sh/awaiting-jobs`. Stored and public, so fields are only added. */
import * as z from 'zod';
import { readJson } from '../config/validation.ts';
import { REASONS } from '../disruption/reasons.ts';
import { storedMs } from './time.ts';

const jobWaitSchema = z.object({ reason: z.enum(REASONS), sinceMs: storedMs });

/** Why a node is to be removed once its Jobs have ended, and since when it has waited for them. */
export type JobWait = z.output<typeof jobWaitSchema>;

export const readJobWait = (annotation: string | undefined): JobWait | undefined => readJson(jobWaitSchema, annotation);
