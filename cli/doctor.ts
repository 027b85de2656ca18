/** `neap doctor`: checks Kubernetes, Temporal and the cloud, and changes nothing. */
import type { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { checkBinding } from '../activities/binding/check.ts';
import { CatalogStore } from '../activities/catalog/store.ts';
import { deniedVerbs } from '../activities/kubernetes/api/access.ts';
import { KubeClient } from '../activities/kubernetes/api/client.ts';
import { loadCloud } from '../activities/load-cloud.ts';
import { quotaReader } from '../activities/catalog/quotas.ts';
import type { Finding } from '../model/clouds/provider.ts';
import { forLiveCluster } from '../model/config/document.ts';
import type { LiveConfig } from '../model/config/config.ts';
import { withStoredProfiles } from '../model/config/profiles/in-force.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { PERMISSIONS } from '../model/kubernetes/rbac.ts';
import { allowedTypes, profileCatalogOf } from '../model/catalog/profile-catalog.ts';
import { quotaFindings } from '../model/quotas/summary.ts';
import { counted } from '../model/text/wording.ts';
import { SEARCH_ATTRIBUTE } from '../model/messages/names.ts';
import { readConfig } from '../workers/config-file.ts';
import type { RoleName } from '../workers/process.ts';
import type { ClusterOptions } from './cluster.ts';
import { readProfiles } from './live/profiles.ts';
import { printJson, printLines } from './output.ts';
import { type TemporalOptions, withTemporal } from './temporal.ts';

export interface DoctorOptions extends ClusterOptions, TemporalOptions {
  config: string;
  role?: RoleName;
  output: 'text' | 'json';
}

const findingOf = (what: string, problem: string | false, outcome: Finding['outcome'] = 'failed'): Finding =>
  problem ? { what, outcome, detail: problem } : { what, outcome: 'ok' };

async function examineCluster(kube: KubeClient, { namespace }: LiveConfig, roles: RoleName[]): Promise<Finding[]> {
  const needed = new Set(roles.flatMap((role) => PERMISSIONS[role]));
  const denied = (await Promise.all(needed.values().map((each) => deniedVerbs(kube, each, namespace)))).flat();
  const permissions = findingOf(
    'do all that Neap needs',
    denied.length > 0 && `this user may not: ${denied.join('; ')}`,
  );
  const found = await kube.get(`/api/v1/namespaces/${namespace}`).catch(messageOf);
  const problem = typeof found === 'string' ? found : !found && 'create it, or change namespace in the configuration';
  return [findingOf(`reach ${kube.server}`, false), permissions, findingOf(`find namespace ${namespace}`, problem)];
}

async function examineTemporal({ connection, options: { namespace } }: Client, address: string): Promise<Finding[]> {
  const { customAttributes } = await (connection as Connection).operatorService.listSearchAttributes({ namespace });
  const missing = Object.values(SEARCH_ATTRIBUTE).filter(({ name }) => !(name in customAttributes));
  const problem = missing.length > 0 && `Neap will add ${missing.map(({ name }) => name).join(', ')} when it starts`;
  return [
    findingOf(`reach namespace ${namespace} at ${address}`, false),
    findingOf('find the search attributes', problem, 'warning'),
  ];
}

async function examineCloud(kube: KubeClient, config: LiveConfig, buys: boolean): Promise<Finding[]> {
  const log = pino({ level: 'silent' });
  // The store has the defaults that Neap has taken from nodes. Without `diagnose`, its catalog would hide a failed read.
  const catalogStore = buys ? new CatalogStore(kube, config.namespace, log) : undefined;
  const cloud = await loadCloud({ kube, config: () => config, log, catalogStore });
  if (!buys) await cloud.check({ buys });
  const findings = buys ? await cloud.diagnose() : [];
  if (findings.some(({ outcome }) => outcome === 'failed')) return findings;
  for (const profile of config.profiles) {
    const fault = await cloud.checkProfile(profile).catch((error: unknown) => error);
    // Any other error is a failed cloud call, which has its own finding or which this role does not need.
    if (fault instanceof UserError) {
      findings.push(findingOf(`use profile ${profile.name}`, fault.message));
      continue;
    }
    const { length } = allowedTypes(profileCatalogOf(profile, await cloud.instanceTypes(profile), config));
    const problem = length === 0 && 'no priced type meets its requirements; neap catalog --all lists the types';
    findings.push(
      findingOf(`find ${length > 0 ? counted(length, 'type') : 'a type'} for profile ${profile.name}`, problem),
    );
  }
  const unread = (error: unknown) => [
    findingOf(
      'read the quotas',
      `Neap buys without them, and learns of a quota only when it is refused: ${messageOf(error)}`,
      'warning',
    ),
  ];
  return [...findings, ...(await quotaReader(cloud)(config).then(quotaFindings, unread))];
}

async function examineBinding(kube: KubeClient, config: LiveConfig, temporal: Client): Promise<Finding[]> {
  const cloud = await loadCloud({ kube, config: () => config, log: pino({ level: 'silent' }) });
  const problem = await checkBinding({ kube, cloud, config: () => config }, temporal).then(
    () => false as const,
    messageOf,
  );
  return [findingOf('see that Kubernetes, Temporal and the cloud speak of one cluster', problem)];
}

export async function doctorCommand(options: DoctorOptions): Promise<void> {
  const file = forLiveCluster(await readConfig(options.config), options.config);
  let config = file;
  const kube = new KubeClient(options);
  const roles: RoleName[] = options.role ? [options.role] : ['dispatcher', 'worker'];
  const findings: (Finding & { part: string })[] = [];
  const parts = {
    async kubernetes() {
      const found = await examineCluster(kube, file, roles);
      try {
        const { stored, refusals } = await readProfiles(kube, file);
        config = withStoredProfiles(file, stored);
        const refused = [...refusals].map(([name, { message }]) =>
          findingOf(`accept the Profile object ${name}`, message, 'warning'),
        );
        return [...found, ...refused];
      } catch (error) {
        return [...found, findingOf('read the Profile objects', messageOf(error))];
      }
    },
    temporal: () => withTemporal(options, (temporal) => examineTemporal(temporal, options.temporalAddress)),
    [config.cloud]: () => examineCloud(kube, config, roles.includes('worker')),
    async expander() {
      if (!config.expander || !roles.includes('dispatcher')) return [];
      // gRPC and protobuf are loaded only for a cluster that has an expander.
      return (await import('../activities/expander/diagnose.ts')).diagnoseExpander(config.expander);
    },
    // This check needs Kubernetes, Temporal and the cloud, and would only repeat a failure to connect to one of them.
    cluster: async () =>
      findings.some(({ outcome, what }) => outcome === 'failed' && what === 'connect')
        ? []
        : withTemporal(options, (temporal) => examineBinding(kube, config, temporal)),
  };
  // One after another: loading a cloud's SDK blocks the process for long enough to run out the others' deadlines.
  for (const [part, examine] of Object.entries(parts)) {
    const found = await examine().catch((error: unknown) => [findingOf('connect', messageOf(error))]);
    findings.push(...found.map((finding) => ({ part, ...finding })));
  }
  kube.close();

  const healthy = findings.every(({ outcome }) => outcome !== 'failed');
  const lines = findings.map(
    ({ outcome, part, what, detail }) => `${outcome.padEnd(8)}${part}: ${what}${detail ? `: ${detail}` : ''}`,
  );
  if (options.output === 'json') printJson({ healthy, findings });
  else printLines(lines);
  process.exitCode = healthy ? 0 : 1;
}
