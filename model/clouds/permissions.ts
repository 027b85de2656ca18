/** The form of each cloud's table of permissions, from which `neap permissions` prints and `neap doctor` checks. */
import type { Config } from '../config/config.ts';

export interface CloudPermission<Scope extends string = string> {
  /** What Neap does with it: "list instances". */
  purpose: string;
  /** What it is granted on. */
  on: Scope;
  /** The calls that need it, on a cloud where a permission is not named after its call. */
  calls?: readonly string[];
  /** Neap buys without it, so `neap doctor` only warns if it is missing. */
  optional?: true;
  /** Default: it is always needed. */
  when?: (config: Config) => boolean;
}

/** By the permission's name in its cloud. */
export type PermissionTable<Scope extends string = string> = Record<string, CloudPermission<Scope>>;

export type NeededPermission<Scope extends string = string> = CloudPermission<Scope> & { name: string };

export const permissionsNeeded = <Scope extends string>(
  table: PermissionTable<Scope>,
  config: Config,
): NeededPermission<Scope>[] =>
  Object.entries(table)
    .filter(([, { when }]) => when?.(config) ?? true)
    .map(([name, permission]) => ({ name, ...permission }));

/** The names of the needed permissions, by what they are granted on. */
export const permissionsByScope = <Scope extends string>(
  table: PermissionTable<Scope>,
  config: Config,
): [Scope, string[]][] =>
  [...Map.groupBy(permissionsNeeded(table, config), ({ on }) => on)].map(([scope, needed]) => [
    scope,
    needed.map(({ name }) => name),
  ]);

/** Words a finding of `neap doctor` by the first permission's purpose: "list instances (ec2:DescribeInstances)". */
export const describerOf =
  <Name extends string>(table: Record<Name, CloudPermission>) =>
  (...names: [Name, ...Name[]]): string =>
    `${table[names[0]].purpose} (${names.join(', ')})`;
