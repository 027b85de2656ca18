/** A handle is `gke/NAME` for an operation on a pool, and `ZONE/NAME` for one on an instance group. */
import * as z from 'zod';
import type { Operation, PoolCall } from '../../model/clouds/pool-provider.ts';
import { gcpShortfallOf, unlessMissing } from './errors.ts';
import type { Google } from './google.ts';
import { computeErrors, failureIn } from './groups.ts';

export const computeOperation = z.object({ name: z.string(), status: z.string(), error: computeErrors.optional() });

/** The gRPC codes that mean an error on Google's side. */
const GOOGLES_FAULT: Record<number, string> = { 4: 'DEADLINE_EXCEEDED', 13: 'INTERNAL', 14: 'UNAVAILABLE' };

export const started = (scope: string, { name }: { name?: string | null }): PoolCall => ({
  kind: 'started',
  operation: `${scope}/${name}`,
});

async function followPoolOperation(google: Google, id: string): Promise<Operation> {
  const name = `${google.locationPath}/operations/${id}`;
  const found = await unlessMissing(google.container('getOperation', (gke, once) => gke.getOperation({ name }, once)));
  if (found && found.status !== 'DONE') return { over: false };
  const { code, message } = found?.error ?? {};
  if (!code && !message) return { over: true };
  const [condition] = found?.nodepoolConditions ?? [];
  return { over: true, failure: gcpShortfallOf(`${GOOGLES_FAULT[code ?? 0] ?? condition?.code ?? code}: ${message}`) };
}

export async function followOperation(google: Google, handle: string): Promise<Operation> {
  const [scope, id = ''] = handle.split('/');
  if (scope === 'gke') return followPoolOperation(google, id);
  const path = `zones/${scope}/operations/${id}`;
  const found = await unlessMissing(google.rest('zoneOperations.get', { path }, computeOperation));
  return found && found.status !== 'DONE' ? { over: false } : { over: true, failure: failureIn(found?.error) };
}
