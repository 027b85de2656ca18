/** Which kinds of hardware some requirements may allow on EC2, judged by the names of types and without a catalog. */
import type { Accelerator } from '../../model/catalog/accelerators.ts';
import type { Arch } from '../../model/catalog/offering.ts';
import { flavourOf } from '../../model/clouds/aws/images.ts';
import { ec2FamilyOf } from '../../model/clouds/aws/instance-type.ts';
import { EC2_PREFIX } from '../../model/clouds/aws/karpenter-labels.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Expression, holds } from '../../model/kubernetes/selector.ts';
import { listed } from './requirements.ts';

/** What needs an image of its own. */
export interface Hardware {
  /** Its key in `aws.images`. */
  flavour: string;
  arch: Arch;
  accelerator: Accelerator | undefined;
}

const ARCHITECTURES = ['amd64', 'arm64'] as const;

/** A category stands for all of its families. The rarer accelerators are in these few. */
const RARE_FAMILIES = ['g4ad', 'g5g', 'inf1', 'inf2', 'trn1', 'trn1n', 'trn2'];
/** `other` stands for those without accelerators, of which no `NotIn` excludes all. */
const CATEGORIES = ['other', 'g', 'gr', 'p'];

function acceleratorOf(family: string): Accelerator | undefined {
  if (family === 'g4ad') return 'amd';
  if (/^(inf|trn)/.test(family)) return 'neuron';
  return /^(g|gr|p)(\d|$)/.test(family) ? 'nvidia' : undefined;
}

function architecturesOf(family: string): readonly Arch[] {
  if (/\d/.test(family)) return /^(a1|[a-z]+\d+g)|-gb\d/.test(family) ? ['arm64'] : ['amd64'];
  return acceleratorOf(family) ? ['amd64'] : ARCHITECTURES;
}

/** Whether a machine of that family or category may meet the requirement. What its name does not tell, it may. */
export function mayMeet(requirement: Expression, family: string, { arch, accelerator }: Hardware): boolean {
  const { key, operator } = requirement;
  const [, category, generation] = /^([a-z]*)(\d*)/.exec(family)!;
  const isGpu = accelerator === 'nvidia' || accelerator === 'amd';
  if (
    key.startsWith(`${EC2_PREFIX}gpu-`)
      ? !isGpu
      : key.startsWith(`${EC2_PREFIX}accelerator-`) && accelerator !== 'neuron'
  )
    return holds(requirement, {});
  const makers = arch === 'arm64' ? ['aws', 'nvidia'] : ['intel', 'amd'];
  const told: Partial<Record<string, (string | undefined)[]>> = {
    [LABEL.arch]: [arch],
    [LABEL.category]: [category],
    [`${EC2_PREFIX}gpu-manufacturer`]: [accelerator],
    [`${EC2_PREFIX}cpu-manufacturer`]: makers,
    ...(generation && { [LABEL.family]: [family], [LABEL.generation]: [generation] }),
  };
  if (Object.hasOwn(told, key)) return told[key]!.some((value = '') => holds(requirement, { [key]: value }));
  return operator !== 'DoesNotExist' || !/\/instance-(gpu|accelerator)-/.test(key);
}

function hardwareOf(arch: Arch, accelerator: Accelerator | undefined): Hardware | undefined {
  const flavour = flavourOf({ arch, gpus: accelerator && { kind: accelerator, count: 1, model: '' } });
  return flavour && { flavour, arch, accelerator };
}

export function hardwareAllowedBy(requirements: readonly Expression[]): Hardware[] {
  const families = listed(requirements, LABEL.instanceType)?.map(ec2FamilyOf) ??
    listed(requirements, LABEL.family) ?? [...(listed(requirements, LABEL.category) ?? CATEGORIES), ...RARE_FAMILIES];
  const all = families.flatMap((family) =>
    architecturesOf(family)
      .flatMap((arch) => hardwareOf(arch, acceleratorOf(family)) ?? [])
      .filter((hardware) => requirements.every((each) => mayMeet(each, family, hardware))),
  );
  return [...new Map(all.map((each) => [each.flavour, each])).values()];
}
