/** The real dispatcher process on a cluster of Kubernetes' largest size, which reaches it through its own watches. */
import { waitFor } from '../../../lab/wait.ts';
import { memorySettingsOf } from '../../support/helm.ts';
import { startWorld } from '../../support/world.ts';
import { figure, printTable, printTargets } from '../markdown.ts';
import { DAEMON_SETS, layOut, newPods } from './layout.ts';
import { budgetOf, csiNodeOf, daemonSetOf, nodeOf, podOf } from './objects.ts';
import { startSyntheticApi } from './synthetic-api.ts';

const [NODES, PODS] = ['/api/v1/nodes', '/api/v1/pods'];
const CASES = [
  { name: 'tenth, loose', nodes: 500, looseEvery: 5 },
  { name: 'full, loose', nodes: 5000, looseEvery: 5 },
  { name: 'full, tight', nodes: 5000, looseEvery: Infinity },
];
const [BATCHES, SEARCHES] = [5, 2];
const PATIENCE = { timeoutMs: 600_000 };
const SETTINGS = {
  limits: { dollarsPerHour: 100_000 },
  sweep: { interval: '1h' },
  disruption: { consolidateAfter: '0s' },
};

/** The answer's `events` counts the Events that have been written. */
export function serve(lab, { nodes, services, pods }) {
  const byPath = new Map(nodes.map((node) => [`${NODES}/${node.machine.nodeName}`, node]));
  const kinds = {
    [NODES]: { items: nodes, render: nodeOf },
    [PODS]: { items: pods, render: podOf },
    '/apis/storage.k8s.io/v1/csinodes': { items: nodes, render: csiNodeOf },
    '/apis/apps/v1/daemonsets': { items: DAEMON_SETS, render: daemonSetOf },
    '/apis/policy/v1/poddisruptionbudgets': { items: services.filter(({ budgeted }) => budgeted), render: budgetOf },
  };
  const api = startSyntheticApi(lab, kinds, (path, { metadata }) => {
    const node = byPath.get(path);
    if (path.endsWith('/events')) {
      void api.then((started) => (started.events = (started.events ?? 0) + 1));
      return {};
    }
    if (!node) return undefined;
    Object.assign(node.annotations, metadata.annotations);
    void api.then(({ emit }) => emit(NODES, 'MODIFIED', node));
    return nodeOf(node);
  });
  return api;
}

/** Each second, for every 500 nodes: two report their status, ten pods do, and one pod is replaced. */
function churn(api, { nodes, pods }) {
  let turn = 0;
  const next = (items) => items[(turn += 7919) % items.length];
  return setInterval(() => {
    const pod = next(pods);
    api.emit(PODS, 'DELETED', pod);
    api.emit(PODS, 'ADDED', Object.assign(pod, { suffix: `r${turn}` }));
    api.emit(PODS, 'MODIFIED', ...Array.from({ length: 10 }, () => next(pods)));
    api.emit(NODES, 'MODIFIED', next(nodes), next(nodes));
  }, 500_000 / nodes.length);
}

async function observe(dispatcher, api) {
  const after = async (event, act, wanted = () => true) => {
    const from = dispatcher.logs.length;
    act();
    return waitFor(
      event,
      () => dispatcher.logs.slice(from).find((line) => line.event === event && wanted(line)),
      PATIENCE,
    );
  };
  const probe = () => after('Probe', () => dispatcher.kill('SIGUSR2'));
  const logged = (event) => dispatcher.logs.filter((line) => line.event === event);

  await probe();
  await waitFor('a search', () => logged('Searched').length > 0, PATIENCE);
  const metrics = await (await fetch(`${dispatcher.url}/metrics`)).text();
  const blockers = [...metrics.matchAll(/^neap_staying_nodes\{blocker="(.*)"\} (\d+)$/gm)];
  const plans = [];
  for (let batch = 0; batch < BATCHES; batch++) {
    const pods = newPods(1000, batch);
    plans.push(
      await after(
        'Planned',
        () => api.emit(PODS, 'ADDED', ...pods),
        (line) => line.pods === pods.length,
      ),
    );
    api.emit(PODS, 'DELETED', ...pods);
    const idle = async () => /^neap_pending_pods 0$/m.test(await (await fetch(`${dispatcher.url}/metrics`)).text());
    await waitFor('the pods to be gone', idle, PATIENCE);
  }
  await waitFor('more searches', () => logged('Searched').length >= SEARCHES, PATIENCE);
  return { plans, searches: logged('Searched'), blockers, ...(await probe()) };
}

