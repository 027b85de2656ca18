/** Whether each imported profile can buy something. */
import { acceleratorOf } from '../../model/catalog/accelerators.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { allowedTypes, profileCatalogOf } from '../../model/catalog/profile-catalog.ts';
import { imageSourceOf } from '../../model/clouds/aws/images.ts';
import { sampleInstanceTypes } from '../../model/clouds/aws/sample-catalog.ts';
import { aksInstanceType } from '../../model/clouds/azure/instance-type.ts';
import { definitionOf } from '../../model/clouds/names.ts';
import type { Config, Profile } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Expression, holds } from '../../model/kubernetes/selector.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import { type Hardware, hardwareAllowedBy } from './ec2-hardware.ts';
import { listed } from './requirements.ts';

export interface ProfileCheck {
  profile: string;
  /** `unknown`: nothing speaks against it, but the sample has no such type. */
  canBuy: 'yes' | 'no' | 'unknown';
  detail: string;
}

/** A sample is of one region, and has no reservations. */
const PLACES = [
  LABEL.zone,
  LABEL.region,
  LABEL.reservation,
  'topology.k8s.aws/zone-id',
  'karpenter.azure.com/placement-scope',
];

/** Azure's common series, with their GiB of memory for each vCPU. They have no prices, since only their labels count. */
const AZURE_SERIES = {
  Ds_v3: 4,
  Ds_v4: 4,
  Ds_v5: 4,
  Das_v5: 4,
  Dds_v5: 4,
  Dps_v5: 4,
  Ds_v6: 4,
  Es_v5: 8,
  Eps_v5: 8,
  Fs_v2: 2,
  Bs_v2: 4,
};

const azureSample = (): InstanceType[] =>
  Object.entries(AZURE_SERIES).flatMap(([series, gib]) =>
    [2, 4, 8, 16, 32].map((vcpus) => {
      const name = `Standard_${series[0]}${vcpus}${series.slice(1)}`;
      const size = { name, arch: series[1] === 'p' ? 'arm64' : 'amd64', vcpus, memoryMiB: vcpus * gib * 1024 } as const;
      const offerings = (['on-demand', 'spot'] as const).map((capacityType) => ({
        zone: '',
        capacityType,
        priceMicros: 0,
      }));
      return aksInstanceType(size, offerings, { region: '', nodeResourceGroup: '', maxPods: 110, diskGiB: 128 });
    }),
  );

const isOnEc2 = ({ cloud }: Config) => definitionOf(cloud).block === 'aws';

const sampleOf = (config: Config) =>
  isOnEc2(config) ? sampleInstanceTypes({}, config.cloud) : config.cloud === 'aks' ? azureSample() : [];

/** A label on which the requirements contradict each other. If any value meets them all, one of these does. */
function contradictedKey(requirements: readonly Expression[]): string | undefined {
  for (const [key, own] of Map.groupBy(requirements, ({ key }) => key)) {
    const near = own.flatMap(({ values }) =>
      values.flatMap((value) => [value, String(+value + 1), String(+value - 1)]),
    );
    const labels = [{}, ...[...near, 'other'].map((value) => ({ [key]: value }))];
    if (!labels.some((each) => own.every((requirement) => holds(requirement, each)))) return key;
  }
  return undefined;
}

type Bootable = Omit<Hardware, 'flavour'>;

function boots({ aws }: Profile, { cloud }: Config, name: string, { arch, accelerator: kind }: Bootable): boolean {
  return imageSourceOf(cloud, aws, { name, arch, gpus: kind && { kind, count: 1, model: '' } }) !== undefined;
}

/** What can be told without a catalog. */
function whyNothing(profile: Profile, config: Config): string | undefined {
  const { requirements, limits, aws } = profile;
  const zero = (['nodes', 'cpu', 'memory'] as const).find((key) => limits[key] === 0);
  if (zero) return `limits.${zero} is 0`;
  const key = contradictedKey(requirements);
  if (key) return `its requirements on ${key} contradict each other`;
  if (!isOnEc2(config)) return undefined;
  if (listed(requirements, LABEL.capacityType)?.join() === 'reserved' && !aws.capacityReservations?.length)
    return 'it allows only reserved capacity, and selects none in aws.capacityReservations';
  const hardware = hardwareAllowedBy(requirements);
  if (hardware.length === 0) return 'no type has the family, architecture and accelerator that it asks for';
  if (hardware.some((each) => boots(profile, config, '', each))) return undefined;
  return `its types need an image in ${hardware.map(({ flavour }) => `aws.images.${flavour}`).join(' or ')}`;
}

function typesFor(profile: Profile, config: Config, types: readonly InstanceType[]): string[] {
  return allowedTypes(profileCatalogOf(profile, types, config))
    .filter(
      ({ name, arch, labels }) =>
        !isOnEc2(config) || boots(profile, config, name, { arch, accelerator: acceleratorOf(labels) }),
    )
    .map(({ name }) => name);
}

/** Without `catalog`, a sample of well-known types can confirm that a profile buys something, and cannot refute it. */
export function checkProfiles(config: Config, catalog: readonly InstanceType[] | undefined): ProfileCheck[] {
  const types = catalog ?? sampleOf(config);
  return config.profiles.map((profile): ProfileCheck => {
    const result = (canBuy: ProfileCheck['canBuy'], detail: string) => ({ profile: profile.name, canBuy, detail });
    const reason = whyNothing(profile, config);
    if (reason) return result('no', `can buy nothing: ${reason}`);
    const requirements = profile.requirements.filter(({ key }) => catalog ?? !PLACES.includes(key));
    const names = typesFor({ ...profile, requirements }, config, types);
    const where = catalog ? 'the catalog' : 'a sample of well-known types';
    if (names.length > 0) return result('yes', `allows ${counted(names.length, 'type')} of ${where}: ${someOf(names)}`);
    if (catalog) return result('no', 'can buy nothing: no type of the catalog meets its requirements and has an image');
    const doubt = types.length > 0 ? `allows nothing in ${where}` : 'was not checked, as this cloud has no sample';
    return result('unknown', `${doubt}; check it with --catalog, or with neap doctor`);
  });
}
