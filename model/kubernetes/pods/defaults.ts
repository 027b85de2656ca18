/** What the API server's defaulting and its built-in admission plugins make of a pod template. */
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import type { SupportingObjects } from '../supporting-objects.ts';

/** Every cluster has these, so a file need not. */
const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

function withRuntimeClass(spec: V1PodSpec, { RuntimeClass = [] }: SupportingObjects): V1PodSpec {
  const runtime = RuntimeClass.find(({ name }) => name === spec.runtimeClassName);
  if (!runtime) return spec;
  const own = spec.tolerations ?? [];
  const added = (runtime.tolerations ?? []).filter(
    ({ key, value, effect }) => !own.some((had) => had.key === key && had.value === value && had.effect === effect),
  );
  return {
    ...spec,
    overhead: spec.overhead ?? runtime.overhead,
    nodeSelector: { ...runtime.nodeSelector, ...spec.nodeSelector },
    tolerations: [...own, ...added],
  };
}

function withPriority(spec: V1PodSpec, { PriorityClass = [] }: SupportingObjects): V1PodSpec {
  if (spec.priority !== undefined) return spec;
  const wanted = spec.priorityClassName;
  // Of several global defaults, the lowest counts.
  const [found] = PriorityClass.filter(({ name, globalDefault }) => (wanted ? name === wanted : globalDefault)).sort(
    (a, b) => a.value - b.value,
  );
  const priority = found?.value ?? SYSTEM_PRIORITIES.get(wanted ?? '') ?? 0;
  return { ...spec, priority, preemptionPolicy: spec.preemptionPolicy ?? found?.preemptionPolicy };
}

const isExtended = (resource: string) => resource.includes('/') && !/(^|\.)kubernetes\.io\//.test(resource);

/** The admission plugin ExtendedResourceToleration: a pod tolerates the taints that are named like its resources. */
export function toleratingItsResources(spec: V1PodSpec): V1PodSpec {
  const asked = [...spec.containers, ...(spec.initContainers ?? [])].flatMap(({ resources }) =>
    Object.keys({ ...resources?.limits, ...resources?.requests }),
  );
  const added = [...new Set(asked.filter(isExtended))].map((key) => ({
    key,
    operator: 'Exists',
    effect: 'NoSchedule',
  }));
  return added.length === 0 ? spec : { ...spec, tolerations: [...(spec.tolerations ?? []), ...added] };
}

/** `spec` is left as it was. A class that is not among `objects` adds nothing. */
export function admitted(spec: V1PodSpec, namespace: string, objects: SupportingObjects): V1PodSpec {
  const defaults = (objects.LimitRange ?? [])
    .filter((range) => range.namespace === namespace)
    .reduce<Record<string, string>>((earlier, { defaultRequests }) => ({ ...defaultRequests, ...earlier }), {});
  const defaulted = (container: V1Container): V1Container => {
    const { resources, ports } = container;
    return {
      ...container,
      // Defaulting comes before admission, so a container's own limit outranks the namespace's default request.
      resources: { ...resources, requests: { ...defaults, ...resources?.limits, ...resources?.requests } },
      ports: spec.hostNetwork
        ? ports?.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort }))
        : ports,
    };
  };
  const containers = {
    containers: spec.containers.map(defaulted),
    initContainers: spec.initContainers?.map(defaulted),
  };
  return withPriority(withRuntimeClass({ ...spec, ...containers }, objects), objects);
}
