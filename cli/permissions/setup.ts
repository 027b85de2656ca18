import { quoted } from '../../activities/boot-scripts.ts';
import type { LiveConfig } from '../../model/config/config.ts';

/** What each cloud's set-up is made from. */
export interface Setup {
  config: LiveConfig;
  namespace: string;
  serviceAccounts: string[];
  /** The rest is for AWS alone. A role is a name or an ARN. */
  nodeRole?: string;
  passRoles: string[];
  oidcIssuer?: string;
}

/** A POSIX shell script that stops at its first error. It has `values`, `cluster`, `namespace` and `accounts` as variables. */
export function shellScript(setup: Setup, about: string, values: Record<string, string>, body: string[]): string {
  const { config, namespace, serviceAccounts } = setup;
  const all = { ...values, cluster: config.cluster, namespace, accounts: serviceAccounts.join(' ') };
  const assignments = Object.entries(all).map(([name, value]) => `${name}=${quoted(value)}`);
  return ['#!/bin/sh', `# ${about}`, 'set -eu', '', ...assignments, '', ...body].join('\n');
}
