import * as z from 'zod';
import { newId, type Settings } from '../account.ts';
import {
  type Action,
  action,
  ApiError,
  filters,
  pageOf,
  paging,
  passes,
  type Tags,
  tagSet,
  tagSpecifications,
} from '../wire.ts';

const MAX_USER_DATA_BYTES = 16 * 1024;

const whole = z.coerce.number().int().min(0);
const state = z.enum(['enabled', 'disabled']);

const networkInterface = z.strictObject({
  NetworkCardIndex: whole.default(0),
  DeviceIndex: whole,
  InterfaceType: z.enum(['interface', 'efa', 'efa-only']).default('interface'),
  SecurityGroupId: z.array(z.string()).default([]),
  AssociatePublicIpAddress: z.stringbool().optional(),
  Ipv6AddressCount: whole.default(0),
  PrimaryIpv6: z.stringbool().optional(),
  DeleteOnTermination: z.stringbool().optional(),
});

const templateData = z.strictObject({
  ImageId: z.string(),
  IamInstanceProfile: z.union([z.strictObject({ Arn: z.string() }), z.strictObject({ Name: z.string() })]).optional(),
  SecurityGroupId: z.array(z.string()).default([]),
  NetworkInterface: z.array(networkInterface).default([]),
  Placement: z.strictObject({ GroupId: z.string() }).optional(),
  Monitoring: z.strictObject({ Enabled: z.stringbool() }).optional(),
  UserData: z.string().default(''),
  MetadataOptions: z
    .strictObject({
      HttpEndpoint: state,
      HttpProtocolIpv6: state,
      InstanceMetadataTags: state,
      HttpTokens: z.enum(['required', 'optional']),
      HttpPutResponseHopLimit: z.coerce.number().int().min(1).max(64),
    })
    .partial()
    .optional(),
  BlockDeviceMapping: z
    .array(
      z.strictObject({
        DeviceName: z.string(),
        Ebs: z
          .strictObject({
            VolumeType: z.enum(['gp2', 'gp3', 'io1', 'io2', 'st1', 'sc1']),
            Iops: z.coerce.number().int(),
            Throughput: z.coerce.number().int(),
            KmsKeyId: z.string(),
            SnapshotId: z.string(),
            VolumeSize: z.coerce.number().int().min(1).max(65_536),
            Encrypted: z.stringbool(),
            DeleteOnTermination: z.stringbool(),
          })
          .partial(),
      }),
    )
    .default([]),
  CapacityReservationSpecification: z
    .strictObject({
      CapacityReservationPreference: z.literal('capacity-reservations-only'),
      CapacityReservationTarget: z.strictObject({ CapacityReservationId: z.string() }),
    })
    .optional(),
  InstanceMarketOptions: z.strictObject({ MarketType: z.literal('capacity-block') }).optional(),
  TagSpecification: tagSpecifications('instance', 'volume', 'network-interface'),
});

export interface SimTemplate {
  id: string;
  name: string;
  data: z.output<typeof templateData>;
  tags: Tags;
  createdAtMs: number;
}

/** The account's launch templates. Each has a single version. */
export class Templates {
  /** Deleted ones keep their place, so that a page token stays good. */
  readonly #all: (SimTemplate & { deleted?: boolean })[] = [];
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  existing(): SimTemplate[] {
    return this.#all.filter(({ deleted }) => !deleted);
  }

  named(name: string): SimTemplate {
    const template = this.#all.find((each) => each.name === name && this.#isVisible(each));
    if (template) return template;
    throw new ApiError('InvalidLaunchTemplateName.NotFoundException', `The launch template ${name} does not exist.`);
  }

  #isVisible = (template: SimTemplate & { deleted?: boolean }) =>
    !template.deleted && Date.now() >= template.createdAtMs + this.#settings.lagMs;

  readonly actions: Record<string, Action> = {
    CreateLaunchTemplate: action(
      z.strictObject({
        LaunchTemplateName: z.string().regex(/^[-\w()./]{3,128}$/),
        LaunchTemplateData: templateData,
        ClientToken: z.string().max(128).optional(),
        TagSpecification: tagSpecifications('launch-template'),
      }),
      ({ LaunchTemplateName: name, LaunchTemplateData: data, TagSpecification }) => {
        if (
          !z.base64().safeParse(data.UserData).success ||
          Buffer.byteLength(data.UserData, 'base64') > MAX_USER_DATA_BYTES
        ) {
          throw new ApiError(
            'InvalidUserData.Malformed',
            `User data must be base64 of at most ${MAX_USER_DATA_BYTES} bytes`,
          );
        }
        if (this.existing().some((template) => template.name === name)) {
          throw new ApiError(
            'InvalidLaunchTemplateName.AlreadyExistsException',
            'Launch template name already in use.',
          );
        }
        const tags = TagSpecification['launch-template'] ?? {};
        const template = { id: newId('lt'), name, data, tags, createdAtMs: Date.now() };
        this.#all.push(template);
        return { launchTemplate: describe(template) };
      },
    ),

    DescribeLaunchTemplates: action(z.strictObject({ Filter: filters, ...paging(200) }), (input) => {
      const matches = (template: SimTemplate) => this.#isVisible(template) && passes(input.Filter, template.tags);
      const { items, nextToken } = pageOf(this.#all, input, this.#settings.pageSize, matches);
      return { launchTemplates: items.map(describe), nextToken };
    }),

    DeleteLaunchTemplate: action(z.strictObject({ LaunchTemplateId: z.string() }), ({ LaunchTemplateId: id }) => {
      const template = this.#all.find((each) => each.id === id && this.#isVisible(each));
      if (!template)
        throw new ApiError('InvalidLaunchTemplateId.NotFound', `The launch template ${id} does not exist.`);
      template.deleted = true;
      return { launchTemplate: describe(template) };
    }),
  };
}

const describe = ({ id, name, tags, createdAtMs }: SimTemplate) => ({
  launchTemplateId: id,
  launchTemplateName: name,
  createTime: new Date(createdAtMs).toISOString(),
  defaultVersionNumber: 1,
  latestVersionNumber: 1,
  tagSet: tagSet(tags),
});
