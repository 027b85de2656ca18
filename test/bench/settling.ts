/** Halves a running problem, and watches consolidation settle. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Watch } from '../../activities/kubernetes/api/watch.ts';
import { waitFor } from '../../lab/wait.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { ROOM_IS_NEEDED } from '../../planner/consolidation/blockers.ts';
import { SETTINGS, withLiveProblem } from './live.ts';
import { figure, printTable, printTargets } from './markdown.ts';
import { measurePlan } from './measure-plan.ts';

const PROBLEMS = ['micro-1000', 'spread-1000'];
const TARGET = 1.1;
const QUIET_ROUNDS = 10;
const SETTLES_WITHIN_MS = 900_000;
const SOON = { ...SETTINGS, disruption: { ...SETTINGS.disruption, consolidateAfter: '10s' } };

const mayBeDown = (replicas) => Math.ceil(replicas / 4);

const budgetFor = ({ metadata: { name, namespace }, spec }) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace },
  spec: { selector: spec.selector, maxUnavailable: mayBeDown(spec.replicas) },
});

function freshCost(problem, items) {
  const folder = mkdtempSync(join(tmpdir(), 'neap-bench-'));
  try {
    const file = join(folder, 'halved.json');
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    return measurePlan({ ...problem, file }).cost;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Looks at the pods from outside. One that is evicted and was not there at the start is a successor, evicted again. */
async function witness(lab, services, signal) {
  const seen = { evicted: new Set(), twice: 0, violations: 0 };
  const first = new Set((await lab.pods()).map(({ metadata }) => metadata.uid));
  const least = new Map(
    services.map(({ metadata, spec }) => [metadata.name, spec.replicas - mayBeDown(spec.replicas)]),
  );
  const pods = new Watch(lab.kube, {
    path: '/api/v1/namespaces/default/pods',
    slim: ({ metadata, status }) => ({
      uid: metadata.uid,
      service: metadata.ownerReferences[0].name.replace(/-[^-]+$/, ''),
      leaving: Boolean(metadata.deletionTimestamp),
      ready: status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'),
    }),
    onChange: (after, before) => {
      const pod = after ?? before;
      if ((after && !after.leaving) || !least.has(pod.service) || seen.evicted.has(pod.uid)) return;
      seen.evicted.add(pod.uid);
      if (!first.has(pod.uid)) seen.twice++;
      const up = [...pods.items.values()].filter(
        ({ service, ready, leaving }) => service === pod.service && ready && !leaving,
      );
      if (up.length < least.get(pod.service)) seen.violations++;
    },
    onError: () => undefined,
  });
  void pods.run(signal);
  await waitFor('the watch', () => pods.current);
  return seen;
}

/** Waits until every node has been judged for what it would save, and then for ten searches with no move. */
async function quiet({ world, neap }) {
  const searches = async () =>
    Number(/^neap_search_seconds_count (\d+)/m.exec(await (await fetch(`${neap.url}/metrics`)).text())[1]);
  const judged = ({ metadata }) =>
    JSON.parse(metadata.annotations['neap.sh/why'] ?? '{"blockers":[{"kind":"waiting"}]}').blockers.every(
      // Room for further pods is kept for half an hour after the last changes, so it counts in the settled cost.
      ({ kind, detail }) => kind !== 'waiting' || detail === ROOM_IS_NEEDED.detail,
    );
  const atRest = async () =>
    world.logged('MoveStarted').length === world.logged('MoveEnded').length && (await world.lab.nodes()).every(judged);
  const endMs = Date.now() + SETTLES_WITHIN_MS;
  const until = (what, probe) => waitFor(what, probe, { timeoutMs: Math.max(1, endMs - Date.now()) });
  for (;;) {
    await until('the moves to end', atRest);
    const [moves, from, restedMs] = [world.logged('MoveStarted').length, await searches(), Date.now()];
    const moved = () => world.logged('MoveStarted').length > moves;
    await until('ten searches', async () => moved() || (await searches()) >= from + QUIET_ROUNDS);
    if (!moved()) return restedMs;
  }
}

/** Gives every node a twin that costs 2% less, and returns how many nodes were then replaced by their own type. */
async function temptation(run) {
  const [profile] = SETTINGS.profiles;
  const requirements = [...profile.requirements, { key: LABEL.capacityType, operator: 'Exists' }];
  const prices = { spotRatio: 0.98 };
  const [before, bought] = [run.world.cloud.live(), run.world.ledger()];
  await run.world.configure({ ...SOON, prices, profiles: [{ ...profile, requirements }] });
  await quiet(run);
  await run.world.configure(SETTINGS);
  const live = new Set(run.world.cloud.live().map(({ id }) => id));
  const gone = before.filter(({ id }) => !live.has(id));
  return gone.filter(({ instanceType }) => bought().some((each) => each.instanceType === instanceType)).length;
}

async function halve(problem, run) {
  const { world, items, cost, settled } = run;
  const halved = items.map((item) =>
    item.kind === 'Deployment'
      ? { ...item, spec: { ...item.spec, replicas: Math.ceil(item.spec.replicas / 2) } }
      : item,
  );
  const services = halved.filter(({ kind }) => kind === 'Deployment');
  const podCount = services.reduce((sum, { spec }) => sum + spec.replicas, 0);
  await world.lab.apply(...services, ...services.map(budgetFor));
  await settled(podCount);

  const over = new AbortController();
  const seen = await witness(world.lab, services, over.signal);
  const [before, bought, startMs, earlier] = [cost(), world.ledger(), Date.now(), world.logged('MoveStarted').length];
  await world.configure(SOON);
  const seconds = ((await quiet(run)) - startMs) / 1000;
  await settled(podCount);
  over.abort();
  const moves = world.logged('MoveStarted').length - earlier;
  return {
    ...seen,
    podCount,
    before,
    after: cost(),
    fresh: freshCost(problem, halved),
    moves,
    bought: bought().length,
    seconds,
  };
}

export async function settling({ problems }) {
  const rows = [];
  const targets = [];
  for (const problem of problems.filter(({ name }) => PROBLEMS.includes(name))) {
    const { name } = problem;
    await withLiveProblem(problem, {}, async (run) => {
      if (name === PROBLEMS[0]) {
        const replaced = await temptation(run);
        targets.push({
          what: `Nodes replaced for a saving of 2%, ${name}`,
          target: 'none',
          measured: String(replaced),
          met: replaced === 0,
        });
      }
      const { before, after, fresh, evicted, twice, violations, podCount, moves, bought, seconds } = await halve(
        problem,
        run,
      );
      const ratio = `${figure(after / fresh, 3)} ×`;
      rows.push([
        name,
        ...[before, after, fresh].map((cost) => figure(cost, 2)),
        ratio,
        `${evicted.size} of ${podCount}`,
        ...[moves, bought, seconds].map((n) => figure(n)),
      ]);
      targets.push(
        {
          what: `Settled cost, ${name}`,
          target: `at most ${TARGET} × a fresh plan`,
          measured: ratio,
          met: after / fresh <= TARGET,
        },
        { what: `Budgets violated, ${name}`, target: 'none', measured: String(violations), met: violations === 0 },
        { what: `Pods evicted twice, ${name}`, target: 'none', measured: String(twice), met: twice === 0 },
      );
    });
  }
  printTable(
    [
      'Problem',
      'Halved, $/h',
      'Settled, $/h',
      'Fresh plan, $/h',
      'Of fresh',
      'Pods evicted',
      'Disruptions',
      'Machines bought',
      'Seconds',
    ],
    rows,
  );
  return printTargets(targets);
}
