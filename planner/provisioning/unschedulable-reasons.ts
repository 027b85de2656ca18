/** Why no node is bought for a pod. Reasons become Events, so they hold nothing that changes from round to round. */
import type { BackoffCause } from '../../model/catalog/backoff.ts';
import { reasonNotToBuy } from '../../model/catalog/disabled-profiles.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { describeOffering, type Labels, paidFor } from '../../model/catalog/offering.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { describeExpression, holds } from '../../model/kubernetes/selector.ts';
import type { Snapshot, Unschedulable } from '../../model/snapshot.ts';
import { DEFAULT_MIN_PRIORITY } from '../../model/config/config.ts';
import { overQuota } from '../quotas/reason.ts';
import { noRoomIn } from '../reservations/options.ts';
import { admits, sizeOn, type Simulator } from '../scheduling/simulator.ts';
import type { Demand, PodClass } from '../scheduling/pod-classes.ts';
import { isDeviceResource } from '../devices/dimensions.ts';
import type { OfferingOption, NodeTemplate, ProfileOfferings } from './offerings.ts';
import { accepts, firstRejection } from '../rules/node-rules.ts';
import { describeShortage, fits, type Space } from '../rules/resources.ts';
import { hasRoom, quotaUserOf, type AvailableOfferings } from './available-offerings.ts';

function whyEmpty({ profile, excluded, emptyReason }: ProfileOfferings): string {
  if (emptyReason) return emptyReason;
  const unmet = excluded.map(({ labels }) => profile.requirements.filter((requirement) => !holds(requirement, labels)));
  const [fewest] = unmet.sort((a, b) => a.length - b.length);
  if (!fewest) return 'the cloud has no instance type on sale';
  return `nothing on sale meets the profile's requirements: ${fewest.map(describeExpression).join(' and ')}`;
}

/** The rule between pods that failed on the node that came closest. */
function whyPodRulesFail(podClass: PodClass, templates: readonly NodeTemplate[], cluster: Simulator): string {
  const passed = (template: NodeTemplate) => podClass.checks.indexOf(cluster.failedCheck(podClass, template)!);
  const closest = templates.reduce((best, next) => (passed(next) > passed(best) ? next : best));
  return cluster.failedCheck(podClass, closest)!.reason(closest);
}

/** The amounts of devices are weights that would mean nothing to a reader, so they are explained apart. */
function whyTooSmall(podClass: PodClass, spaces: readonly Space[], { resources, devices }: Demand): string {
  const size = sizeOn({ attached: [] }, podClass);
  const ofDevices = size.map((amount, d) => (isDeviceResource(resources[d]!) ? amount : 0));
  if (!devices || ofDevices.every((amount) => amount === 0)) return describeShortage(resources, size, spaces);
  const equipped = spaces.filter(({ capacityForPods }) => fits(ofDevices, capacityForPods));
  if (equipped.length === 0) return devices.describeShortage(podClass.pods[0]!);
  return `${describeShortage(resources, size, equipped)}, among those with the devices that it claims`;
}

function whyNoFit(podClass: PodClass, ofProfile: ProfileOfferings, cluster: Simulator): string {
  const { constraints } = podClass;
  const { templates } = ofProfile;
  if (templates.length === 0) return whyEmpty(ofProfile);
  const admitting = templates.filter((template) => admits(template, podClass));
  if (admitting.length === 0) {
    return templates
      .flatMap(({ node }) => firstRejection(constraints, node) ?? [])
      .sort((a, b) => b.passed - a.passed || a.misses - b.misses || (a.reason < b.reason ? -1 : 1))[0]!.reason;
  }
  const roomy = admitting.filter(({ options }) => options.some((option) => hasRoom(option, podClass)));
  if (roomy.length > 0) return whyPodRulesFail(podClass, roomy, cluster);

  const barredByArch = ({ node }: NodeTemplate) =>
    !accepts(node, constraints) && accepts({ ...node, archIsChoice: false }, constraints);
  const hint = templates.some(barredByArch) ? ` (arm64 types are only for pods that select ${LABEL.arch})` : '';
  const spaces = admitting.flatMap(({ options }) => options);
  return whyTooSmall(podClass, spaces, cluster.demand) + hint;
}

function noFit(podClass: PodClass, offerings: readonly ProfileOfferings[], cluster: Simulator): string {
  if (offerings.length === 0) return 'no profile has anything to buy';
  const byReason = Map.groupBy(offerings, (ofProfile) => whyNoFit(podClass, ofProfile, cluster));
  if (offerings.length === 1) return [...byReason.keys()].join();
  const names = (ofProfiles: ProfileOfferings[]) => ofProfiles.map(({ profile }) => profile.name).join(', ');
  return [...byReason]
    .map(([reason, ofProfiles]) => `${ofProfiles.length > 1 ? 'profiles' : 'profile'} ${names(ofProfiles)}: ${reason}`)
    .join('. ');
}

const cheapest = (options: readonly OfferingOption[]) =>
  options.reduce((best, next) => (paidFor(next.offering) < paidFor(best.offering) ? next : best));

const CHOICES: Record<string, string> = { [LABEL.capacityType]: 'capacity type', [LABEL.zone]: 'zone' };

