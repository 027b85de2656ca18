/** Watches a run from outside, through the simulator's ledger and the API server. It asks Neap only what it decided. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Watch } from '../../activities/kubernetes/api/watch.ts';
import { waitFor } from '../../lab/wait.ts';
import { parseConfig } from '../../model/config/document.ts';
import { judgeEvictions } from './availability/evictions.ts';
import { hasEnded, isServing, nameOf } from './availability/objects.ts';
import { overfullPlans, stackedWorkloads } from './availability/placement.ts';
import { strandedPods } from './stranded.ts';

const PASSING_TAINTS = ['neap.sh/hold', 'neap.sh/draining', 'node.kubernetes.io/unschedulable'];

const WORKLOADS = [
  '/apis/apps/v1/namespaces/default/deployments',
  '/apis/apps/v1/namespaces/default/statefulsets',
  '/apis/batch/v1/namespaces/default/jobs',
];

const VISIBILITY_LAG_MS = 10_000;
/** Each look lists the pods and the workflows, with the CPU that Neap is waiting for. */
const LOOK_EVERY_MS = 800;

const offeringOf = ({ instanceType, zone, capacityType }) => `${instanceType} ${zone} ${capacityType}`;

function textIn(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value !== null ? Object.values(value).map(textIn).join(' ') : value;
}

