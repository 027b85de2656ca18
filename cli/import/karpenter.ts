/** Each of Karpenter's NodePools, with its EC2NodeClass, as a profile. */
import { UserError } from '../../model/text/errors.ts';
import { CAPACITY_TYPES } from '../../model/catalog/offering.ts';
import { GPU_RESOURCE, LABEL } from '../../model/kubernetes/keys.ts';
import { holds } from '../../model/kubernetes/selector.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import { carryKubelet, carryNodeClass, carryReservations } from './node-class.ts';
import { carryDisruption } from './node-pool-disruption.ts';
import type { Setting } from './setting.ts';

const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
const NODE_POOL = 'karpenter.sh/nodepool';

const KEYS = new Map<string, string>([
  [CAPACITY_TYPE, LABEL.capacityType],
  ...[LABEL.arch, LABEL.zone, LABEL.region, LABEL.instanceType].map((key) => [key, key] as const),
  ...(['family', 'category', 'generation', 'size', 'cpu', 'memory'] as const).map(
    (part) => [`karpenter.k8s.aws/instance-${part}`, LABEL[part]] as const,
  ),
  ['karpenter.k8s.aws/instance-gpu-name', LABEL.gpuModel],
  ['karpenter.k8s.aws/capacity-reservation-id', LABEL.reservation],
]);

const OF_THE_MACHINE = /(^|\.)(kubernetes\.io|k8s\.io|karpenter\.sh|k8s\.aws|amazonaws\.com)\//;

const expressionOf = (requirement: Setting) => ({
  key: requirement.at('key').text,
  operator: requirement.at('operator').text,
  values: requirement.at('values').items.map(({ text }) => text),
});

const allowed = (requirements: readonly Setting[], key: string, values: readonly string[]) =>
  values.filter((value) =>
    requirements.map(expressionOf).every((each) => each.key !== key || holds(each, { [key]: value })),
  );

function carryRequirement(draft: Draft, requirement: Setting, profile: ConfigPath): void {
  const { key, operator, values } = expressionOf(requirement);
  requirement.at('minValues').drop('Neap chooses one type for each machine itself');
  const ours = KEYS.get(key);
  if (key === LABEL.os) return requirement.settle();
  if (!ours) {
    if (OF_THE_MACHINE.test(key)) return requirement.drop(`Neap's nodes have no label like ${key}`);
    if (operator === 'In' && values.length === 1)
      return draft.carry(requirement, [...profile, 'labels', key], values[0]);
    return requirement.drop(`a profile gives ${key} one value; make a profile for each`);
  }
  const shift = { Gte: -1, Lte: 1 }[operator];
  const written = shift ? values.map((value) => String(Number(value) + shift)) : values;
  const translated = {
    key: ours,
    operator: shift ? operator.slice(0, 2) : operator,
    ...(written[0] && { values: written }),
  };
  draft.carry(requirement, [...profile, 'requirements', NEXT], translated);
}

/** Without these, a profile would buy what its NodePool never did. */
function whyNoProfile(requirements: readonly Setting[]): string | undefined {
  if (allowed(requirements, LABEL.os, ['linux']).length === 0) return 'Neap runs only Linux nodes';
  if (allowed(requirements, CAPACITY_TYPE, CAPACITY_TYPES).length === 0)
    return 'it allows no capacity type that Neap knows';
  return undefined;
}

async function carryPool(
  draft: Draft,
  pool: Setting,
  profile: ConfigPath,
  classes: Map<string, Setting>,
): Promise<void> {
  const [spec, node] = [pool.at('spec'), pool.at('spec', 'template', 'spec')];
  const requirements = node.at('requirements').items;
  draft.set([...profile, 'name'], pool.at('metadata', 'name').text.replaceAll('.', '-'));
  draft.set([...profile, 'labels', NODE_POOL], pool.at('metadata', 'name').text);
  for (const requirement of requirements) carryRequirement(draft, requirement, profile);
  draft.carryEach(spec.at('template', 'metadata', 'labels'), [...profile, 'labels']);
  for (const key of ['taints', 'startupTaints'])
    for (const taint of node.at(key).items) draft.carry(taint, [...profile, key, NEXT]);
  for (const key of ['weight', 'replicas']) draft.carry(spec.at(key), [...profile, key]);
  for (const [theirs, ours] of Object.entries({ cpu: 'cpu', memory: 'memory', nodes: 'nodes', [GPU_RESOURCE]: 'gpus' }))
    draft.carry(spec.at('limits', theirs), [...profile, 'limits', ours]);
  carryKubelet(draft, node.at('kubelet'), profile);
  carryDisruption(draft, spec, profile);

  const reference = node.at('nodeClassRef');
  const ofAws = (reference.at('kind').text || 'EC2NodeClass') === 'EC2NodeClass';
  const nodeClass = ofAws ? classes.get(reference.at('name').text) : undefined;
  if (!nodeClass) return reference.drop('the input has no EC2NodeClass of that name');
  reference.settle();
  const namesArch = requirements.some((each) => each.at('key').text === LABEL.arch);
  const architectures = allowed(requirements, LABEL.arch, namesArch ? ['amd64', 'arm64'] : ['amd64']);
  await carryNodeClass(draft, nodeClass.at('spec'), profile, architectures);
  // A profile uses what it selects, whereas a NodePool that does not allow `reserved` leaves its class's terms unused.
  const terms = nodeClass.at('spec', 'capacityReservationSelectorTerms');
  if (allowed(requirements, CAPACITY_TYPE, ['reserved']).length > 0) carryReservations(draft, terms, profile);
  else terms.settle();
}

export async function importKarpenter(draft: Draft, objects: readonly Setting[]): Promise<void> {
  const ofKind = (kind: string) => objects.filter((object) => object.at('kind').text === kind);
  const classes = new Map(ofKind('EC2NodeClass').map((each) => [each.at('metadata', 'name').text, each]));
  const pools = ofKind('NodePool');
  if (pools.length === 0) throw new UserError('the input holds no NodePool');
  let profiles = 0;
  for (const pool of pools) {
    const reason = whyNoProfile(pool.at('spec', 'template', 'spec', 'requirements').items);
    if (reason) pool.drop(reason);
    else await carryPool(draft, pool, ['profiles', profiles++], classes);
  }
  if (profiles === 0) throw new UserError(`no NodePool can be carried over: ${pools[0]!.leftovers()[0]!.reason}`);

  for (const object of objects) {
    if (!pools.includes(object) && !object.at('spec').touched) object.drop('no NodePool that is carried over uses it');
    for (const key of ['apiVersion', 'kind', 'metadata', 'status']) object.at(key).settle();
  }
  draft.notes.add('A profile is on-demand, amd64 and neither burstable nor metal, until a requirement says otherwise.');
}
