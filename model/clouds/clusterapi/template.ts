/** What a group's next node will be like, from its annotations and from the status of its machine template. */
import type { Labels } from '../../catalog/offering.ts';
import { taint as taintSchema } from '../../config/values.ts';
import { MAX_DECLARED_DEVICES } from '../../kubernetes/devices.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import { parseQuantity, type Resources } from '../../kubernetes/quantity.ts';
import { type Taint, uniqueTaints } from '../../kubernetes/taint.ts';
import type { NodeTemplate } from '../node-groups/api.ts';
import { CAPACITY_PREFIX, type Infrastructure, type Scalable } from './objects.ts';

/** The labels of a Machine that Cluster API copies to its Node. */
const COPIED_LABEL =
  /^(node-role\.kubernetes\.io|([^/]*\.)?(node-restriction\.kubernetes|node\.cluster\.x-k8s)\.io)(\/|$)/;

const RESOURCE_OF = { cpu: 'cpu', memory: 'memory', 'ephemeral-disk': 'ephemeral-storage', maxPods: 'pods' };

/** Reads the annotations under `CAPACITY_PREFIX`. One that is malformed throws, since a guess could buy a useless node. */
class CapacityAnnotations {
  readonly #all: Labels;

  constructor({ metadata }: Scalable) {
    this.#all = metadata.annotations ?? {};
  }

  text(key: string): string {
    return this.#all[CAPACITY_PREFIX + key]?.trim() ?? '';
  }

  /** 0 if it is not set. */
  amount(key: string, resource = key): number {
    return parseQuantity(resource, this.text(key) || 0) ?? this.#refuse(key, 'a Kubernetes quantity');
  }

  gpuCount(): number {
    const count = this.amount('gpu-count');
    return count <= MAX_DECLARED_DEVICES ? count : this.#refuse('gpu-count', `at most ${MAX_DECLARED_DEVICES}`);
  }

  list<T>(key: string, form: string, read: (item: string) => T | undefined): T[] {
    const items = this.text(key).split(',');
    return items.flatMap((item) => (item.trim() ? [read(item.trim()) ?? this.#refuse(key, `a list of ${form}`)] : []));
  }

  #refuse(key: string, allowed: string): never {
    throw new Error(
      `the annotation ${CAPACITY_PREFIX}${key} must be ${allowed}, not ${JSON.stringify(this.text(key))}`,
    );
  }
}

function pair(item: string, value = /^.*$/): [string, string] | undefined {
  const [, key, written = ''] = /^([^=\s]+)=(.*)$/.exec(item) ?? [];
  return key && value.test(written) ? [key, written] : undefined;
}

function parseTaint(item: string): Taint | undefined {
  const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(.*)$/.exec(item) ?? [];
  return taintSchema.safeParse({ key, value, effect }).data;
}

function taintsOf({ spec }: Scalable, annotations: CapacityAnnotations): Taint[] {
  const all = [...(spec.template.spec.taints ?? []), ...annotations.list('taints', 'KEY=VALUE:EFFECT', parseTaint)];
  return uniqueTaints(all.map(({ key, value, effect }) => ({ key, value, effect })));
}

function capacityOf(annotations: CapacityAnnotations, { status }: Infrastructure): Resources {
  const gpu = annotations.text('gpu-type');
  const amounts = [
    ...Object.entries(status?.capacity ?? {}).map(
      ([name, amount]) => [name, parseQuantity(name, amount) ?? 0] as const,
    ),
    ...Object.entries({ ...RESOURCE_OF, ...(gpu && { 'gpu-count': gpu }) }).map(
      ([key, name]) => [name, annotations.amount(key, name)] as const,
    ),
  ];
  return Object.fromEntries(amounts.filter(([, amount]) => amount > 0));
}

/** The annotations take precedence. */
export function templateOf(scalable: Scalable, infrastructure: Infrastructure): NodeTemplate {
  const annotations = new CapacityAnnotations(scalable);
  const { architecture, operatingSystem } = infrastructure.status?.nodeInfo ?? {};
  const copied = Object.entries(scalable.spec.template.metadata?.labels ?? {}).filter(([key]) =>
    COPIED_LABEL.test(key),
  );
  const [driver, count] = [annotations.text('dra-driver'), annotations.gpuCount()];
  const limits = annotations.list('csi-driver', 'DRIVER=VOLUMES', (item) => pair(item, /^\d+$/));
  return {
    labels: {
      ...(architecture && { [LABEL.arch]: architecture }),
      ...(operatingSystem && { [LABEL.os]: operatingSystem }),
      ...Object.fromEntries([...copied, ...annotations.list('labels', 'KEY=VALUE', pair)]),
    },
    taints: taintsOf(scalable, annotations),
    capacity: capacityOf(annotations, infrastructure),
    devices:
      driver && count > 0 ? [{ driver, count, attributes: { [`${driver}/type`]: 'gpu' }, capacity: {} }] : undefined,
    // A limit of 0 stands for none.
    attachLimits: Object.fromEntries(
      limits.flatMap(([name, limit]) => (Number(limit) > 0 ? [[name, Number(limit)]] : [])),
    ),
  };
}
