/** The configuration: one schema for its types, its validation and its reference page. */
import * as z from 'zod';
import {
  type CloudBlock,
  type CloudBlocks,
  inheritBlocks,
  mapBlocks,
  profileCloudFields,
  topLevelCloudFields,
} from '../clouds/blocks.ts';
import type { UnsupportedSetting } from '../clouds/definition.ts';
import { CLOUDS, DEFAULT_CLOUD, definitionOf } from '../clouds/names.ts';
import { capacityFields, checkCapacity } from './capacity.ts';
import { commitmentsSchema } from './commitments.ts';
import { disruptionSchema, type Policy, profileDisruptionSchema } from './disruption.ts';
import { deviceFields } from './devices.ts';
import { gangsSchema } from './gangs.ts';
import { hotNodesSchema, profileHotNodesSchema } from './hot-nodes.ts';
import { nodeSettingFields, tunedPaths } from './kubelet.ts';
import { unsupportedModeSettings, placementSchema } from './placement.ts';
import { extraResourcesSchema, nodeSizeSchema, pricesSchema } from './prices.ts';
import { profileSpotSchema, spotSchema } from './spot.ts';
import { profileSpreadSchema, spreadSchema } from './spread.ts';
import * as value from './values.ts';
import { zonesSchema } from './zones.ts';
import { LABEL } from '../kubernetes/keys.ts';
import type { Limits, Scoped } from '../catalog/limits.ts';
import { toMicros } from '../catalog/money.ts';
import { allowingReserved } from '../reservations/requirements.ts';

/** The spending limit on a live cluster whose configuration sets none. */
export const DEFAULT_DOLLARS_PER_HOUR = 25;

/** The default of `pods.minPriority`. */
export const DEFAULT_MIN_PRIORITY = -10;
export const DEFAULT_BATCH_IDLE_MS = 750;

const limitsSchema = (dollars: string) =>
  z
    .strictObject({
      nodes: value.count.optional().describe('Maximum number of machines.'),
      cpu: value.quantity('cpu').optional().describe('Maximum total vCPUs.'),
      memory: value.quantity('memory').optional().describe('Maximum total memory.'),
      gpus: value.count.optional().describe('Maximum total GPUs.'),
      dollarsPerHour: value.amount.optional().describe(dollars),
    })
    .prefault({});

const profileSchema = z.strictObject({
  name: value.dnsLabel.describe("The profile's name. Its nodes have it in the label `neap.sh/profile`."),
  requirements: z
    .array(value.requirement)
    .default([])
    .describe(
      'Conditions on the labels of its nodes, as in node affinity: `key`, `operator` (default `In`), `values`.',
    ),
  labels: z.record(value.nodeLabelKey, value.labelValue).default({}).describe('Labels for its nodes.'),
  taints: z.array(value.taint).default([]).describe('Taints for its nodes: `key`, `value`, `effect`.'),
  startupTaints: z
    .array(value.taint)
    .default([])
    .describe('Taints that another controller removes once a node is set up. Pods need not tolerate them.'),
  ...nodeSettingFields,
  resources: extraResourcesSchema
    .prefault({})
    .describe('Huge pages and extended resources that each of its nodes offers. Neap does not set them up.'),
  ...deviceFields,
  maxNodeSize: nodeSizeSchema(', in place of the cluster-wide figure'),
  ...profileCloudFields,
  limits: limitsSchema('Maximum cost, in dollars per hour.'),
  weight: value.count
    .prefault(0)
    .describe(
      'A pod gets the profile with the highest weight that can run it, even if one with a lower weight is cheaper.',
    ),
  ...capacityFields,
  spread: profileSpreadSchema,
  spot: profileSpotSchema,
  disruption: profileDisruptionSchema,
  hotNodes: profileHotNodesSchema,
});

export type Profile = z.output<typeof profileSchema>;

