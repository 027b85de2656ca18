import type { CapacityType, Labels } from '../catalog/offering.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { CLOUD_DEFINITIONS } from './names.ts';

const SPOT_LABELS = [
  { [LABEL.capacityType]: 'spot', [LABEL.karpenterCapacityType]: 'spot' },
  ...CLOUD_DEFINITIONS.map(({ spotLabels }) => spotLabels),
].flatMap((labels) => Object.entries(labels));

/** Of any node, whoever bought it. */
export function capacityTypeOf(labels: Labels): CapacityType {
  if (SPOT_LABELS.some(([key, value]) => labels[key]?.toLowerCase() === value)) return 'spot';
  return (labels[LABEL.capacityType] ?? labels[LABEL.karpenterCapacityType]) === 'reserved' ? 'reserved' : 'on-demand';
}
