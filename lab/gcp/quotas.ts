/** The project's quotas in the region. Spot VMs use the standard ones until a preemptible one is set. */
import { gceFamilyOf } from '../../model/clouds/gcp/machines.ts';
import type { MachineOrder, Machines } from '../pools/machines.ts';
import type { Route } from '../pools/rest-server.ts';
import type { Charges, SimQuotas } from '../quotas.ts';
import { PROJECT, REGION } from './stock.ts';

const CPU_METRICS: Record<string, string> = {
  e2: 'CPUS',
  n1: 'CPUS',
  n2: 'N2_CPUS',
  n2d: 'N2D_CPUS',
  c2: 'C2_CPUS',
  c3: 'C3_CPUS',
  t2a: 'T2A_CPUS',
  t2d: 'T2D_CPUS',
};
const GPU_METRICS: Record<string, string> = {
  'nvidia-tesla-t4': 'NVIDIA_T4_GPUS',
  'nvidia-l4': 'NVIDIA_L4_GPUS',
  'nvidia-tesla-a100': 'NVIDIA_A100_GPUS',
};
const PREEMPTIBLE = ['CPUS', ...Object.values(GPU_METRICS)].map((metric) => `PREEMPTIBLE_${metric}`);

function chargesOf(quotas: SimQuotas, { instanceType, capacityType, vcpus, node }: MachineOrder): Charges {
  const charge = (standard: string | undefined, preemptible: string, amount: number) =>
    standard && { [capacityType === 'spot' && quotas.limitOf(preemptible, 0) > 0 ? preemptible : standard]: amount };
  const gpus = GPU_METRICS[node.labels['cloud.google.com/gke-accelerator'] ?? ''];
  return {
    ...charge(CPU_METRICS[gceFamilyOf(instanceType)], 'PREEMPTIBLE_CPUS', vcpus),
    ...charge(gpus, `PREEMPTIBLE_${gpus}`, node.gpus ?? 0),
  };
}

const liveCharges = (machines: Machines) => machines.live().map((each) => chargesOf(machines.quotas, each));

/** The metric of a quota that has no room for the machine. */
export const exceededMetric = (machines: Machines, order: MachineOrder): string | undefined =>
  machines.quotas.exceededBy(chargesOf(machines.quotas, order), () => liveCharges(machines));

export const regionRoute = (machines: Machines): Route => ({
  method: 'GET',
  path: new RegExp(`^/compute/v1/projects/${PROJECT}/regions/${REGION}$`),
  action: 'regions.get',
  run() {
    const metrics = new Set(['INSTANCES', ...Object.values({ ...CPU_METRICS, ...GPU_METRICS }), ...PREEMPTIBLE]);
    const quotas = [...metrics].map((metric) => ({
      metric,
      limit: machines.quotas.limitOf(metric, PREEMPTIBLE.includes(metric) ? 0 : undefined),
      usage: machines.quotas.usedOf(metric, liveCharges(machines)),
    }));
    return { json: { quotas } };
  },
});
