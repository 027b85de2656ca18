/** A client of Cluster Autoscaler's external gRPC cloud provider service. */
import { usingGrpc } from '../../model/clouds/externalgrpc/permissions.ts';
import type { NodeGroup, NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import type { Dependencies } from '../dependencies.ts';
import { attempt, warning } from '../findings.ts';
import { serverChanges } from './changes.ts';
import { GroupReader } from './groups.ts';
import { ProviderServer } from './server.ts';
import { readPrice, readTemplate } from './templates.ts';

function cloudConfigWarnings({ cloudConfig: { address, tls, unknownKeys } }: ProviderServer): Finding[] {
  const plain = 'calls are in plain text, so whoever can reach the server can add and remove machines';
  return [
    ...(tls || address.isLocal ? [] : [warning('call the server with mutual TLS', plain)]),
    ...unknownKeys.map((key) => warning('read the cloud-config file', `the key ${JSON.stringify(key)} is ignored`)),
  ];
}

/** Throws a `UserError` if the cloud-config file cannot be used. */
export function createExternalGrpcApi({
  config,
  kube,
  log,
}: Pick<Dependencies, 'config' | 'kube' | 'log'>): NodeGroupApi {
  const server = new ProviderServer(config().externalgrpc);
  const groups = new GroupReader(server, kube, config);

  const listOrExplain = () =>
    groups.all().catch((error: unknown) => {
      if (error instanceof UserError) throw error;
      const { address, tls } = server.cloudConfig;
      throw new UserError(
        `cannot read the node groups from ${address.target.replace(/^dns:/, '')} ` +
          `${tls ? 'with mutual TLS' : 'in plain text'}: ${messageOf(error)}`,
      );
    });

  function slowGroupWarnings({ id }: NodeGroup): Finding[] {
    const needs = groups.optionsOf(id)?.provisionTime ?? 0;
    if (needs <= config().launch.registrationTimeout) return [];
    const detail = `the server allows its machines ${formatDuration(needs)} to join; raise launch.registrationTimeout to that`;
    return [warning(`wait for the machines of node group ${id}`, detail)];
  }

  /** A call that the server does not implement has no finding. What Neap then lacks has one of its own. */
  async function tryOptionalCalls({ id }: NodeGroup): Promise<Finding[]> {
    const tried = async (what: string, read: Promise<unknown>) =>
      (await read.catch(messageOf)) === undefined ? [] : [await attempt(what, read, 'warning')];
    const template = readTemplate(server, id);
    const price = template.then(
      (found) => found && readPrice(server, id, found),
      () => undefined,
    );
    const findings = [
      tried(usingGrpc('NodeGroupTemplateNodeInfo'), template),
      tried(usingGrpc('PricingNodePrice'), price),
    ];
    return (await Promise.all(findings)).flat();
  }

  return {
    ...serverChanges(server, groups, kube),
    sendsDeltas: true,
    groups: () => groups.all(),
    group: (id) => groups.one(id),
    template: ({ id }) => readTemplate(server, id),
    price: ({ id }, template) => readPrice(server, id, template),
    // The protocol does not say where a cluster is, and the server's address may change.
    describeCluster: () => Promise.resolve({ location: 'the cloud of a gRPC provider' }),

    async check() {
      for (const { detail } of cloudConfigWarnings(server)) log.warn(`${config().externalgrpc.cloudConfig}: ${detail}`);
      await listOrExplain();
    },

    async diagnose() {
      const listing = listOrExplain();
      const reading = await attempt(
        usingGrpc('NodeGroups', 'Refresh', 'NodeGroupTargetSize', 'NodeGroupNodes'),
        listing,
      );
      const listed = await listing.catch(() => []);
      const changes = ['NodeGroupIncreaseSize', 'NodeGroupDeleteNodes', 'NodeGroupDecreaseTargetSize'] as const;
      return [
        ...cloudConfigWarnings(server),
        reading,
        ...(listed[0] ? await tryOptionalCalls(listed[0]) : []),
        ...listed.flatMap(({ id, busy }): Finding[] =>
          busy === undefined ? [] : [{ what: `read node group ${id}`, outcome: 'failed', detail: busy }],
        ),
        ...listed.flatMap(slowGroupWarnings),
        ...changes.map((name): Finding => ({ what: usingGrpc(name), outcome: 'unknown' })),
      ];
    },
  };
}
