/** The AdmissionReview protocol. Whatever goes wrong with a pod, it is admitted as it is. */
import type { V1Pod } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Config } from '../../model/config/config.ts';
import { messageOf } from '../../model/text/errors.ts';
import { mutationOf } from './mutation.ts';

export const reviewSchema = z.object({
  request: z.object({
    uid: z.string(),
    kind: z.object({ kind: z.string() }),
    operation: z.string(),
    namespace: z.string().optional(),
    object: z.unknown().optional(),
  }),
});

type Request = z.output<typeof reviewSchema>['request'];

export const OUTCOMES = ['bin-packing', 'bin-selection', 'either', 'untouched', 'error'] as const;

export interface ReviewResult {
  outcome: (typeof OUTCOMES)[number];
  warnings: string[];
  review: object;
}

function tryMutation({ kind, operation, namespace, object }: Request, config: Config) {
  const untouched = { patch: [], warnings: [] };
  if (kind.kind !== 'Pod' || operation !== 'CREATE') return { ...untouched, mode: 'untouched' } as const;
  try {
    const pod = object as V1Pod;
    // Admission comes before validation, and a controller's pod may not name its namespace yet.
    return mutationOf({ ...pod, metadata: { ...pod.metadata, namespace } }, config);
  } catch (error) {
    const warnings = [`neap: could not place this pod, and left it as it is: ${messageOf(error)}`];
    return { ...untouched, mode: 'error' as const, warnings };
  }
}

export function reviewPod(request: Request, config: Config): ReviewResult {
  const { mode, patch, warnings } = tryMutation(request, config);
  const change = patch.length > 0 && {
    patchType: 'JSONPatch',
    patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
  };
  const response = { uid: request.uid, allowed: true, warnings, ...change };
  return { outcome: mode, warnings, review: { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response } };
}
