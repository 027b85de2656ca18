/** What `neap doctor` says of the node groups, whatever their cloud. */
import { priceNoteOf } from '../../model/catalog/estimated-prices.ts';
import { formatPrice } from '../../model/catalog/money.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { profileCatalogOf } from '../../model/catalog/profile-catalog.ts';
import type { NodeGroup } from '../../model/clouds/node-groups/api.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import { sumOf } from '../../model/collections/sums.ts';
import type { Config } from '../../model/config/config.ts';
import { counted } from '../../model/text/wording.ts';
import { warning } from '../findings.ts';
import { describeFault, type Described, NO_GROUPS, typesOf } from './catalog.ts';

const catalogsOf = (described: Described, config: Config) =>
  config.profiles.map((profile) => profileCatalogOf(profile, typesOf(described, profile), config));

/** With no `limits.dollarsPerHour`, the maximum sizes are the cap, and the user is told what that comes to. */
export function describeCap(described: Described, groups: readonly NodeGroup[], config: Config): string {
  const maxOf = new Map<string | undefined, number>(groups.map(({ id, max }) => [id, max]));
  const costOf = ({ nodeGroup, offerings }: InstanceType) =>
    (maxOf.get(nodeGroup?.id) ?? 0) * Math.max(0, ...offerings.map(({ priceMicros }) => priceMicros));
  const catalogs = catalogsOf(described, config);
  const most = sumOf(
    catalogs.flatMap(({ instanceTypes }) => instanceTypes),
    costOf,
  );
  const estimated = priceNoteOf(catalogs, config.prices) ? 'an estimated ' : '';
  return `the node groups' maximum sizes allow ${estimated}${formatPrice(most)}; limits.dollarsPerHour can set a lower cap`;
}

export function groupFindings(described: Described, groups: readonly NodeGroup[], config: Config): Finding[] {
  if (described.size === 0) return [warning('find the node groups', NO_GROUPS)];
  const priceNote = priceNoteOf(catalogsOf(described, config), config.prices);
  const faulty = [...described.values()].filter(({ fault }) => fault !== undefined);
  const detail = config.limits.dollarsPerHour === undefined ? describeCap(described, groups, config) : undefined;
  return [
    { what: `find the node groups (${counted(described.size, 'group')})`, outcome: 'ok', detail },
    ...faulty.map((group) => warning(`use node group ${group.type.name}`, describeFault(group))),
    ...(priceNote ? [warning('price the node groups', `${priceNote} Give real prices in prices.overrides.`)] : []),
  ];
}
