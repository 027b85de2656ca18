/** A leader's real parts and the fleet's real admission, with a fake clock, cache, cloud and Temporal client. */
import { Registry } from 'prom-client';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import { launchWorkflowId } from '../../../model/messages/names.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { expansionOptions } from '../../../planner/expander/options.ts';
import { planRound } from '../../../planner/round.ts';
import { withAlternatives } from '../../../planner/spot/alternatives.ts';
import { createMetrics } from '../../../workers/dispatcher/reporting/metrics.ts';
import { admit } from '../../../workflows/fleet/admission.ts';
import { L, M, S } from '../planner/builders.ts';
import { createParts } from '../../../workers/dispatcher/parts.ts';
import { storedState } from '../../../model/stored/state.ts';

const STORED = storedState({ data: { daemonSetDriftSinceMs: '0' } });

const ignore = () => undefined;
const watch = () => ({ items: new Map() });

/** What outlives a leader: the cluster, the cloud, the fleet workflow and the time. */
export class FakeCluster {
  nowMs = Date.UTC(2030, 0, 1);
  types = [S, M, L];
  fleet = { term: 0, sequence: 0, paused: false, open: [], moves: [], gangs: [] };
  outbox = { launches: [], moves: [], gangs: [] };
  machines = [];
  commits = [];
  signals = [];
  history = [];
  /** The keys of the state ConfigMap that have been written, in order. */
  saved = [];
  results = new Map();
  cache = {
    ...{ nodes: watch(), pods: watch(), daemonSets: watch(), budgets: watch() },
    ...{
      pending: new Map(),
      gangPods: new Map(),
      refusedDaemonPods: new Map(),
      published: new Map(),
      supportingObjects: {},
    },
    ...{ current: true, paused: false, lastQueuedMs: 0, cordonedZones: [] },
    ...{ followConfig: ignore, listenUntil: ignore, takeQueuedAsPending: ignore, awaitedOf: ignore },
    podsOn: (name) => this.#bound().filter(({ nodeName }) => nodeName === name),
    lastUsedMs: (name) => this.cache.nodes.items.get(name).createdMs,
  };
  #term = new AbortController();

  constructor(yaml = '') {
    this.configure(yaml);
  }

  configure(yaml) {
    this.config = forLiveCluster(parseConfig(`cluster: lab\n${yaml}`, 'test'), 'test');
  }

  addPod(record, nodeName?) {
    const pod = { ...record, uid: record.name, nodeName };
    this.cache.pods.items.set(podId(pod), pod);
    if (!nodeName) this.cache.pending.set(podId(pod), pod);
    return pod;
  }

  addMachine(type, launchId = 'earlier') {
    const id = `i-${this.machines.length + 1}`;
    const offering = { ...type.offerings[0], instanceType: type.name, profile: 'default' };
    const machine = { ...offering, id, providerId: `aws:///a/${id}`, launchId, launchedAtMs: this.nowMs };
    this.machines.push(machine);
    return machine;
  }

  /** A ready Node, named after its machine. */
  addNode(type, more = {}) {
    const { id, providerId } = this.addMachine(type);
    const labels = nodeLabels(this.config.profiles[0], type, type.offerings[0]);
    const record = nodeRecord({ metadata: { name: id, uid: id, labels }, spec: { providerID: providerId } });
    const node = { ...record, allocatable: type.allocatable, ready: true, phase: 'ready', createdMs: this.nowMs };
    this.cache.nodes.items.set(id, Object.assign(node, more));
    return node;
  }

  /** Ends the workflow of a launch. */
  finish({ request }, result) {
    this.#result(launchWorkflowId(request.id)).resolve({ machines: [], finishedAtMs: this.nowMs, ...result });
  }

  stop() {
    this.#term.abort();
  }

  /** Ends the current term, and returns the parts of the next one. */
  async lead() {
    this.stop();
    this.#term = new AbortController();
    Object.assign(this.fleet, { term: this.fleet.term + 1, sequence: 0 });
    const context = this.#context();
    const parts = createParts(context);
    await parts.tracker.inherit();
    await parts.tracker.listCloud();
    return { ...parts, context };
  }

  #bound() {
    return [...this.cache.pods.items.values()].filter(({ nodeName }) => nodeName);
  }

  #result(workflowId) {
    if (!this.results.has(workflowId)) this.results.set(workflowId, Promise.withResolvers());
    return this.results.get(workflowId);
  }

  #context() {
    const { term, open, moves, gangs, allowances = {} } = structuredClone(this.fleet);
    const commit = async (content) => {
      this.commits.push(content);
      return admit(this.fleet, this.outbox, structuredClone({ ...content, term, sequence: this.fleet.sequence + 1 }));
    };
    const run = async (job, header) => {
      const input = { ...header, snapshot: { ...header.snapshot, bound: this.#bound() } };
      if (job === 'expansions') return expansionOptions(input.snapshot);
      const planned = planRound(input);
      return job === 'round' ? { round: withAlternatives(planned) } : planDisruptions(input, planned);
    };
    const getHandle = (workflowId) => ({
      result: () => this.#result(workflowId).promise,
      query: async () => [],
      signal: async (_signal, payload) => void this.signals.push({ workflowId, ...payload }),
    });
    return {
      cache: this.cache,
      config: () => this.config,
      now: () => this.nowMs,
      signal: this.#term.signal,
      log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
      metrics: createMetrics(new Registry()),
      kube: { request: async () => ({}), create: async () => ({}) },
      history: { record: async (...entries) => void this.history.push(...entries) },
      planner: { run },
      searcher: { run },
      fleet: { commit, takeover: { term, inherited: open, moves, gangs, allowances, stored: STORED } },
      store: { saver: (key) => () => void this.saved.push(key), flush: async () => undefined },
      temporal: { withAbortSignal: (_signal, call) => call(), workflow: { getHandle } },
      cloud: {
        sells: 'instances',
        instanceTypes: async () => this.types,
        checkProfile: async () => undefined,
        currentImage: async () => undefined,
        list: async () => this.machines.map((machine) => ({ ...machine, state: 'running' })),
      },
    };
  }
}

/** Runs a round that plans, without waiting for a batch. */
export function planNow({ loop }) {
  loop.planAtOnce();
  return loop.round();
}
