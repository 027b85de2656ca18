/** Why a node stays, as it is written in the annotation `neap.sh/why`. Stored and public, so fields are only added. */
import * as z from 'zod';
import { readJson } from '../config/validation.ts';

const whyAnnotationSchema = z.object({
  hourlyCost: z.number(),
  /** Why the node is due for replacement, if it is. */
  due: z.string().optional(),
  blockers: z.array(
    z.object({
      kind: z.string(),
      detail: z.string(),
      remedy: z.string(),
      since: z.string(),
      /** What causes it, as in `Blocker`. */
      pod: z.string().optional(),
      budgets: z.array(z.string()).optional(),
    }),
  ),
  /** How many more blockers there are than are listed. */
  more: z.number().optional(),
});

export type WhyAnnotation = z.output<typeof whyAnnotationSchema>;

export const readWhyAnnotation = (annotation: string | undefined): WhyAnnotation | undefined =>
  readJson(whyAnnotationSchema, annotation);