/** All of a profile that a provider needs to make a node. */
export function nodeSettingsOf(profile: Profile) {
  const { kubelet, sysctls, sysfs, resources } = profile;
  return { kubelet, sysctls, sysfs, resources, ...mapBlocks(({ block }) => profile[block]) };
}

export type NodeSettings = ReturnType<typeof nodeSettingsOf>;

const cloudChoices = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(
  CLOUDS.map((cloud) => {
    const { note } = definitionOf(cloud);
    return note ? `\`${cloud}\` (${note})` : `\`${cloud}\``;
  }),
);

export const documentSchema = z.strictObject({
  cluster: value.text
    .pipe(z.string().regex(/^[0-9A-Za-z][-\w]{0,99}$/, 'must be up to 100 letters, digits, "-" or "_"'))
    .optional()
    .describe("The cluster's name in its cloud. Needed to run. Neap touches only machines that are tagged with it."),
  cloud: z.enum(CLOUDS).default(DEFAULT_CLOUD).describe(`Where the cluster runs: ${cloudChoices}.`),
  namespace: value.dnsLabel.prefault('kube-system').describe("Where Neap keeps its Lease and its state's ConfigMap."),
  ...topLevelCloudFields,
  limits: limitsSchema(`Maximum cost, in dollars per hour. Default on a live cluster: ${DEFAULT_DOLLARS_PER_HOUR}.`),
  prices: pricesSchema.prefault({}),
  commitments: commitmentsSchema.prefault({}),
  maxNodeSize: nodeSizeSchema(''),
  pods: z
    .strictObject({
      labels: value.labels
        .default({})
        .describe('Launch nodes only for pods with one of these labels or `annotations`.'),
      annotations: z
        .record(value.labelKey, value.text)
        .default({})
        .describe('Launch nodes only for pods with one of these annotations or `labels`.'),
      schedulerNames: z
        .array(value.text)
        .default([])
        .describe('Also launch nodes for the pods of these schedulers, where `labels` or `annotations` are set.'),
      minPriority: value.integer
        .prefault(DEFAULT_MIN_PRIORITY)
        .describe('Launch no nodes for pods of a lower priority.'),
      messagePattern: value.pattern
        .optional()
        .describe('Launch nodes only for pods whose message from the scheduler matches this regular expression.'),
    })
    .prefault({}),
  placement: placementSchema.prefault({}),
  spread: spreadSchema.prefault({}),
  spot: spotSchema.prefault({}),
  gangs: gangsSchema.prefault({}),
  batch: z
    .strictObject({
      idle: value.time(
        `${DEFAULT_BATCH_IDLE_MS}ms`,
        'Plan once no further pod has turned unschedulable for this long. Unless you raise it, a pod that comes alone waits at most 200ms.',
      ),
      max: value.time('10s', 'Plan after this long even if pods keep coming.'),
    })
    .prefault({}),
  launch: z
    .strictObject({
      registrationTimeout: value.time('15m', 'How long a machine may take to become a usable node.', 1000),
      cloudLag: value.time(
        '2m',
        'How long the cloud may take to list a new machine. Until then, a machine that is not listed does not count as gone.',
        1000,
      ),
    })
    .prefault({}),
  backoff: z
    .strictObject({
      capacity: value.time('3m', 'How long to avoid an offering after the cloud had no capacity for it.', 1000),
      quota: value.time('10m', 'How long to avoid the instance types that count towards an exhausted quota.', 1000),
      addresses: value.time('5m', "How long to avoid a profile's zone whose subnet has no free IP addresses.", 1000),
      configuration: value.time('5m', "How long to avoid a profile's offering whose launch the cloud refused.", 1000),
      fruitless: value.time(
        '15m',
        'How long to launch no nodes for pods that twice did not run on the nodes launched for them. Doubles each time.',
        1000,
      ),
      registration: value.time(
        '15m',
        "How long to avoid a profile's offering whose machine never became usable.",
        1000,
      ),
      interruption: value.time(
        '5m',
        'How long to avoid a spot offering after an interruption or a rebalance notice.',
        1000,
      ),
      probe: value.time(
        '1m',
        'The first wait before launching one trial machine for a profile whose machines keep failing to join. Doubles each time.',
        1000,
      ),
    })
    .prefault({}),
  pools: z
    .strictObject({
      max: value.count
        .prefault(50)
        .describe('Maximum number of node pools that Neap has at once, if the cloud allows that many.'),
      minSavingPercent: value.percent
        .pipe(z.number().max(90))
        .prefault(10)
        .describe('How much a new pool must save to be chosen over one that exists.'),
      emptyFor: value.time('30m', 'Delete a pool once it has been empty for this long.', 1000),
    })
    .prefault({}),
  steering: z
    .strictObject({
      enabled: z
        .boolean()
        .default(true)
        .describe('Reserve each new node, with a taint, for the pods that it was launched for.'),
      timeout: value.time(
        '30s',
        'How long a usable node stays reserved for those pods while the scheduler makes no progress.',
        1000,
      ),
    })
    .prefault({}),
  disruption: disruptionSchema.prefault({}),
  drain: z
    .strictObject({
      timeout: value.time(
        '15m',
        'Roll a drain back once it has been blocked for this long. Grace periods do not count.',
        1000,
      ),
      retryAfter: value.time('1h', 'How long Neap leaves a node alone after its drain was rolled back.'),
      essentialPods: z
        .array(
          z
            .strictObject({
              namespace: value.dnsLabel.optional(),
              labels: value.labels.default({}),
            })
            .refine(
              (match) => match.namespace !== undefined || Object.keys(match.labels).length > 0,
              'must give a namespace, labels or both',
            ),
        )
        .default([])
        .describe(
          "More pods that Neap depends on, such as Temporal's database, by `namespace`, `labels` or both. Their nodes are never drained.",
        ),
    })
    .prefault({}),
  hotNodes: hotNodesSchema.prefault({}),
  zones: zonesSchema.prefault({}),
  sweep: z
    .strictObject({
      interval: value.time('2m', 'How often to compare the cloud, the cluster and the workflows.', 1000),
      templateAge: value.time('1h', 'Delete a launch template that no machine uses once it is this old.'),
    })
    .prefault({}),
  leaderElection: z
    .strictObject({
      leaseDuration: value.time(
        '15s',
        'How long a standby waits before taking over from a leader that has stopped renewing its Lease.',
        2000,
      ),
    })
    .prefault({}),
  profiles: z
    .array(profileSchema.superRefine(checkCapacity))
    .min(1, 'must hold at least one profile; leave it out for the default one')
    .superRefine(value.checkUniqueNames)
    .prefault([{ name: 'default' }])
    .describe('The kinds of node that Neap may buy.'),
});

