/** What a pod's metadata says about its place in one of YuniKorn's gangs. */
import type { V1ObjectMeta } from '@kubernetes/client-node';
import * as z from 'zod';
import { readJson } from '../config/validation.ts';

const APP_ID = 'yunikorn.apache.org/app-id';
const GROUP_NAME = 'yunikorn.apache.org/task-group-name';
export const TASK_GROUPS = 'yunikorn.apache.org/task-groups';
const PLACEHOLDER = 'internal.yunikorn.apache.org/placeholder';
/** Up to YuniKorn 1.5, beside the label `placeholder`. */
const OLD_PLACEHOLDER = 'yunikorn.apache.org/placeholder';

/** YuniKorn makes up an id for the pods of a namespace that give none, and writes it only on their placeholders. */
const UNNAMED = 'autogen';
const MADE_UP_ID = /^yunikorn-.*-autogen$/;

export interface Membership {
  application: string;
  /** The pod that defines the groups need not be in one. */
  group?: string;
  placeholder: boolean;
  /** The `minMember` of each of the application's groups, if this pod defines them. */
  sizes?: readonly (readonly [group: string, size: number])[] | 'malformed';
}

function applicationOf({ labels = {}, annotations = {} }: V1ObjectMeta): string {
  const id = labels[APP_ID] || annotations[APP_ID] || labels.applicationId || labels['spark-app-selector'];
  return !id || MADE_UP_ID.test(id) ? UNNAMED : id;
}

/** The same application and group for a placeholder and for the pods that may take its place. */
export function taskGroupOf(
  metadata: V1ObjectMeta,
): { application: string; group: string; placeholder: boolean } | undefined {
  const { labels, annotations } = metadata;
  const group = annotations?.[GROUP_NAME];
  if (!group) return undefined;
  const marks = [annotations[PLACEHOLDER], annotations[OLD_PLACEHOLDER], labels?.placeholder];
  return { application: applicationOf(metadata), group, placeholder: marks.includes('true') };
}

/** Go decodes these keys whatever their case, and YuniKorn writes them back with capitals. */
const groupsSchema = z.array(
  z
    .record(z.string(), z.unknown())
    .transform((group) => Object.fromEntries(Object.entries(group).map(([key, value]) => [key.toLowerCase(), value])))
    .pipe(z.object({ name: z.string().min(1), minmember: z.int().positive() })),
);

export function membershipOf(metadata: V1ObjectMeta): Membership | undefined {
  const member = taskGroupOf(metadata);
  const written = metadata.annotations?.[TASK_GROUPS];
  if (!written) return member;
  const sizes = readJson(groupsSchema, written)?.map(({ name, minmember }) => [name, minmember] as const);
  return { application: applicationOf(metadata), placeholder: false, ...member, sizes: sizes ?? 'malformed' };
}