/** Nothing here could be drained, so the fleet is paused: decisions are made and not carried out. */
export async function startPaused(world, api, settings, env = {}) {
  await world.neap.configure(settings);
  const state = { metadata: { name: 'neap-state' }, data: { paused: 'true' } };
  await world.lab.kube.create('/api/v1/namespaces/kube-system/configmaps', state);
  await world.start('worker');
  return world.start('dispatcher', { env: { KUBECONFIG: api.kubeconfig, ...env }, args: ['--log-level', 'debug'] });
}

async function measure({ nodes, looseEvery }, nodeOptions = '') {
  const world = await startWorld({ daemonSets: false, pageSize: 1000 });
  const cluster = layOut(world.cloud, nodes, looseEvery);
  const api = await serve(world.lab, cluster);
  let churning;
  try {
    const env = await memorySettingsOf('dispatcher');
    env.NODE_OPTIONS += ` --import=${import.meta.resolve('./loop-probe.js')} ${nodeOptions}`;
    const dispatcher = await startPaused(world, api, SETTINGS, env);
    const startMs = Date.now();
    await waitFor('the watches', async () => (await fetch(`${dispatcher.url}/readyz`)).ok, PATIENCE);
    const syncMs = Date.now() - startMs;
    churning = churn(api, cluster);
    const seen = await observe(dispatcher, api);
    await world.kill(dispatcher, 'SIGTERM');
    return { syncMs, ...seen };
  } finally {
    clearInterval(churning);
    await world.stop();
    api.stop();
  }
}

const longest = (lines) => Math.max(...lines.map(({ ms }) => ms));
const range = (lines, key = 'ms') =>
  [...new Set([Math.min, Math.max].map((end) => figure(end(...lines.map((line) => line[key])))))].join(' to ');

export async function largeCluster() {
  const runs = [];
  for (const each of CASES) runs.push(await measure(each));
  const row = (title, cell) => [title, ...runs.map(cell)];
  printTable(
    ['', ...CASES.map(({ name }) => name)],
    [
      row('First listing, s', ({ syncMs }) => figure(syncMs / 1000, 1)),
      row('Peak resident memory, MiB', ({ peakMiB }) => figure(peakMiB)),
      row('Event-loop delay p99, ms', ({ p99Ms }) => figure(p99Ms)),
      row('Longest delay, ms', ({ longestMs }) => figure(longestMs)),
      row('Plan for 1,000 pods, ms', ({ plans }) => range(plans)),
      row('Nodes that it would buy', ({ plans }) => range(plans, 'toBuy')),
      row('Consolidation pass, ms', ({ searches }) => range(searches)),
      row('Nodes that it would remove', ({ searches }) => range(searches, 'toRemove')),
      row('Blockers of the other nodes', ({ blockers }) =>
        blockers.map(([, kind, count]) => `${kind} ${count}`).join(', '),
      ),
    ],
  );

  const [tenth, ...full] = runs;
  const under = (what, limit, unit, of) => {
    const worst = Math.max(...full.map(of));
    return { what, target: `under ${figure(limit)} ${unit}`, measured: `${figure(worst)} ${unit}`, met: worst < limit };
  };
  const growth = (what, of) => {
    const ratio = of(full[0]) / of(tenth);
    return {
      what: `Ten times the cluster: ${what}`,
      target: 'at most 12 ×',
      measured: `${figure(ratio, 1)} ×`,
      met: ratio <= 12,
    };
  };
  return printTargets([
    under('Resident memory', 800, 'MiB', ({ peakMiB }) => peakMiB),
    under('Event-loop delay, p99', 100, 'ms', ({ p99Ms }) => p99Ms),
    under('Longest plan for 1,000 pods', 2000, 'ms', ({ plans }) => longest(plans)),
    under('Longest consolidation pass', 15_000, 'ms', ({ searches }) => longest(searches)),
    growth('memory', ({ peakMiB }) => peakMiB),
    growth('first listing', ({ syncMs }) => syncMs),
    growth('plan', ({ plans }) => longest(plans)),
    growth('consolidation', ({ searches }) => longest(searches)),
  ]);
}
