/**
 * Not every instance type attaches every type of disk. kube-scheduler does not know that, so it would bind the pod, and
 * the pod would wait for its volume for good.
 */
import { CLOUD_DEFINITIONS } from '../../model/clouds/names.ts';
import type { Disk, NodeRule } from './rule.ts';

const RULES_BY_DRIVER = new Map(CLOUD_DEFINITIONS.flatMap(({ disks }) => (disks ? [[disks.driver, disks]] : [])));

/** Undefined if every node attaches the driver's disks. `source` is a volume or a storage class. */
export function diskOf(source: { driver: string | undefined; diskType?: string }): Disk | undefined {
  const rules = RULES_BY_DRIVER.get(source.driver ?? '');
  return rules && { driver: rules.driver, type: source.diskType ?? rules.defaultType };
}

export const diskTypes: NodeRule = {
  reject({ disks }, { labels }) {
    const unmet = disks?.filter(({ driver, type }) => RULES_BY_DRIVER.get(driver)?.attaches(type, labels) === false);
    if (!unmet?.length) return undefined;
    return { reason: `its volume needs a node that can attach a ${unmet[0]!.type} disk`, misses: unmet.length };
  },
  labelsRead: ({ disks = [] }) => disks.flatMap(({ driver }) => RULES_BY_DRIVER.get(driver)?.labelsRead ?? []),
};
