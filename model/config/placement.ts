/** The two modes of a node: shared by any pods, or dedicated to like ones. */
import * as z from 'zod';
import type { CommonSettings, UnsupportedSetting } from '../clouds/definition.ts';
import * as value from './values.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { holds } from '../kubernetes/selector.ts';
import { typePattern } from '../catalog/type-pattern.ts';

const modeFields = {
  requirements: z
    .array(value.requirement)
    .default([])
    .describe("Requirements on the nodes of this mode, in addition to their profile's."),
  typePattern: value.text
    .superRefine((source, context) => {
      const pattern = typePattern(source);
      if ('fault' in pattern) context.addIssue({ code: 'custom', message: `must be ${pattern.fault}` });
    })
    .optional()
    .describe("A regular expression that a type's name must match."),
  capacityTypes: z
    .array(value.capacityType)
    .min(1)
    .optional()
    .describe('`on-demand`, `spot` or both, for pods with no such annotation. Default: all that the profile allows.'),
  maxPods: value
    .atLeast(1)
    .optional()
    .describe("Maximum number of pods on a node of this mode. A profile's `kubelet.maxPods` applies if it is lower."),
  utilizationPercent: value.percent
    .optional()
    .describe('For `WhenUnderutilized`, in place of `disruption.utilizationPercent`.'),
};

const packingSchema = z.strictObject(modeFields);

export type ModeSettings = z.output<typeof packingSchema>;

export const placementSchema = z.strictObject({
  binPacking: packingSchema.prefault({}),
  binSelection: z
    .strictObject({
      cpu: value
        .quantity('cpu')
        .prefault('4')
        .describe('The webhook gives a pod a dedicated node (bin selection) if it requests at least this much CPU.'),
      memory: value
        .quantity('memory')
        .prefault('16Gi')
        .describe('The webhook also does so if a pod requests at least this much memory.'),
      reuse: z
        .boolean()
        .default(true)
        .describe('Whether similar pods share a dedicated node, and later ones may reuse it.'),
      ...modeFields,
    })
    .prefault({}),
  skipNamespaces: z
    .array(value.dnsLabel)
    .default([])
    .describe("Namespaces in which the webhook changes no pod, in addition to Kubernetes' own and Neap's."),
});

/** A mode only narrows the profiles, so one that asks for what none of them allows is a mistake. */
export function unsupportedModeSettings<Profile extends CommonSettings>(
  placement: z.output<typeof placementSchema>,
  profiles: readonly Profile[],
  ofCloud: (profile: Profile) => UnsupportedSetting[],
): UnsupportedSetting[] {
  const allows = (type: string) => (profile: Profile) =>
    profile.requirements.every((each) => each.key !== LABEL.capacityType || holds(each, { [each.key]: type }));
  return (['binPacking', 'binSelection'] as const).flatMap((mode) => {
    const { maxPods, capacityTypes = [] } = placement[mode];
    const sized = profiles.slice(0, 1).flatMap((profile) => ofCloud({ ...profile, kubelet: { maxPods } }));
    return [
      ...sized
        .filter(({ path }) => path.at(-1) === 'maxPods')
        .map(({ message }) => ({ path: ['placement', mode, 'maxPods'], message })),
      ...capacityTypes
        .filter((type) => !profiles.some(allows(type)))
        .map((type) => ({
          path: ['placement', mode, 'capacityTypes'],
          message: `names ${type}, which no profile allows; add it to a profile's requirement on ${LABEL.capacityType}`,
        })),
    ];
  });
}
