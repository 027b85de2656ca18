/** Each of Karpenter's NodePools, with its node class, as a profile. */
import { CAPACITY_TYPES } from '../../model/catalog/offering.ts';
import { EC2_PREFIX } from '../../model/clouds/aws/karpenter-labels.ts';
import { type CloudName, definitionOf } from '../../model/clouds/names.ts';
import { GPU_RESOURCES } from '../../model/kubernetes/gpus.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { carryAksNodeClass } from './aks-node-class.ts';
import { AUTO_MODE_DEFAULTS, KARPENTER_DEFAULTS, KARPENTER_DEFAULTS_ON } from './defaults.ts';
import { type Draft, NEXT, type ConfigPath } from './draft.ts';
import { carryAutoModeClass, carryEc2NodeClass, carryKubelet } from './ec2-node-class.ts';
import { carryOverlays } from './node-overlays.ts';
import { carryDisruption } from './node-pool-disruption.ts';
import type { Objects } from './objects.ts';
import { allowWhatIsNotExcluded, carryTaint, type Target } from './profile.ts';
import { allowed, labelsAsRequirements, type Requirement, requirementsIn, written } from './requirements.ts';
import type { Setting } from './setting.ts';

interface ClassKind {
  cloud: CloudName;
  carry: (draft: Draft, nodeClass: Setting, target: Target) => void | Promise<void>;
}

const CLASS_KINDS = new Map<string, ClassKind>([
  ['EC2NodeClass', { cloud: 'eks', carry: carryEc2NodeClass }],
  ['NodeClass', { cloud: 'eks', carry: carryAutoModeClass }],
  ['AKSNodeClass', { cloud: 'aks', carry: carryAksNodeClass }],
]);

/** AKS gives these to the nodes of every pool that Neap makes, where they apply. */
const GIVEN_BY_AKS = /^kubernetes\.azure\.com\/(ebpf-dataplane=cilium|mode=user)$/;

const nameOf = (object: Setting) => object.at('metadata', 'name').text;
const referenceOf = (pool: Setting) => pool.at('spec', 'template', 'spec', 'nodeClassRef');

/** v1beta1 lets a NodePool name its class without the kind. */
function classOf(pool: Setting, objects: Objects): Setting | undefined {
  const [kind, name] = ['kind', 'name'].map((key) => referenceOf(pool).at(key).text);
  const kinds = [...CLASS_KINDS.keys()].filter((each) => !kind || each === kind);
  return kinds.flatMap((each) => objects.ofKind(each)).find((each) => nameOf(each) === name);
}

export function cloudOfNodePools(objects: Objects): CloudName | undefined {
  const pools = objects.ofKind('NodePool');
  const kinds = pools.map((pool) => (classOf(pool, objects) ?? referenceOf(pool)).at('kind').text);
  const byKeys = pools.some(({ value }) => JSON.stringify(value).includes('.azure.com/')) ? 'aks' : undefined;
  return kinds.map((kind) => CLASS_KINDS.get(kind)?.cloud).find(Boolean) ?? byKeys;
}

function carryRequirement(draft: Draft, requirement: Requirement, profile: ConfigPath): void {
  const { from, about, key, operator, values } = requirement;
  from
    .at('minValues')
    .drop(
      'Neap keeps no minimum of types. It offers EC2 up to five for a spot launch, spreads over spot pools, and ' +
        'plans again when one is sold out; see spot.alternatives and spot.diversify',
    );
  if (key === LABEL.os || GIVEN_BY_AKS.test(`${key}=${values.join()}`)) from.settle();
  else if (about === 'machine') draft.carryEntry(from, [...profile, 'requirements', NEXT], written(requirement));
  else if (about === 'unknown') from.drop(`Neap's nodes have no label ${key}, so the profile is not restricted by it`);
  else if (operator === 'In' && values.length === 1) draft.carryEntry(from, [...profile, 'labels', key], values[0]);
  else if (operator === 'DoesNotExist') from.settle();
  else from.drop(`a profile gives ${key} one value; make a profile for each`);
}

