/** Asks a gRPC expander of Cluster Autoscaler which node groups it would grow. */
import type { ExpansionOption } from '../../model/clouds/node-groups/expansion.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { sumOf } from '../../model/collections/sums.ts';
import type { ExpanderSettings } from '../../model/config/expander.ts';
import { parseAddress } from '../../model/grpc/address.ts';
import { BEST_OPTIONS } from '../../model/grpc/expander.ts';
import { encodeNode } from '../../model/grpc/kubernetes-node.ts';
import { encodePod } from '../../model/grpc/kubernetes-pod.ts';
import { asQuantities } from '../../model/kubernetes/quantity.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Millis } from '../../model/text/duration.ts';
import { counted } from '../../model/text/wording.ts';
import { GrpcChannel, isUnimplemented } from '../grpc/channel.ts';

/** A Go server takes 4 MiB by default, and each pod is sent twice for each option that has it. */
const MAX_POD_BYTES = 1.5 * 2 ** 20;
const MAX_PODS = 10_000;

type Pods = ReadonlyMap<string, PodRecord>;

/** Where they are too many, each option lists the same share of its pods, so that their numbers still compare. */
function podsToSend(options: readonly ExpansionOption[], pods: Pods): Uint8Array[][] {
  const encoded = new Map<string, Uint8Array>();
  const encode = (id: string) => getOrCreate(encoded, id, () => encodePod(pods.get(id)!));
  for (let share = Math.min(1, MAX_PODS / sumOf(options, (option) => option.pods.length)); ; share /= 2) {
    const lists = options.map((option) => option.pods.slice(0, Math.ceil(share * option.pods.length)).map(encode));
    if (sumOf(lists.flat(), ({ length }) => length) <= MAX_POD_BYTES || lists.every(({ length }) => length <= 1))
      return lists;
  }
}

const templateOf = ({ name, node: { labels, taints, capacity, allocatable } }: ExpansionOption) =>
  encodeNode({
    metadata: { name: `template-node-for-${name}`, labels },
    spec: { taints: [...taints] },
    status: { capacity: asQuantities({ ...allocatable, ...capacity }), allocatable: asQuantities(allocatable) },
  });

export class ExpanderClient {
  readonly #channel: GrpcChannel;

  constructor({ address, caFile, plainText }: ExpanderSettings) {
    this.#channel = new GrpcChannel(() => ({
      address: parseAddress(address)!,
      tls: plainText ? undefined : { ca: caFile },
    }));
  }

  /** Those of `options` that it has chosen. Throws if it does not answer in time. */
  async choose(options: readonly ExpansionOption[], pods: Pods, timeout: Millis): Promise<ExpansionOption[]> {
    const lists = podsToSend(options, pods);
    const nodes = Object.fromEntries(options.map((option) => [option.id, templateOf(option)]));
    const request = {
      options: options.map(({ id, nodeCount, pods: held }, n) => ({
        ...{ nodeGroupId: id, nodeCount, pod: lists[n], podBytes: lists[n] },
        debug: `${counted(nodeCount, 'node')} for ${counted(held.length, 'pod')}`,
      })),
      nodeMap: nodes,
      nodeBytesMap: nodes,
    };
    const answer = await this.#channel.call(BEST_OPTIONS, request, timeout);
    const ids = new Set(answer.options.map(({ nodeGroupId }) => nodeGroupId));
    return options.filter(({ id }) => ids.has(id));
  }

  /** Throws unless the server is there. It is asked nothing, since one may not expect a question with no options. */
  async reach(timeout: Millis): Promise<void> {
    const unknownMethod = { ...BEST_OPTIONS, path: '/neap.Doctor/Reach' };
    await this.#channel.call(unknownMethod, {}, timeout).catch((error: unknown) => {
      if (!isUnimplemented(error)) throw error;
    });
  }

  close(): void {
    this.#channel.close();
  }
}
