import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import pLimit from 'p-limit';
import { ignoring } from '../../activities/kubernetes/api/client.ts';
import { startLab } from '../../lab/lab.ts';
import { NeapRunner } from '../../lab/neap-runner.ts';
import { waitFor } from '../../lab/wait.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import { keepHistories } from '../replay/recording.ts';

export const PROGRAM = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const GRPC_NOT_FOUND = 5;

/** The defaults, with minutes turned into seconds. */
export const QUICK = {
  batch: { idle: '300ms' },
  launch: { cloudLag: '2s' },
  disruption: { emptyFor: '1s' },
  sweep: { interval: '3s' },
};

export const phaseOf = (node) => node?.metadata.annotations?.['neap.sh/phase'];
export const isTainted = (node) => (node.spec.taints ?? []).some(({ key }) => key === 'neap.sh/draining');
export const machineOf = (node) => machineIdOf(node.spec.providerID);

/** A lab, the `neap` program, and the questions that tests ask of them. */
export async function startWorld({ program = PROGRAM, ...labOptions } = {}) {
  const lab = await startLab(labOptions);
  const neap = new NeapRunner(lab, program);
  const temporal = new Client({ connection: Connection.lazy({ address: lab.temporal.address }) });

  const world = {
    lab,
    neap,
    temporal,
    cloud: lab.cloud,
    processes: [],

    async start(role, options?) {
      const started = await neap.start(role, options);
      world.processes.push(started);
      return started;
    },

    /** Resolves once every running process has taken the settings up. */
    async configure(settings = {}) {
      const alive = world.processes.filter((each) => !each.over);
      const loads = (each) => each.logs.filter(({ event }) => event === 'ConfigLoaded').length;
      const before = alive.map(loads);
      await neap.configure({ ...QUICK, ...settings, disruption: { ...QUICK.disruption, ...settings.disruption } });
      await waitFor('the configuration to load', () => alive.every((each, index) => loads(each) > before[index]));
    },

    async kill(victim, signal = 'SIGKILL') {
      victim.over = true;
      victim.kill(signal);
      return victim.exited;
    },

    /** Each pod may need a node, and each node takes the lab some seconds of CPU. */
    running: (app, count) =>
      waitFor(
        `${count} running pods of ${app}`,
        async () => {
          const pods = (await lab.pods(app)).filter(
            (pod) => pod.status.phase === 'Running' && !pod.metadata.deletionTimestamp,
          );
          return pods.length === count && pods;
        },
        { timeoutMs: 60_000 + 3000 * count },
      ),

    node: (name) => lab.kube.get(`/api/v1/nodes/${name}`),

    nodeIn: (phase, name) =>
      waitFor(`node ${name} to be ${phase}`, async () => {
        const node = await world.node(name);
        return phaseOf(node) === phase && node;
      }),

    /** Takes the taints with this key off the Node, and puts these in their place. */
    retaint: ({ metadata: { name } }, key, ...added) =>
      waitFor(`the taints of ${name} to change`, async () => {
        const { metadata, spec } = await world.node(name);
        const taints = [...(spec.taints ?? []).filter((taint) => taint.key !== key), ...added];
        const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { taints } };
        return lab.kube.patch(`/api/v1/nodes/${name}`, patch).catch(ignoring(409));
      }),

    nodeGone: (name) => waitFor(`node ${name} to go`, async () => !(await world.node(name))),

    /** Deploys, and returns the ready Node of the first pod. */
    async deploy(manifest) {
      await lab.apply(manifest);
      const [pod] = await world.running(manifest.metadata.name, manifest.spec.replicas);
      return world.nodeIn('ready', pod.spec.nodeName);
    },

    events: (name, reason) =>
      lab.kube.list('/api/v1/events', { fieldSelector: `involvedObject.name=${name},reason=${reason}` }),

    /** The message of an Event, once there is one. */
    event: (name, reason) =>
      waitFor(`a ${reason} Event on ${name}`, async () => (await world.events(name, reason)).at(-1)?.message),

    workflowOf: (node) => temporal.workflow.getHandle(`node/${machineOf(node)}`),

    /** Waits until the node's workflow says that it waits for this. */
    waiting: (node, pattern) =>
      waitFor(`the workflow to wait for ${pattern}`, async () =>
        pattern.test((await world.workflowOf(node).query('status')).waitingFor),
      ),

    async workflows(query) {
      return (await Array.fromAsync(temporal.workflow.list({ query }))).map(({ workflowId }) => workflowId);
    },

    /** What `neap why` would say of the node, once one of its blockers matches. */
    blocker: (name, pattern) =>
      waitFor(`${name} to stay because of ${pattern}`, async () =>
        JSON.parse((await world.node(name)).metadata.annotations['neap.sh/why']).blockers.find(({ detail }) =>
          pattern.test(detail),
        ),
      ),

    logged: (event) => world.processes.flatMap(({ logs }) => logs).filter((line) => line.event === event),

    /** Resolves after a whole sweep has run: time enough for anything that was going to happen by itself. */
    async sweepPassed() {
      const query = `WorkflowType = 'sweep' AND ExecutionStatus = 'Completed' AND StartTime > '${new Date().toISOString()}'`;
      await waitFor('a sweep', async () => (await world.workflows(query)).length > 0);
    },

    /** Deletes a Node that is not Neap's, and its pods, which Kubernetes would take up to a minute to collect. */
    async removeStranger(name) {
      await lab.kube.delete(`/api/v1/nodes/${name}`);
      const query = { fieldSelector: `spec.nodeName=${name}`, gracePeriodSeconds: '0' };
      for (const namespace of ['default', 'kube-system'])
        await lab.kube.request('DELETE', `/api/v1/namespaces/${namespace}/pods`, { query });
    },

    /** Takes the workload away, and waits until no machine, Node, pod, reservation or workflow is left of it. */
    async backToZero() {
      for (const kind of ['apis/policy/v1/poddisruptionbudgets', 'apis/apps/v1/deployments', 'api/v1/pods']) {
        await lab.kube.request('DELETE', `/${kind.replace(/[a-z]+$/, 'namespaces/default/$&')}`);
      }
      await waitFor('no machine', () => lab.cloud.live().length === 0);
      await waitFor('no Node', async () => (await lab.nodes()).length === 0);
      await waitFor('no pod', async () => (await lab.kube.list('/api/v1/pods')).length === 0);
      const open = "ExecutionStatus = 'Running' AND WorkflowType IN ('node', 'launch', 'disruption')";
      await waitFor('no open workflow', async () => (await world.workflows(open)).length === 0);
      await world.noReservation();
    },

    /** Waits until the fleet has released every launch's reservation. */
    noReservation: () =>
      waitFor(
        'no reservation',
        async () => (await temporal.workflow.getHandle('fleet').query('status')).open.length === 0,
      ),

    /** Returns a function that lists the machines made since this call. */
    ledger() {
      const before = lab.cloud.instances().length;
      return () => lab.cloud.instances().slice(before);
    },

    /** Of every run of Neap's workflows, open or closed. */
    async histories(query?) {
      const read = async ({ workflowId, runId, type }) => {
        try {
          return { workflowId, history: await temporal.workflow.getHandle(workflowId, runId).fetchHistory() };
        } catch (error) {
          // The leader may have deleted it since the listing.
          if (type === 'sweep' && (error.cause ?? error).code === GRPC_NOT_FOUND) return [];
          throw error;
        }
      };
      return (await pLimit(5).map(await Array.fromAsync(temporal.workflow.list({ query })), read)).flat();
    },

    async stop() {
      if (process.env.RECORD_HISTORIES)
        keepHistories(await world.histories().catch(() => []), process.env.RECORD_HISTORIES);
      await temporal.connection.close();
      await lab.stop();
    },
  };
  await neap.configure(QUICK);
  return world;
}

export const inZone = (zone) => ({ nodeSelector: { 'topology.kubernetes.io/zone': zone } });
export const onlyTypes = (...types) => [{ key: 'node.kubernetes.io/instance-type', values: types }];
