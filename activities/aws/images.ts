import { DescribeImagesCommand, type EC2Client, type Image, paginateDescribeImages } from '@aws-sdk/client-ec2';
import { GetParameterCommand, type SSMClient } from '@aws-sdk/client-ssm';
import type { ImageSelector } from '../../model/clouds/aws/config.ts';
import { type ImageSource, VERSION_MARK } from '../../model/clouds/aws/images.ts';
import { UserError } from '../../model/text/errors.ts';
import type { AwsClients } from './clients.ts';
import type { AwsCluster } from './cluster.ts';
import { callAws, callAwsPaged, ignoringAwsCodes } from './errors.ts';

/** Anyone may publish an image under any name, so a search is always limited to some owners. */
const DEFAULT_OWNERS = ['self', 'amazon'];

const isImageId = (text: string) => /^ami-[0-9a-f]+$/.test(text);

/** `read` gets the source as JSON, with the cluster's version filled in. That is a key to cache by, for `readImageId`. */
export const imageIdAt = async (source: ImageSource, { eks }: AwsCluster, read: (key: string) => Promise<string>) =>
  typeof source === 'string' && isImageId(source)
    ? source
    : read(JSON.stringify(source).replaceAll(VERSION_MARK, eks?.version ?? ''));

export function readImageId({ ec2, ssm }: Pick<AwsClients, 'ec2' | 'ssm'>, key: string): Promise<string> {
  const source = JSON.parse(key) as ImageSource;
  return typeof source === 'string' ? readParameter(ssm, source) : findNewest(ec2, source);
}

function findImages(ec2: EC2Client, arch: string, { name, tags = {}, owners = DEFAULT_OWNERS }: ImageSelector) {
  const wanted = {
    state: 'available',
    architecture: arch === 'amd64' ? 'x86_64' : arch,
    ...(name && { name }),
    ...Object.fromEntries(Object.entries(tags).map(([key, value]) => [`tag:${key}`, value])),
  };
  const Filters = Object.entries(wanted).map(([Name, value]) => ({ Name, Values: [value] }));
  // An image that is pinned by its name must not vanish on the day that its owner deprecates it.
  const pages = paginateDescribeImages(
    { client: ec2, pageSize: 1000 },
    { Owners: owners, Filters, IncludeDeprecated: true },
  );
  return callAwsPaged('DescribeImages', pages, (page) => page.Images);
}

async function findNewest(ec2: EC2Client, { arch, selectors }: Exclude<ImageSource, string>): Promise<string> {
  const found = (await Promise.all(selectors.map((selector) => findImages(ec2, arch, selector)))).flat();
  const current = found.filter(({ DeprecationTime = '' }) => !(Date.parse(DeprecationTime) <= Date.now()));
  const age = ({ CreationDate, ImageId }: Image) => `${CreationDate} ${ImageId}`;
  const [{ ImageId } = {}] = (current.length > 0 ? current : found).sort((a, b) => (age(a) < age(b) ? 1 : -1));
  if (ImageId) return ImageId;
  const searched = selectors.map((selector) => JSON.stringify({ owners: DEFAULT_OWNERS, ...selector }));
  throw new UserError(`no ${arch} image matches ${searched.join(' or ')}; check aws.images`);
}

async function readParameter(ssm: SSMClient, parameter: string): Promise<string> {
  const command = new GetParameterCommand({ Name: parameter });
  const reply = await callAws('GetParameter', ssm.send(command)).catch(ignoringAwsCodes('ParameterNotFound'));
  const value = reply?.Parameter?.Value;
  if (!value) throw new UserError(`AWS publishes no image at ${parameter}`);
  // A mistyped path may lead to anything, so its value is not quoted.
  if (!isImageId(value)) throw new UserError(`the parameter ${parameter} does not hold an image's id`);
  return value;
}

interface ImageFacts {
  arch: string;
  /** Amazon's images have `/dev/xvda`, and most others `/dev/sda1`. */
  rootDevice: string;
  isAmazons: boolean;
}

export async function describeImage(ec2: EC2Client, id: string): Promise<ImageFacts> {
  const { Images = [] } = await callAws('DescribeImages', ec2.send(new DescribeImagesCommand({ ImageIds: [id] })));
  const [{ Architecture: arch, RootDeviceName: rootDevice, ImageOwnerAlias } = {}] = Images;
  if (!arch || !rootDevice) throw new UserError(`there is no image ${id} that this account may use; check aws.images`);
  return { arch: arch === 'x86_64' ? 'amd64' : arch, rootDevice, isAmazons: ImageOwnerAlias === 'amazon' };
}