export type Config = z.output<typeof documentSchema>;

/** A configuration that can drive a cluster. */
export type LiveConfig = Config & { cluster: string };

const TYPE_FILTER: readonly value.Requirement[] = [
  { key: LABEL.arch, operator: 'In', values: ['amd64'] },
  { key: LABEL.instanceClass, operator: 'NotIn', values: ['burstable', 'metal', 'obsolete'] },
];

/** The requirements that apply to a profile unless it has its own on the same label. */
function impliedRequirements(given: readonly value.Requirement[]): value.Requirement[] {
  const mentions = (key: string) => given.some((requirement) => requirement.key === key);
  const namesTypes = given.some(
    ({ key, operator }) =>
      operator === 'In' && (key === LABEL.instanceType || key === LABEL.typeName || key === LABEL.family),
  );
  const implied: value.Requirement[] = [{ key: LABEL.capacityType, operator: 'In', values: ['on-demand'] }];
  if (!namesTypes) implied.push(...TYPE_FILTER);
  return implied.filter(({ key }) => !mentions(key));
}

function requirementsOf(config: Config, profile: Profile): value.Requirement[] {
  const requirements = [...profile.requirements, ...impliedRequirements(profile.requirements)];
  const { block, reservationsKey } = definitionOf(config.cloud);
  const selectionIn = (holder: CloudBlocks) =>
    Object.entries(holder[block as CloudBlock]).find(([key]) => key === reservationsKey)?.[1] as unknown[] | undefined;
  const own = selectionIn(profile);
  return (own ?? selectionIn(config))?.length ? allowingReserved(requirements, !own) : requirements;
}

