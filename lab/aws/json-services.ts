/** The one action each of EKS, SSM and Pricing. */
import * as z from 'zod';
import { type PriceMicros, toDollars } from '../../model/catalog/money.ts';
import { SAMPLE_REGION } from '../../model/clouds/aws/sample-catalog.ts';
import type { Settings, SimType } from './account.ts';
import { vpcConfigOf } from './eks.ts';
import type { Images } from './images.ts';
import { type Action, action, ApiError, pageOf, paging } from './wire.ts';

/** The price list holds each type many times over. A query that forgets a filter gets the wrong ones too. */
function productsOf({ name, onDemandMicros: price }: SimType) {
  const metal = name.includes('.metal');
  const linux = {
    instanceType: name,
    regionCode: SAMPLE_REGION,
    productFamily: metal ? 'Compute Instance (bare metal)' : 'Compute Instance',
    tenancy: metal ? 'Dedicated' : 'Shared',
    operatingSystem: 'Linux',
    preInstalledSw: 'NA',
    capacitystatus: 'Used',
    marketoption: 'OnDemand',
  };
  const product = (differences: object, priceMicros: PriceMicros) => {
    const attributes: Record<string, string> = { ...linux, ...differences };
    return { attributes, priceMicros };
  };
  return [
    product({}, price),
    product({ operatingSystem: 'Windows' }, price * 2),
    product({ preInstalledSw: 'SQL Std' }, price * 4),
    product({ regionCode: 'sa-east-1' }, price * 1.5),
    product({ tenancy: 'Host' }, 0),
  ];
}

function priceDocument({ attributes, priceMicros }: ReturnType<typeof productsOf>[number]): string {
  const rate = { unit: 'Hrs', pricePerUnit: { USD: toDollars(priceMicros).toFixed(10) } };
  return JSON.stringify({
    product: { productFamily: attributes.productFamily, attributes },
    terms: { OnDemand: { 'SKU.TERM': { priceDimensions: { 'SKU.TERM.RATE': rate } } } },
  });
}

export function jsonActions(settings: Settings, images: Images): Record<string, Action> {
  const { cluster, types, pageSize, joinToken } = settings;
  return {
    DescribeCluster: action(z.strictObject({ name: z.string() }), ({ name }) => {
      if (name !== cluster.name || joinToken)
        throw new ApiError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
      return {
        cluster: {
          name,
          status: 'ACTIVE',
          version: cluster.version,
          endpoint: cluster.endpoint,
          certificateAuthority: { data: cluster.certificateAuthority },
          kubernetesNetworkConfig: cluster.serviceCidr.includes(':')
            ? { ipFamily: 'ipv6', serviceIpv6Cidr: cluster.serviceCidr }
            : { ipFamily: 'ipv4', serviceIpv4Cidr: cluster.serviceCidr },
          resourcesVpcConfig: vpcConfigOf(settings),
        },
      };
    }),

    GetParameter: action(z.strictObject({ Name: z.string() }), ({ Name }) => {
      const image = images.at(Name);
      if (!image) throw new ApiError('ParameterNotFound', '');
      return { Parameter: { Name, Type: 'String', Value: image.id, Version: 1 } };
    }),

    GetProducts: action(
      z.strictObject({
        ServiceCode: z.literal('AmazonEC2'),
        Filters: z.array(z.strictObject({ Type: z.literal('TERM_MATCH'), Field: z.string(), Value: z.string() })),
        ...paging(100),
      }),
      (input) => {
        const { items, nextToken } = pageOf(types.flatMap(productsOf), input, pageSize * 10, ({ attributes }) =>
          input.Filters.every(({ Field, Value }) => attributes[Field] === Value),
        );
        return { FormatVersion: 'aws_v1', PriceList: items.map(priceDocument), NextToken: nextToken };
      },
    ),
  };
}