/** What else would suit the pods, and is kept from them by one requirement of a profile alone. */
function whatToAllow({ constraints }: PodClass, offerings: readonly ProfileOfferings[], cause: BackoffCause): string {
  const barred = offerings.flatMap(({ profile, excluded }) =>
    excluded.flatMap((node) => {
      const [unmet, ...more] = profile.requirements.filter((requirement) => !holds(requirement, node.labels));
      if (!unmet || more.length > 0 || !CHOICES[unmet.key] || !accepts(node, constraints)) return [];
      // A quota holds in every zone, and a subnet for every capacity type.
      if (cause === (unmet.key === LABEL.zone ? 'quota' : 'addresses')) return [];
      return `${CHOICES[unmet.key]} ${node.labels[unmet.key]} in profile ${profile.name}`;
    }),
  );
  return barred.length > 0 ? `. It may help to allow ${[...new Set(barred)].sort().slice(0, 3).join(' or ')}` : '';
}

/** A choice that another profile allows has been refused there too. */
function withoutAllowed(
  offerings: readonly ProfileOfferings[],
  suitable: readonly OfferingOption[],
): ProfileOfferings[] {
  const place = (labels: Labels) => `${labels[LABEL.zone]} ${labels[LABEL.capacityType]}`;
  const allowed = new Set(suitable.map(({ template }) => place(template.node.labels)));
  return offerings.map((ofProfile) => ({
    ...ofProfile,
    excluded: ofProfile.excluded.filter(({ labels }) => !allowed.has(place(labels))),
  }));
}

function whyNotBought(
  podClass: PodClass,
  cluster: Simulator,
  available: AvailableOfferings,
): Omit<Unschedulable, 'pod'> {
  const suitable = available.offerings
    .flatMap(({ templates }) => templates)
    .filter((template) => admits(template, podClass) && !cluster.failedCheck(podClass, template))
    .flatMap(({ options }) => options.filter((option) => hasRoom(option, podClass)));
  const own = available.offerings.filter(
    ({ constraintsKey }) => constraintsKey === podClass.constraints.constraintsKey,
  );
  if (suitable.length === 0) return { cause: 'no-fit', reason: noFit(podClass, own, cluster) };

  const onSale = suitable.filter((option) => !option.backoff && available.roomFor(option) > 0);
  if (onSale.length > 0) {
    const withinQuota = onSale.filter((option) => available.quotaFor(option) > 0);
    if (available.quotas && withinQuota.length === 0)
      return overQuota(available.quotas, quotaUserOf(cheapest(onSale)), onSale.map(quotaUserOf));
    const { count, limit } = available.allowanceOf(cheapest(withinQuota));
    if (count === 0) return { cause: 'limit', reason: `a node for it would exceed ${limit}`, limit };
    return {
      cause: 'no-fit',
      reason: 'a node for it would upset the topology spread or affinity of other pending pods, which go first',
    };
  }
  const elsewhere = suitable.filter(({ backoff }) => backoff?.cause !== 'cordon');
  const refused = elsewhere.filter(({ backoff }) => backoff && backoff.cause !== 'reservation');
  const { type, offering, backoff } = cheapest([refused, elsewhere].find(({ length }) => length > 0) ?? suitable);
  if (!backoff || backoff.cause === 'reservation')
    return {
      cause: 'backoff',
      reason: `it can run only on reserved capacity, and ${noRoomIn(offering.reservationId!)}`,
    };
  const name = describeOffering({ instanceType: type.name, ...offering });
  const { cause, message } = backoff;
  if (cause === 'cordon')
    return { cause: 'backoff', reason: `it can run only in a zone that is out of use: ${message}` };
  const advice = whatToAllow(podClass, withoutAllowed(own, suitable), cause);
  return {
    cause: 'backoff',
    reason: `every offering that fits is backed off; the cheapest, ${name}, for ${cause}: ${message}${advice}`,
  };
}

/** `pods` are those of the class that have no node. `cluster` and `available` are as the plan leaves them. */
export function unschedulableReasons(
  podClass: PodClass,
  pods: readonly PodRecord[],
  { snapshot, cluster, available }: { snapshot: Snapshot; cluster: Simulator; available: AvailableOfferings },
): Unschedulable[] {
  if (podClass.expendable) {
    const least = snapshot.minPriority ?? DEFAULT_MIN_PRIORITY;
    const reason = `its priority, ${podClass.shape.priority ?? 0}, is below ${least}, the lowest for which nodes are bought`;
    return pods.map((pod) => ({ pod: podId(pod), cause: 'ineligible', reason }));
  }
  const { cause: found, reason, limit } = whyNotBought(podClass, cluster, available);
  const anyDisabled = snapshot.catalogs.some((each) => reasonNotToBuy(each) !== undefined);
  const cause = found === 'no-fit' && anyDisabled ? 'disabled' : found;
  // The pods of a class agree on where their volumes are, but each has its own.
  const claimsOf = ({ shape }: PodRecord) =>
    found === 'no-fit' && podClass.constraints.reach && shape.claims ? ` (its claims: ${shape.claims.join(', ')})` : '';
  return pods.map((pod) => ({ pod: podId(pod), cause, reason: reason + claimsOf(pod), ...(limit && { limit }) }));
}
