/** Karpenter's requirements, in the terms of the labels that Neap's nodes have. */
import { EC2_LABELS, EC2_PREFIX } from '../../model/clouds/aws/karpenter-labels.ts';
import { SKU_LABELS, SKU_PREFIX } from '../../model/clouds/azure/sku-labels.ts';
import type { CloudName } from '../../model/clouds/names.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Expression, holds } from '../../model/kubernetes/selector.ts';
import type { Setting } from './setting.ts';

const AKS = 'kubernetes.azure.com/';

const unchanged = (keys: readonly string[]) => Object.fromEntries(keys.map((key) => [key, key]));

const ANYWHERE = {
  ...unchanged([LABEL.os, LABEL.arch, LABEL.zone, LABEL.region, LABEL.instanceType]),
  [LABEL.karpenterCapacityType]: LABEL.capacityType,
  [LABEL.betaOs]: LABEL.os,
  [LABEL.betaArch]: LABEL.arch,
  [LABEL.betaZone]: LABEL.zone,
  [LABEL.betaRegion]: LABEL.region,
  [LABEL.betaInstanceType]: LABEL.instanceType,
};

const ON_EC2 = {
  ...unchanged(EC2_LABELS),
  ...Object.fromEntries(
    (['family', 'category', 'generation', 'size', 'cpu', 'memory'] as const).map((part) => [
      EC2_PREFIX + part,
      LABEL[part],
    ]),
  ),
  ...unchanged(['topology.k8s.aws/zone-id']),
  'topology.ebs.csi.aws.com/zone': LABEL.zone,
  'karpenter.k8s.aws/capacity-reservation-id': LABEL.reservation,
};

const ON_AKS = {
  ...unchanged(SKU_LABELS),
  ...unchanged(['karpenter.azure.com/placement-scope', `${AKS}os-sku`, `${AKS}priority`]),
  [`${SKU_PREFIX}name`]: LABEL.instanceType,
  [`${AKS}sku-cpu`]: `${SKU_PREFIX}cpu`,
  [`${AKS}sku-memory`]: `${SKU_PREFIX}memory`,
  [`${AKS}scalesetpriority`]: `${AKS}priority`,
  'topology.disk.csi.azure.com/zone': LABEL.zone,
};

const OF_CLOUD: Partial<Record<CloudName, Record<string, string>>> = { eks: ON_EC2, rke2: ON_EC2, aks: ON_AKS };

/** The labels by which a cloud, or Karpenter on it, describes a machine. */
export const CLOUD_LABELS: readonly string[] = Object.entries({ ...ON_EC2, ...ON_AKS }).flat();

/** Such a key describes the machine or names its owner, so a profile must never simply wear it. */
const OF_KARPENTER = /^karpenter\.[\w.]+\/(?!do-not-)|^eks\.amazonaws\.com\/(instance-|compute-type$)/;

export interface Requirement extends Expression {
  from: Setting;
  /** `machine`: it chooses among machines. `unknown`: it would, by a label that Neap lacks. `own`: the user's label. */
  about: 'machine' | 'unknown' | 'own';
}

function translated(from: Setting, { key, operator, values }: Expression, cloud: CloudName): Requirement {
  const keys = new Map(Object.entries({ ...ANYWHERE, ...OF_CLOUD[cloud] }));
  // EKS Auto Mode has Karpenter's labels under a domain of its own.
  const ours = keys.get(key.replace('eks.amazonaws.com/instance-', EC2_PREFIX));
  const shift = operator === 'Gte' ? -1 : Number(operator === 'Lte');
  return {
    from,
    about: ours ? 'machine' : OF_KARPENTER.test(key) ? 'unknown' : 'own',
    key: ours ?? key,
    operator: shift ? operator.slice(0, 2) : operator,
    values: shift ? values.map((value) => String(Number(value) + shift)) : values,
  };
}

export const requirementsIn = (list: Setting, cloud: CloudName): Requirement[] =>
  list.items.map((each) => {
    const values = each.at('values').items.map(({ text }) => text);
    return translated(each, { key: each.at('key').text, operator: each.at('operator').text, values }, cloud);
  });

/** To Karpenter, a label of a NodePool's template is a requirement too. */
export const labelsAsRequirements = (labels: Setting, cloud: CloudName): Requirement[] =>
  labels.entries.map(([key, each]) => translated(each, { key, operator: 'In', values: [each.text] }, cloud));

/** As the configuration has it. */
export const written = ({ key, operator, values }: Expression) => ({
  key,
  operator,
  ...(values.length > 0 && { values }),
});

/** Those of `values` that the label may have. */
export const allowed = <Value extends string>(
  requirements: readonly Expression[],
  key: string,
  values: readonly Value[],
): Value[] => values.filter((value) => requirements.every((each) => each.key !== key || holds(each, { [key]: value })));

/** The values that the label may have, if an `In` lists them. */
export function listed(requirements: readonly Expression[], key: string): string[] | undefined {
  const list = requirements.find((each) => each.key === key && each.operator === 'In');
  return list && allowed(requirements, key, list.values);
}