/** Without these, a profile would buy what its NodePool never did. */
function whyNoProfile(requirements: readonly Requirement[], nodeClass: Setting | undefined): string | undefined {
  const allows = (key: string, values: readonly string[]) => allowed(requirements, key, values).length > 0;
  const images = [nodeClass?.at('spec', 'amiFamily'), nodeClass?.at('spec', 'amiSelectorTerms').items[0]?.at('alias')];
  if (!allows(LABEL.os, ['linux']) || images.some((each) => /^windows/i.test(each?.text ?? '')))
    return 'Neap runs only Linux nodes';
  if (!allows(`${EC2_PREFIX}tenancy`, ['default'])) return 'Neap launches no dedicated instances';
  return allows(LABEL.capacityType, CAPACITY_TYPES) ? undefined : 'it allows no capacity type that Neap knows';
}

function carryPool(draft: Draft, pool: Setting, target: Target, requirements: readonly Requirement[]): void {
  const [spec, node, { path }] = [pool.at('spec'), pool.at('spec', 'template', 'spec'), target];
  for (const requirement of requirements) carryRequirement(draft, requirement, path);
  allowWhatIsNotExcluded(draft, target);
  draft.set([...path, 'labels', LABEL.karpenterNodePool], nameOf(pool));
  for (const key of ['taints', 'startupTaints'])
    for (const taint of node.at(key).items) carryTaint(draft, taint, [...path, key]);
  for (const key of ['weight', 'replicas']) draft.carry(spec.at(key), [...path, key]);
  for (const key of ['cpu', 'memory', 'nodes']) draft.carry(spec.at('limits', key), [...path, 'limits', key]);
  const [gpus, ...others] = GPU_RESOURCES.map((each) => spec.at('limits', each)).filter(({ given }) => given);
  if (gpus) draft.carry(gpus, [...path, 'limits', 'gpus']);
  for (const each of others) each.drop("limits.gpus is one limit for all vendors' GPUs");
  carryKubelet(draft, node.at('kubelet'), path);
  carryDisruption(draft, spec, path);
}

async function carryClass(draft: Draft, pool: Setting, nodeClass: Setting | undefined, target: Target): Promise<void> {
  if (!nodeClass) return referenceOf(pool).drop('the input has no node class of that kind and name');
  const { cloud, carry } = CLASS_KINDS.get(nodeClass.at('kind').text)!;
  const [theirs, ours] = [definitionOf(cloud), definitionOf(draft.cloud)];
  if (theirs.block !== ours.block)
    return referenceOf(pool).drop(`it is for ${theirs.title}, and not for ${ours.title}`);
  referenceOf(pool).settle();
  await carry(draft, nodeClass, target);
}

export async function importKarpenter(draft: Draft, objects: Objects): Promise<void> {
  const [targets, used] = [[] as Target[], new Set<Setting | undefined>()];
  for (const pool of objects.ofKind('NodePool')) {
    const template = pool.at('spec', 'template');
    const requirements = [
      ...requirementsIn(template.at('spec', 'requirements'), draft.cloud),
      ...labelsAsRequirements(template.at('metadata', 'labels'), draft.cloud),
    ];
    const nodeClass = classOf(pool, objects);
    const reason = whyNoProfile(requirements, nodeClass);
    if (reason) {
      pool.drop(reason);
      continue;
    }
    const own = { key: LABEL.karpenterNodePool, operator: 'In', values: [nameOf(pool)] };
    const target = { ...draft.addProfile(nameOf(pool)), requirements: [...requirements, own] };
    carryPool(draft, pool, target, requirements);
    await carryClass(draft, pool, nodeClass, target);
    targets.push(target);
    used.add(nodeClass);
  }
  carryOverlays(draft, objects.ofKind('NodeOverlay'), targets);
  for (const nodeClass of [...CLASS_KINDS.keys()].flatMap((kind) => objects.ofKind(kind)))
    if (!used.has(nodeClass)) nodeClass.drop('no NodePool that is carried over uses it');

  const isAutoMode = objects.ofKind('NodeClass').some((each) => used.has(each));
  const ofCloud = isAutoMode ? AUTO_MODE_DEFAULTS : (KARPENTER_DEFAULTS_ON[draft.cloud] ?? []);
  draft.defaults.push(...KARPENTER_DEFAULTS, ...ofCloud);
}
