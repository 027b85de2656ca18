/** Managed instance groups. GKE keeps one for each zone of a pool, and only they add and remove machines by name. */
import * as z from 'zod';
import type { Shortfall } from '../../model/clouds/provider.ts';
import { gcpShortfallOf, unlessMissing } from './errors.ts';
import type { Google } from './google.ts';
import { MARK, type NodePool } from './labels.ts';

export interface GroupRef {
  zone: string;
  name: string;
}

/**
 * An entry of a managed instance group. `starting` has a VM being created, and `empty` has none, or one that keeps
 * failing.
 */
export interface ManagedInstance {
  name: string;
  state: 'running' | 'terminating' | 'starting' | 'empty';
  failure?: Shortfall;
}

const group = z.object({
  name: z.string(),
  baseInstanceName: z.string(),
  instanceTemplate: z.string().optional(),
  targetSize: z.number().default(0),
  status: z.object({ isStable: z.boolean().optional() }).optional(),
});
export type Group = z.output<typeof group> & GroupRef;

export const computeErrors = z.object({
  errors: z.array(z.object({ code: z.string().default(''), message: z.string().default('') })).default([]),
});

const managedInstance = z.object({
  name: z.string().optional(),
  instance: z.string().optional(),
  currentAction: z.string(),
  instanceStatus: z.string().optional(),
  lastAttempt: z.object({ errors: computeErrors.optional() }).optional(),
});

const vm = z.object({ name: z.string(), status: z.string(), creationTimestamp: z.string() });
export type GceVm = z.output<typeof vm>;

export const groupPath = ({ zone, name }: GroupRef): string => `zones/${zone}/instanceGroupManagers/${name}`;

/** The links are taken apart and not followed, so that the token goes to no host but the configured one. */
export function groupsOf({ name: pool, instanceGroupUrls }: NodePool): GroupRef[] {
  return (instanceGroupUrls ?? []).map((url) => {
    const [, zone, name] = /\/zones\/([-a-z0-9]+)\/instanceGroup(?:Manager)?s\/([-a-z0-9]+)$/.exec(url) ?? [];
    if (!zone || !name) throw new Error(`pool ${pool} has an instance group that is not zonal`);
    return { zone, name };
  });
}

export async function readGroup(google: Google, ref: GroupRef): Promise<Group | undefined> {
  const found = await unlessMissing(google.rest('instanceGroupManagers.get', { path: groupPath(ref) }, group));
  return found && { ...found, zone: ref.zone };
}

export async function listGroups(google: Google, zone: string): Promise<Group[]> {
  const groups = await google.list(
    'instanceGroupManagers.list',
    { path: `zones/${zone}/instanceGroupManagers` },
    group,
  );
  return groups.map((each) => ({ ...each, zone }));
}

export function listVms(google: Google, zone: string, mark: 'cluster' | 'pool', value: string): Promise<GceVm[]> {
  const query = { filter: `labels.${MARK[mark]} = "${value}"` };
  return google.list('instances.list', { path: `zones/${zone}/instances`, query }, vm);
}

export function failureIn(errors: z.output<typeof computeErrors> | undefined): Shortfall | undefined {
  const [first] = errors?.errors ?? [];
  return first && gcpShortfallOf(`${first.code}: ${first.message}`);
}

export function managedInstanceOf(instance: z.output<typeof managedInstance>): ManagedInstance {
  const { currentAction, instanceStatus } = instance;
  const name = instance.name ?? instance.instance?.split('/').at(-1) ?? '';
  const failure = failureIn(instance.lastAttempt?.errors);
  if (currentAction === 'DELETING' || currentAction === 'ABANDONING') return { name, state: 'terminating' };
  if (instanceStatus === 'RUNNING') return { name, state: 'running' };
  // A VM is listed while it is staged, and can still meet a stock-out then.
  if (currentAction.startsWith('CREATING'))
    return { name, state: instanceStatus && !failure ? 'starting' : 'empty', failure };
  // A machine that is being repaired has no VM for a moment, and is still a machine. One that cannot come back is not.
  return currentAction === 'RECREATING' && failure ? { name, state: 'empty', failure } : { name, state: 'running' };
}

export async function listManagedInstances(google: Google, ref: GroupRef): Promise<ManagedInstance[]> {
  const request = { method: 'POST', path: `${groupPath(ref)}/listManagedInstances` } as const;
  const list = google.list('instanceGroupManagers.listManagedInstances', request, managedInstance, 'managedInstances');
  return ((await unlessMissing(list)) ?? []).map(managedInstanceOf);
}