/** `limits` are `nodes` and `dollarsPerHour`, as configured. `secrets` must appear nowhere. */
export async function watchInvariants(world, { limits = {}, secrets = [] } = {}) {
  const { lab, cloud, temporal } = world;
  const stop = new AbortController();
  const violations = new Set();
  let readAtMs = Date.now();
  /** By launch id. */
  const decisions = new Map();
  /** The periods whose launches may be missing from `decisions`. */
  const unread = [];
  /** Provider ids: of machines that the test has ended or robbed of their Node, and of protected ones. */
  const [excused, guarded] = [new Set(), new Set()];
  /** The machines that the cloud makes again by itself. */
  const replaced = new Set();
  const [strangers, inquests] = [new Set(), []];
  const ours = () => cloud.instances().filter(({ nodeName }) => !strangers.has(nodeName));
  const configNow = () => parseConfig(readFileSync(world.neap.configPath, 'utf8'), 'the configuration');
  // The items of a listing do not name their kind.
  const follow = (path, onChange?, kind?) =>
    new Watch(lab.kube, { path, slim: (whole) => ({ kind, ...whole }), onChange, onError: () => undefined });

  const evictions = judgeEvictions(
    {
      pods: () => [...pods.items.values()],
      budgets: () => [...budgets.items.values()],
      node: (name) => nodes.items.get(name),
      workload: (id) => workloads().find((each) => `${each.kind}/${nameOf(each)}` === id),
      isExcused: ({ spec }) => excused.has(spec.providerID),
    },
    { report: (violation) => violations.add(violation), patienceMs: () => configNow().drain.timeout },
  );
  const controllers = ['Deployment', 'StatefulSet'].map((kind) =>
    follow(`/apis/apps/v1/namespaces/default/${kind.toLowerCase()}s`, evictions.workloadChanged, kind),
  );
  const workloads = () => controllers.flatMap(({ items }) => [...items.values()]);
  const cluster = () => ({ pods: [...pods.items.values()], nodes: [...nodes.items.values()], workloads: workloads() });

  const nodes = follow('/api/v1/nodes', (after, before) => {
    const { metadata, spec } = after ?? before;
    const marks = metadata.annotations ?? {};
    // Until a protected node is ready again, the call that ends it may be on its way already.
    if (!marks['neap.sh/do-not-remove']) guarded.delete(spec.providerID);
    else if (marks['neap.sh/phase'] === 'ready') guarded.add(spec.providerID);
    const touched = !after || spec.taints?.some(({ key }) => key.startsWith('neap.sh/'));
    if (strangers.has(metadata.name) && touched) violations.add(`foreign node ${metadata.name} was tainted or removed`);
  });
  const budgets = follow('/apis/policy/v1/namespaces/default/poddisruptionbudgets');
  const pods = follow('/api/v1/namespaces/default/pods', (after, before) => {
    checkBudget(after, before);
    // A watch that is catching up lists the pods by name, and not in the order in which they changed.
    if (watches.every(({ current }) => current)) evictions.podChanged(after, before);
    else evictions.forget();
    if (before && after?.spec.tolerations?.length > before.spec.tolerations?.length)
      for (const violation of overfullPlans(after, pods.items.values())) violations.add(violation);
  });
  const watches = [nodes, budgets, pods, ...controllers];

  function checkBudget(after, before) {
    if (!before || !isServing(before) || (after && !after.metadata.deletionTimestamp)) return;
    const { app } = before.metadata.labels ?? {};
    const budget = budgets.items.values().find(({ spec }) => spec.selector.matchLabels.app === app);
    const left = [...pods.items.values().filter((pod) => pod.metadata.labels?.app === app && isServing(pod))].length;
    const machine = cloud.instances().findLast(({ nodeName }) => nodeName === before.spec.nodeName);
    if (left < budget?.spec.minAvailable && !excused.has(machine?.providerId))
      violations.add(`the budget of ${app} was violated: ${left} pods were left`);
  }

  async function inquest({ providerId, nodeName }) {
    if (guarded.has(providerId)) violations.add(`protected node ${nodeName} was removed`);
    const aboard = () =>
      lab.kube.list('/api/v1/namespaces/default/pods', { fieldSelector: `spec.nodeName=${nodeName}` });
    const killed = (await waitFor('the API server', aboard)).filter(isServing);
    if (killed.length > 0) violations.add(`node ${nodeName} was removed undrained, with ${killed.map(nameOf)}`);
  }
  lab.kubelets.onHalt = (providerId) => {
    if (!excused.has(providerId))
      inquests.push(inquest(cloud.instances().findLast((each) => each.providerId === providerId)));
  };

  /** Reads what Temporal holds. */
  async function readHistories() {
    const since = new Date(readAtMs - VISIBILITY_LAG_MS).toISOString();
    readAtMs = Date.now();
    for (const { workflowId, history } of await world.histories(
      `ExecutionStatus = 'Running' OR CloseTime > '${since}'`,
    )) {
      const { workflowType, input } = history.events[0].workflowExecutionStartedEventAttributes;
      if (workflowType.name === 'launch')
        decisions.set(workflowId.split('/')[1], JSON.parse(textIn(input.payloads[0].data)).request);
      if (history.events.some((event) => event.workflowTaskFailedEventAttributes?.failure?.stackTrace))
        violations.add(`the code of ${workflowId} threw`);
      const text = textIn(history);
      if (secrets.some((secret) => text.includes(secret)))
        violations.add(`a secret is in the history of ${workflowId}`);
    }
  }

  function checkPurchases() {
    const ordered = (requests) => requests.reduce((sum, { count }) => sum + count, 0);
    // A pool's machines carry no mark of their launch.
    const decisionOf = (machine) => machine.tags?.['neap.sh/launch'] ?? offeringOf(machine);
    const isKnown = (machine) =>
      decisions.has(decisionOf(machine)) ||
      !unread.some(({ fromMs, toMs }) => machine.launchedAtMs >= fromMs && machine.launchedAtMs <= toMs);
    for (const [key, machines] of Map.groupBy(ours().filter(isKnown), decisionOf)) {
      const count = ordered(
        [...decisions.values()].filter((request) => request.id === key || offeringOf(request) === key),
      );
      if (machines.length > count + machines.filter((machine) => replaced.has(machine)).length)
        violations.add(`${machines.length} machines were made for ${key}, where ${count} were decided on`);
    }
  }

  function checkLimits() {
    for (const { launchedAtMs } of ours()) {
      const live = ours().filter(
        (each) => each.launchedAtMs <= launchedAtMs && (each.endedAtMs ?? Infinity) > launchedAtMs,
      );
      const dollars = live.reduce((sum, { priceMicros }) => sum + priceMicros, 0) / 1e6;
      if (live.length > limits.nodes || dollars > limits.dollarsPerHour)
        violations.add(
          `a limit was crossed: ${live.length} machines, at $${dollars}/h, at ${new Date(launchedAtMs).toISOString()}`,
        );
    }
  }

  /** What is not yet as it should be in the end. */
  async function unrest() {
    const [all, running] = [
      (await lab.nodes()).filter((node) => !strangers.has(nameOf(node))),
      ours().filter(({ endedAtMs }) => !endedAtMs),
    ];
    const open = new Set(await world.workflows("WorkflowType = 'node' AND ExecutionStatus = 'Running'"));
    const tainted = all.filter(({ spec }) => spec.taints?.some(({ key }) => PASSING_TAINTS.includes(key)));
    return [
      ...(await lab.pods())
        .filter((pod) => !isServing(pod) && !hasEnded(pod))
        .map((pod) => `pod ${nameOf(pod)} is not running`),
      ...tainted.map((node) => `node ${nameOf(node)} is left tainted`),
      ...running
        .filter(({ nodeName }) => !all.some((node) => nameOf(node) === nodeName))
        .map(({ id }) => `machine ${id} is leaked: it has no Node`),
      ...running
        .filter(({ id }) => !open.has(`node/${id}`))
        .map(({ id }) => `machine ${id} is leaked: it has no workflow`),
      ...all
        .filter((node) => !running.some(({ nodeName }) => nodeName === nameOf(node)))
        .map((node) => `node ${nameOf(node)} has no machine`),
    ];
  }

  async function stranded() {
    const config = configNow();
    const state = await lab.kube.get(`/api/v1/namespaces/${config.namespace}/configmaps/neap-state`);
    if (state?.data?.paused === 'true') return [];
    const machines = ours().filter(({ state }) => state !== 'terminated');
    return strandedPods(await lab.pods(), { config, machines, faults: cloud.faults, groups: cloud.groups?.() });
  }

  const leftovers = async () => [
    ...(await unrest()),
    ...ours()
      .filter(({ endedAtMs }) => !endedAtMs)
      .map(({ id }) => `machine ${id} is leaked`),
    ...(cloud.pools?.() ?? []).map(({ name }) => `pool ${name} is leaked`),
    ...(cloud.groups?.() ?? []).flatMap(({ name, target, min }) =>
      target > min ? `group ${name} is left raised` : [],
    ),
    ...(cloud.templates?.() ?? []).map(({ name }) => `template ${name} is leaked`),
    ...(await temporal.workflow.getHandle('fleet').query('status')).open.map(
      ({ id }) => `launch ${id} keeps its reservation`,
    ),
  ];

  async function until(faults, timeoutMs) {
    let last = ['the cluster could not be read'];
    const isAtRest = async () => (last = await faults()).length === 0 || sleep(LOOK_EVERY_MS, false);
    await waitFor('rest', isAtRest, { timeoutMs }).catch(() => last.forEach((each) => violations.add(each)));
  }

  for (const watch of watches) void watch.run(stop.signal);
  await waitFor('the watches', () => watches.every(({ current }) => current));

  return {
    /** Reads what Temporal holds before `wipe` loses it. A launch that begins in between cannot be read. */
    async wiping(wipe) {
      const fromMs = Date.now();
      await readHistories();
      await wipe();
      unread.push({ fromMs, toMs: Date.now() });
    },
    /** The pods, Nodes and replicated workloads, as last seen. */
    cluster,
    secrets,
    /**
     * Call it before ending the machine, or deleting its Node, from outside. With `isReplaced` the cloud may make one
     * more machine than was decided on, as a node group does for one that has ended.
     */
    excuse(machine, { isReplaced = Boolean(cloud.groups) } = {}) {
      excused.add(machine.providerId);
      if (isReplaced) replaced.add(machine);
    },
    foreign: (nodeName) => strangers.add(nodeName),
    /** Every pod runs, no taint is left, and machines, Nodes and workflows match. */
    settled: (timeoutMs = 150_000) => until(unrest, timeoutMs),
    /**
     * As `settled`, and no replicated workload is all on one node, zone or spot pool. The limits must allow one more
     * node, and Neap's wait before it rebalances must be short.
     */
    spread: (timeoutMs = 150_000) =>
      until(async () => [...(await unrest()), ...stackedWorkloads(cluster())], timeoutMs),
    /**
     * No pod is Pending while an allowed offering is in stock. Unlike `settled`, this holds while stock-outs and quotas
     * are in force, and at a limit. Neap and Temporal must be up.
     */
    noPodStranded: (timeoutMs = 150_000) => until(stranded, timeoutMs),
    /** What has gone wrong since the last verdict, so far. */
    found: () => [...violations],

    /** Takes the workload away, waits until nothing is left of it, and returns all that went wrong since the last verdict. */
    async verdict(timeoutMs = 120_000) {
      await until(stranded, timeoutMs);
      await lab.kube.request('DELETE', '/apis/policy/v1/namespaces/default/poddisruptionbudgets');
      await waitFor('the budgets to go', () => budgets.items.size === 0);
      for (const path of WORKLOADS)
        await lab.kube.request('DELETE', path, { query: { propagationPolicy: 'Background' } });
      await until(leftovers, timeoutMs);
      await Promise.all([...inquests, readHistories()]);
      checkPurchases();
      checkLimits();
      const said = JSON.stringify([
        world.processes.map(({ logs }) => logs),
        await lab.kube.list('/api/v1/events'),
        await lab.kube.list('/api/v1/configmaps'),
      ]);
      if (secrets.some((secret) => said.includes(secret)))
        violations.add('a secret is in a log, an Event or a ConfigMap');
      const found = [...violations];
      violations.clear();
      return found;
    },

    stop: () => stop.abort(),
  };
}