/** A setting that the cloud cannot honour, or that is another cloud's, is refused rather than ignored. */
function unsupportedSettingsOf(config: Config, profiles: Profile[]): UnsupportedSetting[] {
  const { unsupportedSettings, blocks: schemas, tunesKubelet, title } = definitionOf(config.cloud);
  const blocks = Object.keys(schemas);
  const others = Object.keys(topLevelCloudFields).filter((block) => !blocks.includes(block));
  const misplaced = (holder: object) =>
    Object.entries(holder)
      .filter(([key, block]) => others.includes(key) && Object.keys(block as object).length > 0)
      .map(([key]) => ({ path: [key], message: `must be left out, since cloud is ${config.cloud}` }));
  const sets = (holder: object, [block, key]: UnsupportedSetting['path']) =>
    Object.entries(holder).some(
      ([name, keys]) => name === block && blocks.includes(name) && String(key) in (keys as object),
    );
  // A setting that profiles inherit is named once, and where it is written.
  const ofProfiles = profiles.flatMap((profile, index) => {
    const own = config.profiles[index] ?? {};
    const untuned = (tunesKubelet ? [] : tunedPaths(profile.kubelet)).map((path) => ({
      path,
      message: `cannot be set on ${title}`,
    }));
    return [...misplaced(own), ...untuned, ...unsupportedSettings(profile)].map(({ path, message }) => ({
      path: sets(config, path) && !sets(own, path) ? path : ['profiles', index, ...path],
      message,
    }));
  });
  const distinct = new Map(ofProfiles.map((refusal) => [JSON.stringify(refusal), refusal])).values();
  return [
    ...misplaced(config),
    ...distinct,
    ...unsupportedModeSettings(config.placement, profiles, unsupportedSettings),
  ];
}

/** Makes each profile stand alone: the cluster-wide settings and the implied requirements are filled in. */
export const configSchema = documentSchema.transform((config, context): Config => {
  const profiles = config.profiles.map((profile) => ({
    ...profile,
    requirements: requirementsOf(config, profile),
    maxNodeSize: { ...config.maxNodeSize, ...profile.maxNodeSize },
    spot: { ...config.spot, ...profile.spot },
    ...inheritBlocks(config, profile),
  }));
  for (const refusal of unsupportedSettingsOf(config, profiles)) context.addIssue({ code: 'custom', ...refusal });
  return { ...config, profiles };
});

/** For a catalog whose types the user has chosen. Requirements that the user wrote stay, even if they say the same. */
export function withoutTypeFilter(config: Config): Config {
  const profiles = config.profiles.map((profile) => ({
    ...profile,
    requirements: profile.requirements.filter((requirement) => !TYPE_FILTER.includes(requirement)),
  }));
  return { ...config, profiles };
}

/** The nodes of a profile that is no longer configured go by the cluster's policy. */
export function policyOf({ disruption, profiles }: Config, profile: string): Policy {
  return { ...disruption, ...profiles.find(({ name }) => name === profile)?.disruption };
}

export function limitsOf(config: Config): Scoped<Limits> {
  const inUnits = ({ nodes, cpu, memory, gpus, dollarsPerHour }: Config['limits']): Limits => ({
    nodes,
    milliCpu: cpu,
    memoryBytes: memory,
    gpus,
    priceMicros: dollarsPerHour === undefined ? undefined : toMicros(dollarsPerHour),
  });
  return {
    cluster: inUnits(config.limits),
    profiles: Object.fromEntries(config.profiles.map(({ name, limits }) => [name, inUnits(limits)])),
  };
}
