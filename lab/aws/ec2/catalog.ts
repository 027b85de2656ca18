import * as z from 'zod';
import { toDollars } from '../../../model/catalog/money.ts';
import { ec2Arch, type Settings, type SimType, zonesOf } from '../account.ts';
import { type Action, action, pageOf, paging } from '../wire.ts';

export const placementStrategiesOf = (instanceType: string): string[] =>
  /^t\d/.test(instanceType) ? ['partition', 'spread'] : ['cluster', 'partition', 'spread'];

function describeDevices({ gpus, details }: SimType) {
  if (!gpus) return {};
  const { kind = 'nvidia', count, model: name, coresEach } = gpus;
  if (kind === 'neuron') return { neuronInfo: { neuronDevices: [{ name, count, coreInfo: { count: coresEach } }] } };
  const memoryInfo = { sizeInMiB: details?.gpuMemoryMiB };
  return { gpuInfo: { gpus: [{ name, manufacturer: kind.toUpperCase(), count, memoryInfo }] } };
}

function describeStorage({ details: { ebsMbps, localNvmeGB } = {}, ebs }: SimType) {
  return {
    ebsInfo: {
      ...(ebsMbps && { ebsOptimizedSupport: 'default', ebsOptimizedInfo: { maximumBandwidthInMbps: ebsMbps } }),
      ...(ebs && { maximumEbsAttachments: ebs.attachments, attachmentLimitType: ebs.shared ? 'shared' : 'dedicated' }),
    },
    ...(localNvmeGB && { instanceStorageInfo: { totalSizeInGB: localNvmeGB, nvmeSupport: 'required' } }),
  };
}

const thousands = (amount: number | undefined) => amount && amount / 1000;

const describeType = ({ details = {}, ...type }: SimType) => ({
  instanceType: type.name,
  supportedUsageClasses: ['on-demand', 'spot'],
  supportedRootDeviceTypes: ['ebs'],
  supportedVirtualizationTypes: ['hvm'],
  processorInfo: {
    supportedArchitectures: [ec2Arch(type.arch)],
    manufacturer: details.cpuManufacturer,
    sustainedClockSpeedInGhz: thousands(details.clockMhz),
  },
  vCpuInfo: { defaultVCpus: type.vcpus },
  memoryInfo: { sizeInMiB: type.memoryMiB },
  networkInfo: {
    maximumNetworkInterfaces: type.interfaces,
    maximumNetworkCards: type.networkCards ?? 1,
    ...(type.efaInterfaces && { efaInfo: { maximumEfaInterfaces: type.efaInterfaces } }),
    defaultNetworkCardIndex: 0,
    networkCards: [
      {
        networkCardIndex: 0,
        maximumNetworkInterfaces: type.interfaces,
        baselineBandwidthInGbps: thousands(details.networkMbps),
      },
    ],
    ipv4AddressesPerInterface: type.addressesPerInterface,
    encryptionInTransitSupported: details.encryptsInTransit,
  },
  placementGroupInfo: { supportedStrategies: placementStrategiesOf(type.name) },
  // Bare metal has none.
  ...(!type.name.includes('.metal') && { hypervisor: type.xen ? 'xen' : 'nitro' }),
  ...describeStorage({ ...type, details }),
  ...describeDevices({ ...type, details }),
});

export function catalogActions({ types, pageSize }: Settings): Record<string, Action> {
  const places = () => types.flatMap((type) => zonesOf(type).map((zone) => ({ type, zone })));
  const since = new Date().toISOString();

  return {
    DescribeInstanceTypes: action(z.strictObject(paging(100)), (input) => {
      const { items, nextToken } = pageOf(types, input, pageSize * 10);
      return { instanceTypeSet: items.map(describeType), nextToken };
    }),

    DescribeInstanceTypeOfferings: action(
      z.strictObject({ LocationType: z.literal('availability-zone'), ...paging(1000) }),
      (input) => {
        const { items, nextToken } = pageOf(places(), input, pageSize * 10);
        const offerings = items.map(({ type, zone }) => ({
          instanceType: type.name,
          locationType: input.LocationType,
          location: zone,
        }));
        return { instanceTypeOfferingSet: offerings, nextToken };
      },
    ),

    DescribeSpotPriceHistory: action(
      z.strictObject({
        ProductDescription: z.tuple([z.literal('Linux/UNIX')]),
        StartTime: z.iso.datetime(),
        ...paging(1000),
      }),
      (input) => {
        // This one action ends its list with an empty token.
        const { items, nextToken = '' } = pageOf(places(), input, pageSize * 10);
        const spotPriceHistorySet = items.map(({ type, zone }) => ({
          instanceType: type.name,
          availabilityZone: zone,
          productDescription: 'Linux/UNIX',
          spotPrice: toDollars(type.spotMicros).toFixed(6),
          timestamp: since,
        }));
        return { spotPriceHistorySet, nextToken };
      },
    ),
  };
}
