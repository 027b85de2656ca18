/** EC2, EKS, SSM, SQS, STS, Pricing, Service Quotas and the Spot Advisor on one loopback port, for the real SDKs to talk to. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { eksKubeletSizing } from '../../model/clouds/aws/allocatable.ts';
import { messageOf } from '../../model/text/errors.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import { SAMPLE_REGION, SAMPLE_TYPES } from '../../model/clouds/aws/sample-catalog.ts';
import type { MachineHost } from '../machine-host.ts';
import { ACCOUNT, layoutOf, type Settings, type SimCluster } from './account.ts';
import { catalogActions } from './ec2/catalog.ts';
import { checkDryRun, createFleetAction } from './ec2/fleet.ts';
import { instanceActions } from './ec2/instances.ts';
import { networkActions } from './ec2/network.ts';
import { describePlacementGroups } from './ec2/placement.ts';
import { Reservations, type SimReservation, type WantedReservation } from './ec2/reservations.ts';
import { type SimTemplate, Templates } from './ec2/templates.ts';
import { addOtherNode, eksActions, type OtherNode } from './eks.ts';
import { FaultPlan, type Faults } from '../faults.ts';
import { Images } from './images.ts';
import { announceState, type Incidents, incidentsIn } from './incidents.ts';
import { jsonActions } from './json-services.ts';
import { Ledger, type SimInstance } from './ledger.ts';
import { decodeCall, type Reply } from './protocols.ts';
import { quotaActions } from './quotas.ts';
import { ADVISOR_PATH, advisorFile } from './spot-advisor.ts';
import { Queue } from './sqs.ts';
import { type Action, ApiError, type Tags } from './wire.ts';

export type { SimInstance };

export type AwsSimulatorOptions = Partial<Settings> & {
  cluster: SimCluster;
  host: MachineHost;
  /** As some services that imitate EC2 do. */
  ignoresDryRun?: boolean;
};

export interface OutsideInstance {
  instanceType: string;
  zone: string;
  tags: Tags;
  joins: boolean;
  labels?: Labels;
}

export interface AwsSimulator extends Incidents {
  endpoint: string;
  region: string;
  /** Every call, in order of arrival. */
  calls: { action: string; atMs: number; dryRun?: boolean }[];
  faults: Faults;
  images: Pick<Images, 'add' | 'addFlatcar' | 'publish' | 'setBroken' | 'at'>;
  queue: Pick<Queue, 'name' | 'url' | 'send' | 'messages' | 'purge'>;
  /** Every instance made since the start, with no lag. The records are live: their `state` moves on. */
  instances(): SimInstance[];
  live(): SimInstance[];
  templates(): SimTemplate[];
  /** Leaves the subnet this many addresses, of which each instance takes one. */
  shrinkSubnet(id: string, addresses: number): void;
  /** Makes a capacity reservation or a Capacity Block. The record is live: change it to cancel or extend it. */
  addReservation(wanted: WantedReservation): SimReservation;
  /** Makes a machine behind Neap's back. */
  addInstance(instance: OutsideInstance): SimInstance;
  /** The instances of the managed node group. Those that `addOtherNode` adds are in neither this nor `instances`. */
  otherNodes: SimInstance[];
  addOtherNode(node: OtherNode): SimInstance;
  /** Ends a machine behind Neap's back. */
  terminate(id: string): void;
  stop(): Promise<void>;
}

function launchFromOutside(ledger: Ledger, { types }: Settings, wanted: OutsideInstance): SimInstance {
  const { instanceType, zone, tags, joins, labels = {} } = wanted;
  const type = types.find(({ name }) => name === instanceType);
  if (!type) throw new Error(`the simulator has no instance type ${instanceType}`);
  const setUp = () =>
    joins
      ? Promise.resolve({ labels, taints: [], sizing: eksKubeletSizing(type) })
      : Promise.reject(new Error('it was told never to join'));
  return ledger.launch({ type, zone, tags, capacityType: 'on-demand', hasNvidiaDriver: true, setUp });
}

