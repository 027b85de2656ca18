/** The images of an EC2NodeClass, each filed under the hardware that boots it. */
import { imageSourceOf, VERSION_MARK } from '../../model/clouds/aws/images.ts';
import type { ConfigPath, Draft } from './draft.ts';
import { type Hardware, mayMeet } from './ec2-hardware.ts';
import { requirementsIn } from './requirements.ts';
import type { Setting } from './setting.ts';

const FAMILIES = ['al2023', 'bottlerocket'] as const;
export type ImageFamily = (typeof FAMILIES)[number];

/** Where AWS publishes the newest image for that hardware, if it has one. */
export function publishedImage(imageFamily: ImageFamily, { arch, accelerator: kind }: Hardware): string | undefined {
  const spec = { name: '', arch, gpus: kind && { kind, count: 1, model: '' } };
  return imageSourceOf('eks', { imageFamily, accelerators: kind && [kind] }, spec) as string | undefined;
}

/** Beside the newest image, AWS publishes each release under its version. */
const pinned = (path: string, version: string) =>
  path
    .replace('/latest/', () => `/${version.replace(/^v/, '')}/`)
    .replace(
      /\/(\w+)\/(\w+)\/recommended\//,
      (_, arch: string, variant: string) =>
        `/${arch}/${variant}/amazon-eks-node-al2023-${arch}-${variant}-${VERSION_MARK}-${version}/`,
    );

/** Karpenter takes the first image of the status that the machine's labels suit. */
const resolvedFor = (resolved: readonly Setting[], hardware: Hardware) =>
  resolved.find((image) =>
    requirementsIn(image.at('requirements'), 'eks').every((each) => mayMeet(each, '', hardware)),
  );

function selectorOf(term: Setting) {
  const [name, tags, owner] = [term.at('name'), term.at('tags'), term.at('owner')];
  return {
    ...(name.given && { name: name.text }),
    ...(tags.given && { tags: tags.value }),
    ...(owner.given && { owners: [owner.value] }),
  };
}

const idOrPathOf = (term: Setting) => term.at('id').text || term.at('ssmParameter').text;

/** What an image's name, or the path of its SSM parameter, says of it. */
function architectureIn(path: string): string | undefined {
  if (/arm64|aarch64/.test(path)) return 'arm64';
  return /x86_64|amd64/.test(path) ? 'amd64' : undefined;
}

/** The value of a key of `aws.images`, or undefined if the class has no image for that hardware. */
type ImageFor = (hardware: Hardware) => unknown;

/** `isKnown`: the status or the NodePool says which architectures the images are for. */
function imagesBySelectors(draft: Draft, terms: Setting, isKnown: boolean): ImageFor {
  if (terms.items.some((term) => !term.at('name').given && !term.at('owner').given))
    draft.notes.add(`${terms.name}: Neap looks only among your own images and Amazon's. Name any others in owners.`);
  const architectures = terms.items.map((term) => architectureIn(term.at('name').text));
  if (!isKnown && architectures.includes(undefined))
    draft.notes.add(
      `${terms.name}: these are taken to match an image of each architecture. If they do not, Neap may disable the ` +
        'profile: import the class with its status, or allow only one architecture.',
    );
  return ({ arch }) => {
    const suitable = terms.items.filter((_, index) => (architectures[index] ?? arch) === arch);
    return suitable.length > 0 ? suitable.map(selectorOf) : undefined;
  };
}

function imagesByTerms(
  draft: Draft,
  terms: Setting,
  resolved: readonly Setting[],
  allowed: readonly Hardware[],
): ImageFor | undefined {
  const isKnown = resolved.length > 0 || new Set(allowed.map(({ arch }) => arch)).size <= 1;
  const fixed = terms.items.map(idOrPathOf);
  if (fixed.every((each) => each === '')) return imagesBySelectors(draft, terms, isKnown);
  const architectures = fixed.map(architectureIn);
  if (!architectures.includes(undefined) && new Set(architectures).size === fixed.length)
    return ({ arch }) => fixed[architectures.indexOf(arch)];
  if (fixed.length === 1 && isKnown) return () => fixed[0];
  if (resolved.length === 0) return undefined;
  if (!terms.items.every((term) => term.at('id').given))
    draft.notes.add(`${terms.name}: aws.images has the ids that these terms select today, and follows no newer image.`);
  return (hardware) => resolvedFor(resolved, hardware)?.at('id').text;
}

/** `family` is undefined if the class has one that Neap cannot boot. `bootable` is the part of `allowed` that has an image. */
export function carryImages(
  draft: Draft,
  nodeClass: Setting,
  aws: ConfigPath,
  allowed: readonly Hardware[],
): { family: ImageFamily | undefined; bootable: Hardware[] } {
  const [terms, amiFamily] = [nodeClass.at('spec', 'amiSelectorTerms'), nodeClass.at('spec', 'amiFamily')];
  const alias = terms.items.map((term) => term.at('alias')).find(({ given }) => given);
  const [name, version = 'latest'] = (alias ?? amiFamily).text.toLowerCase().split('@');
  const family = FAMILIES.find((each) => each === name);
  const published = (hardware: Hardware) => publishedImage(family ?? 'al2023', hardware);
  const byDefault = { family, bootable: allowed.filter(published) };
  if (!family) {
    for (const each of [amiFamily, terms, nodeClass.at('spec', 'userData')])
      each.drop("it is for an image that is neither AL2023 nor Bottlerocket, so Neap's default, AL2023, is used");
    return byDefault;
  }
  amiFamily.settle();
  if (amiFamily.text === 'Custom')
    nodeClass.at('spec', 'userData').drop("it is all of a node's boot data; write it anew as aws.userDataTemplate");
  draft.carry(alias ?? amiFamily, [...aws, 'imageFamily'], family);
  if (!terms.given || (alias && version === 'latest')) return byDefault;

  const resolved = nodeClass.at('status', 'amis').items;
  const imageFor = alias
    ? (hardware: Hardware) => published(hardware) && pinned(published(hardware)!, version)
    : imagesByTerms(draft, terms, resolved, allowed);
  if (!imageFor) {
    terms.drop(
      `the input does not say which architecture each image is for, so the newest ${family} is used; ` +
        'import the class with its status, as kubectl get prints it, or set aws.images',
    );
    return byDefault;
  }
  const bootable = allowed.filter((each) => imageFor(each) && (resolved.length === 0 || resolvedFor(resolved, each)));
  if (bootable.length === 0 && allowed.length > 0) {
    terms.drop(`none of its images suits a type that the NodePool allows, so the newest ${family} is used`);
    return byDefault;
  }
  terms.settle();
  for (const hardware of bootable) draft.carry(terms, [...aws, 'images', hardware.flavour], imageFor(hardware));
  return { family, bootable };
}
