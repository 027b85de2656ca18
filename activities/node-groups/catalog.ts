/** What Neap knows of each node group beside its size: its instance type, and the profile that it belongs to. */
import { isDeepStrictEqual } from 'node:util';
import type { V1Node } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { NodeGroup, NodeGroupApi, NodeTemplate } from '../../model/clouds/node-groups/api.ts';
import { instanceTypeOf, profileOfGroup } from '../../model/clouds/node-groups/instance-type.ts';
import { groupName } from '../../model/clouds/node-groups/name.ts';
import {
  hasSize,
  mergedTemplate,
  type NodeSample,
  sampleOf,
  templateOfNodes,
} from '../../model/clouds/node-groups/template.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { Profile } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { messageOf } from '../../model/text/errors.ts';
import { cached, type Cached, derived } from '../cached.ts';
import type { Dependencies } from '../dependencies.ts';
import { sharedReads } from '../pools/shared-reads.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

const READS_AT_ONCE = 8;

export const NO_GROUPS = 'no node group is enabled for autoscaling';

export type GroupTools = Pick<Dependencies, 'config' | 'kube' | 'log'>;

/** What was last read of one group. */
interface Facts {
  name: string | undefined;
  template?: NodeTemplate;
  /** Kept once the group has no node left. */
  ofNodes?: NodeTemplate;
  price?: PriceMicros;
  refusal?: string;
}

export interface DescribedGroup {
  type: InstanceType;
  /** Undefined if Neap leaves the group alone, and then `fault` says why. */
  profile: string | undefined;
  /** Why nothing is bought from it. */
  fault?: string;
  /** Only its nodes tell what it makes, so Neap could not grow it again from nothing. */
  needsNode: boolean;
}

/** By group id. */
export type Described = ReadonlyMap<string, DescribedGroup>;

export class GroupCatalog {
  readonly #api: NodeGroupApi;
  readonly #tools: GroupTools;
  readonly #facts: Cached<ReadonlyMap<string, Facts>>;
  readonly #read = sharedReads(() => this.#load());
  readonly #described = derived<Described>();
  #last: ReadonlyMap<string, Facts> = new Map();
  #faults = new Set<string>();

  constructor(api: NodeGroupApi, tools: GroupTools) {
    this.#api = api;
    this.#tools = tools;
    const maxAge = () => Math.min(MINUTE_MS, tools.config().sweep.interval);
    this.#facts = cached(tools.log, { what: 'the node groups', maxAge, load: () => this.#read('') });
  }

  /** The same object until something changes. It reads anew if `listed`, which may be all groups, has news. */
  async describe(listed: readonly NodeGroup[] = [], { isAll = false } = {}): Promise<Described> {
    await this.#facts();
    const isKnown = ({ id, refusal }: NodeGroup) => this.#last.has(id) && this.#last.get(id)?.refusal === refusal;
    if (!listed.every(isKnown) || (isAll && listed.length !== this.#last.size)) await this.#read('');
    const [facts, config] = [this.#last, this.#tools.config()];
    return this.#described('', [facts, config], () => {
      const described = new Map([...facts].map(([id, each]) => [id, this.#describe(id, each)]));
      this.#warnOfFaults(described);
      return described;
    });
  }

  #describe(id: string, { name, template, ofNodes, price, refusal }: Facts): DescribedGroup {
    const { prices, profiles } = this.#tools.config();
    const merged = mergedTemplate(template, ofNodes);
    const type = instanceTypeOf({ id, name }, merged, price, prices);
    const profile = profileOfGroup(type, profiles)?.name;
    const os = merged.labels[LABEL.os] ?? 'linux';
    const needsNode = !template || !hasSize(template);
    const reasonToLeave =
      refusal ??
      (os === 'linux' ? undefined : `it runs ${os}, and Neap buys only Linux nodes`) ??
      (profile === undefined ? 'it meets the requirements of no profile' : undefined);
    if (reasonToLeave !== undefined) return { type, profile: undefined, fault: reasonToLeave, needsNode };
    const fault = hasSize(merged) ? undefined : 'neither a template nor a Ready node tells its CPUs and memory';
    return { type, profile, fault, needsNode };
  }

  #warnOfFaults(described: Described): void {
    const faults = new Set(described.values().flatMap((group) => (group.fault ? [describeFault(group)] : [])));
    for (const fault of faults.difference(this.#faults)) this.#tools.log.warn({ event: 'NodeGroupUnusable' }, fault);
    this.#faults = faults;
  }

  async #load(): Promise<ReadonlyMap<string, Facts>> {
    const groups = await this.#api.groups();
    const samples = await this.#sampleNodes(groups);
    const entries = await pLimit(READS_AT_ONCE).map(
      groups,
      async (group) => [group.id, await this.#factsOf(group, samples.get(group.id) ?? [])] as const,
    );
    if (!isDeepStrictEqual(new Map(entries), this.#last)) this.#last = new Map(entries);
    return this.#last;
  }

  /** One group whose template cannot be read does not hold up the others. */
  async #factsOf(group: NodeGroup, samples: readonly NodeSample[]): Promise<Facts> {
    const last = this.#last.get(group.id);
    const orLast =
      <T>(what: string, value: T) =>
      (error: unknown) => {
        this.#tools.log.warn(`Could not read the ${what} of node group ${groupName(group)}: ${messageOf(error)}`);
        return value;
      };
    const template = await this.#api.template(group).catch(orLast('template', last?.template));
    const ofNodes = templateOfNodes(samples) ?? last?.ofNodes;
    const merged = mergedTemplate(template, ofNodes);
    const price = hasSize(merged)
      ? await this.#api.price?.(group, merged).catch(orLast('price', last?.price))
      : undefined;
    return { name: group.name, template, ofNodes, price, refusal: group.refusal };
  }

  /** By group id. */
  async #sampleNodes(groups: readonly NodeGroup[]): Promise<Map<string, NodeSample[]>> {
    const groupOf = new Map(
      groups.flatMap(({ id, machines }) =>
        machines.flatMap(({ providerId }) => (providerId ? [[machineIdOf(providerId), id] as const] : [])),
      ),
    );
    const samples = new Map<string, NodeSample[]>();
    if (groupOf.size === 0) return samples;
    for await (const { items } of this.#tools.kube.pages<V1Node>('/api/v1/nodes')) {
      for (const node of items) {
        const id = groupOf.get(machineIdOf(node.spec?.providerID));
        const sample = id === undefined ? undefined : sampleOf(node);
        if (id !== undefined && sample) getOrCreate(samples, id, () => []).push(sample);
      }
    }
    return samples;
  }
}

export const describeFault = ({ type, profile, fault }: DescribedGroup): string =>
  `Neap ${profile === undefined ? 'leaves alone' : 'cannot grow'} node group ${type.name}: ${fault}`;

const typeLists = new WeakMap<Described, Map<string | undefined, InstanceType[]>>();
const NO_TYPES: readonly InstanceType[] = [];

/** The same list until `described` changes. */
export function typesOf(described: Described, { name }: Profile): readonly InstanceType[] {
  const usable = () => [...described.values()].filter(({ fault }) => fault === undefined);
  const byProfile =
    typeLists.get(described) ??
    new Map(
      Map.groupBy(usable(), ({ profile }) => profile)
        .entries()
        .map(([profile, groups]) => [profile, groups.map(({ type }) => type)]),
    );
  typeLists.set(described, byProfile);
  return byProfile.get(name) ?? NO_TYPES;
}
