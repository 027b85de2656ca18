import type { BootedMachine } from '../../lab/machine-host.ts';
import { lessRequests } from '../../model/catalog/static-pods.ts';
import { parseQuantity, type Resources } from '../../model/kubernetes/quantity.ts';

/** What the machine's static pods leave to the scheduler. */
export const roomOn = ({ allocatable, staticPods = [] }: BootedMachine): Resources =>
  staticPods.reduce((room, { requests }) => {
    const amounts = Object.entries(requests).map(([name, amount]) => [name, parseQuantity(name, amount)!] as const);
    return lessRequests(room, { ...Object.fromEntries(amounts), pods: 1 });
  }, allocatable);
