/** The pods that cost the planner most: one with thousands of conditions, and thousands of sizes that must keep apart. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { LONGEST_REASON } from '../../model/text/message-length.ts';
import { faultsOf } from './check-plan.ts';
import { figure, printTable, printTargets } from './markdown.ts';
import { measurePlan } from './measure-plan.ts';
import { scratchFile } from './problems.ts';
import { manifestOf, oddServices, workload } from './seeded.ts';

const CONDITIONS = 2000;
const POD_COUNTS = [500, 2000, 4000];

const many = (make) => Array.from({ length: CONDITIONS }, (_, n) => make(n));
const ofType = (...values) => ({ matchExpressions: [{ key: LABEL.instanceType, operator: 'In', values }] });
const required = (terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const labelSelector = { matchLabels: { team: 'batch' } };

/** A condition on the type's name has every type of the catalog judged apart. */
const LARGE_PODS = {
  'Unmet node affinity terms': {
    affinity: { nodeAffinity: required({ nodeSelectorTerms: many((n) => ofType(`t${n}`)) }) },
  },
  'Values in one term': {
    affinity: { nodeAffinity: required({ nodeSelectorTerms: [ofType(...many((n) => `t${n}`))] }) },
  },
  'Labels in a `nodeSelector`': {
    nodeSelector: Object.fromEntries([[LABEL.instanceType, 't0'], ...many((n) => [`example.com/label-${n}`, 'yes'])]),
  },
  'Preferred terms': {
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: many((n) => ({ weight: 1, preference: ofType(`t${n}`) })),
      },
    },
  },
  Tolerations: { tolerations: many((n) => ({ key: `example.com/taint-${n}`, operator: 'Exists' })) },
};

const SHARED_RULES = {
  'Hostname anti-affinity': (spec) =>
    (spec.affinity = { podAntiAffinity: required([{ topologyKey: LABEL.hostname, labelSelector }]) }),
  'Host port': (spec) => (spec.containers[0].ports = [{ containerPort: 8080, hostPort: 8080 }]),
  'Hostname spread': (spec) =>
    (spec.topologySpreadConstraints = [
      { maxSkew: 1, topologyKey: LABEL.hostname, whenUnsatisfiable: 'DoNotSchedule', labelSelector },
    ]),
};

const measure = (name, manifest, catalogFile, check) =>
  measurePlan({ name, file: scratchFile('worst-case.json', manifest), catalogFile, reference: undefined }, check);

/** Only the large pod may be left out. */
function withLargePod(name, spec, catalogFile) {
  const manifest = manifestOf('micro', 1000);
  if (spec)
    manifest.items.push(
      workload('Deployment', 'default', { name: 'large', replicas: 1, requests: { cpu: '1' }, spec }),
    );
  return measure(name, manifest, catalogFile, (plan, _manifest, catalog) => {
    const left = plan.unschedulable.some(({ pod }) => pod === 'default/large-0');
    return faultsOf(plan, left ? manifestOf('micro', 1000) : manifest, catalog);
  });
}

/** Each rule comes down to a count of the pods on each node, which is much quicker to check than the rule itself. */
function crowdingOf(name, { nodes }) {
  const counts = nodes.map(({ pods }) => pods.length);
  const most = name === 'Hostname spread' ? Math.min(...counts) + 1 : 1;
  return Math.max(...counts) > most ? [`a node has more than ${most} of the pods`] : [];
}

function keptApart(name, addRule, pods, catalogFile) {
  const manifest = oddServices(pods);
  for (const { spec } of manifest.items.filter(({ kind }) => kind === 'Deployment')) {
    Object.assign(spec.template.metadata.labels, labelSelector.matchLabels);
    addRule(spec.template.spec);
  }
  return measure(name, manifest, catalogFile, (plan, _manifest, catalog) => [
    ...faultsOf(plan, oddServices(pods), catalog),
    ...crowdingOf(name, plan),
  ]);
}

export function worstCases({ problems: [{ catalogFile }] }): boolean {
  const [alone, ...large] = Object.entries({ 'No such pod': undefined, ...LARGE_PODS }).map(([name, spec]) =>
    withLargePod(name, spec, catalogFile),
  );
  printTable(
    [`One pod with ${figure(CONDITIONS)}`, '`planMs`', 'Process CPU, ms', 'Peak memory, MiB', 'Length of its reason'],
    [alone, ...large].map(({ name, planMs, cpuMs, peakMiB, longestReason }) => [
      name,
      ...[planMs, cpuMs, peakMiB, longestReason].map((value) => figure(value)),
    ]),
  );

  const series = Object.entries(SHARED_RULES).map(([name, addRule]) =>
    POD_COUNTS.map((pods) => keptApart(name, addRule, pods, catalogFile)),
  );
  const each = (results, key) => results.map((result) => figure(result[key])).join(' → ');
  printTable(
    ['Shared by all', 'Pods', '`planMs`', 'Process CPU, ms', 'Peak memory, MiB'],
    series.map((results) => [
      results[0].name,
      ...['pods', 'planMs', 'cpuMs', 'peakMiB'].map((key) => each(results, key)),
    ]),
  );

  const invalid = [alone, ...large, ...series.flat()].filter(({ faults }) => faults.length > 0);
  for (const { name, faults } of invalid) console.log(`INVALID ${name}: ${faults.slice(0, 3).join('; ')}\n`);
  const atMost = (what, most, ratios) => {
    const worst = Math.max(...ratios);
    return { what, target: `at most ${most} ×`, measured: `${figure(worst, 1)} ×`, met: worst <= most };
  };
  const factor = POD_COUNTS.at(-1) / POD_COUNTS[0];
  const added = (key) => large.map((result) => result[key] / alone[key]);
  const growth = (key) => series.map((results) => results.at(-1)[key] / results[0][key]);
  const longest = Math.max(...large.map(({ longestReason }) => longestReason));
  const met = printTargets([
    atMost('One large pod: CPU', 2, added('cpuMs')),
    atMost('One large pod: memory', 2, added('peakMiB')),
    {
      what: 'One large pod: its reason',
      target: `at most ${LONGEST_REASON} characters`,
      measured: figure(longest),
      met: longest <= LONGEST_REASON,
    },
    atMost(`${factor} × the pods: CPU`, factor, growth('cpuMs')),
    atMost(`${factor} × the pods: memory`, factor, growth('peakMiB')),
  ]);
  return met && invalid.length === 0;
}