export async function startAwsSimulator(options: AwsSimulatorOptions): Promise<AwsSimulator> {
  const { cluster, types = SAMPLE_TYPES, pageSize = 5, joinToken } = options;
  const { lagMs = 200, bootMs = 500, shutdownMs = 300, tagsFadeMs = 60_000 } = options;
  const settings = { ...options, cluster, types, pageSize, lagMs, bootMs, shutdownMs, tagsFadeMs, joinToken };
  const faults = new FaultPlan();
  const queue = new Queue();
  const ledger = new Ledger(settings, options.host, (instance) => announceState(queue, instance));
  const templates = new Templates(settings);
  const reservations = new Reservations(settings, ledger);
  const images = new Images(cluster);
  const calls: AwsSimulator['calls'] = [];
  const subnetSizes = new Map<string, number>();
  const otherNodes = layoutOf(settings).nodeSubnets.map((subnet) => addOtherNode(ledger, settings, { subnet }));

  const actions = new Map<string, Action>(
    Object.entries({
      ...catalogActions(settings),
      ...instanceActions(settings, ledger, faults),
      ...networkActions(settings, ledger, subnetSizes),
      DescribePlacementGroups: describePlacementGroups,
      ...images.actions,
      ...templates.actions,
      ...reservations.actions,
      ...queue.actions,
      ...quotaActions(faults),
      ...eksActions(settings),
      ...jsonActions(settings, images),
      CreateFleet: createFleetAction(settings, { ledger, templates, images, faults, reservations }),
      GetCallerIdentity: () => ({ Account: ACCOUNT, Arn: `arn:aws:sts::${ACCOUNT}:assumed-role/neap/lab` }),
      RunInstances: () => Promise.reject(new ApiError('InvalidAction', 'RunInstances is simulated as a dry run only.')),
    }),
  );

  /** A public file, which takes no signature. */
  function advise(): Reply {
    calls.push({ action: 'SpotAdvisor', atMs: Date.now() });
    const status = faults.takeError('SpotAdvisor')?.status ?? 200;
    return { status, headers: {}, body: status === 200 ? JSON.stringify(advisorFile(types)) : '' };
  }

  /** Undefined if the reply is lost. */
  async function answer(request: IncomingMessage, hungUp: AbortSignal): Promise<Reply | undefined> {
    if (request.url === ADVISOR_PATH) return advise();
    const atMs = Date.now();
    const call = decodeCall(request, await text(request));
    calls.push({ action: call.action, atMs, ...(call.dryRun && { dryRun: true }) });
    try {
      if (!request.headers.authorization)
        throw new ApiError('MissingAuthenticationToken', 'The request is not signed', 401);
      const run = actions.get(call.action);
      if (!run) throw new ApiError('InvalidAction', `The action ${call.action} is not valid for this web service.`);
      const injected = faults.takeError(call.action);
      if (injected) throw injected;
      if (call.action === 'RunInstances') checkDryRun(settings, faults, call.input);
      if (call.dryRun && !options.ignoresDryRun)
        throw new ApiError('DryRunOperation', 'The request would have succeeded.', 412);
      const reply = call.success(await run(call.input, hungUp));
      return (await faults.deliver(call.action)) ? reply : undefined;
    } catch (error) {
      return call.failure(error instanceof ApiError ? error : new ApiError('InternalError', messageOf(error), 500));
    }
  }

  function serve(request: IncomingMessage, response: ServerResponse): void {
    const hungUp = new AbortController();
    response.once('close', () => hungUp.abort());
    answer(request, hungUp.signal).then(
      (reply) => (reply ? response.writeHead(reply.status, reply.headers).end(reply.body) : response.destroy()),
      (error: unknown) => response.writeHead(400).end(messageOf(error)),
    );
  }

  // Closing an idle connection would race with the SDK's next call on it, and lose a reply that no test asked for.
  const server = createServer({ keepAliveTimeout: 0 }, serve).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const instances = () => ledger.entries.filter(({ preExisting }) => !preExisting).map(({ instance }) => instance);
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    region: SAMPLE_REGION,
    calls,
    faults,
    images,
    queue,
    ...incidentsIn(ledger, queue),
    instances,
    live: () => instances().filter(({ state }) => state !== 'terminated'),
    templates: () => templates.existing(),
    shrinkSubnet: (id, addresses) => void subnetSizes.set(id, addresses),
    addReservation: (wanted) => reservations.add(wanted),
    addInstance: (wanted) => launchFromOutside(ledger, settings, wanted),
    otherNodes,
    addOtherNode: (node) => addOtherNode(ledger, settings, node),
    terminate: (id) => ledger.terminate(ledger.get(id)),
    async stop() {
      ledger.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
