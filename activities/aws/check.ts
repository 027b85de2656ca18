import type { LiveConfig, Profile } from '../../model/config/config.ts';
import { imageSourceOf } from '../../model/clouds/aws/images.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { AwsFault } from './errors.ts';
import { imageIdAt } from './images.ts';
import { instanceProfileOf, riskOfInstanceProfile } from './launch/instance-profile.ts';
import { securityGroupsOf, usableSubnets } from './network.ts';
import type { Tools } from './tools.ts';

function explain(error: unknown, { aws }: LiveConfig): unknown {
  if (!(error instanceof AwsFault)) return error;
  switch (error.kind) {
    case 'credentials':
      return new UserError(error.message);
    case 'network':
      return new UserError(
        `cannot reach AWS${aws.endpoint ? ` at ${new URL(aws.endpoint).origin}` : ''}: ${error.message}`,
      );
    case 'rejected':
      return new UserError(`AWS refused ${error.message}`);
    default:
      return error;
  }
}

async function readNetwork({ discovery, config, log }: Tools): Promise<void> {
  const [{ eks }, subnets] = await Promise.all([discovery.cluster(), discovery.subnets()]);
  const where = eks ? `the cluster's VPC, ${eks.vpc}` : 'this region';
  for (const { name, aws } of config().profiles) {
    const unknown = aws.subnets?.filter((id) => !subnets.some((subnet) => subnet.id === id)) ?? [];
    if (unknown.length > 0) log.warn({ profile: name, subnets: unknown }, `Ignoring subnets that are not in ${where}`);
  }
}

export async function checkAccess(tools: Tools): Promise<void> {
  const config = tools.config();
  await tools.discovery.region();
  await readNetwork(tools).catch((error: unknown) => {
    throw explain(error, config);
  });
}

/**
 * Fills the caches that the first launch would wait for. A failure is only logged, since draining needs none of them.
 */
export async function warmUp(tools: Tools): Promise<void> {
  const { discovery, config, log } = tools;
  const { cloud, profiles } = config();
  const cluster = await discovery.cluster();
  const readImages = async () => {
    const specs = [...(await discovery.specs()).values()];
    const sources = new Set(
      profiles.flatMap(({ aws }) => specs.flatMap((spec) => imageSourceOf(cloud, aws, spec) ?? [])),
    );
    await Promise.all([...sources].map((source) => imageIdAt(source, cluster, (key) => discovery.imageId(key)())));
  };
  const logNodeSettings = async ({ name, aws }: Profile) => {
    if (!cluster.eks) return;
    const subnets = (await usableSubnets(tools, aws)).map(({ id }) => id);
    const securityGroups = await securityGroupsOf(tools, aws, cluster.eks.vpc);
    const instanceProfile = await instanceProfileOf(tools, aws);
    log.info(
      { profile: name, subnets, securityGroups, instanceProfile },
      "Found the network and role of a profile's nodes",
    );
    const risk = await riskOfInstanceProfile(tools, aws);
    if (risk) log.warn({ profile: name }, `The instance profile ${risk}`);
  };
  for (const result of await Promise.allSettled([readImages(), ...profiles.map(logNodeSettings)])) {
    if (result.status === 'rejected') log.warn({ reason: messageOf(result.reason) }, 'Launches may fail');
  }
}
