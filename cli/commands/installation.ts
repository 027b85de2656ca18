/** The commands that set up, check and remove an installation. */
import { type Command, Option } from 'commander';
import { CLOUDS } from '../../model/clouds/names.ts';
import type { DoctorOptions } from '../doctor.ts';
import type { ImportOptions } from '../import/command.ts';
import type { PermissionsOptions } from '../permissions/command.ts';
import type { PricesOptions } from '../prices.ts';
import type { RebindOptions } from '../rebind.ts';
import type { UninstallOptions } from '../uninstall.ts';
import type { ValidateOptions } from '../validate/command.ts';
import { CLUSTER_FLAGS, notWith, onlyWith, refusing } from './combinations.ts';
import {
  LOCAL_TEMPORAL,
  configFile,
  duration,
  neapNamespace,
  onCluster,
  onClusterAndTemporal,
  outputAs,
} from './options.ts';

const SETUP_FLAGS = ['--release', '--neap-namespace', '--oidc-issuer', '--node-role', '--pass-role'];

export function addInstallationCommands(program: Command): void {
  onClusterAndTemporal(
    program,
    'doctor',
    'Check the credentials, permissions, Temporal and the cluster, changing nothing',
    LOCAL_TEMPORAL,
  )
    .addOption(configFile())
    .addOption(
      new Option('--role <name>', 'only what this role needs').choices(['dispatcher', 'worker']).env('NEAP_ROLE'),
    )
    .addOption(outputAs('text', 'json'))
    .action(async (options: DoctorOptions) => (await import('../doctor.ts')).doctorCommand(options));

  onCluster(program, 'validate', 'Check a configuration and Profile objects, and say which nodes they would replace')
    .addOption(configFile().makeOptionMandatory(false))
    .option('--values <file>', "the chart's values, in place of the configuration")
    .option('-f, --filename <path...>', 'Profile manifests: YAML or JSON files, folders, or - for standard input')
    .option('--cluster', "compare with the cluster's nodes and Profile objects")
    .option('--snapshot <file>', 'compare with the output of neap snapshot')
    .option('--previous <file>', 'the configuration or the values in force, to tell what this change adds')
    .option('--catalog <file>', "instance types and prices, in place of the cloud's or the snapshot's")
    .addOption(neapNamespace())
    .addOption(outputAs('text', 'json'))
    .addHelpText('after', '\nExit code: 0 valid, 1 invalid, 2 could not check, 3 valid and would replace nodes.')
    .hook('preAction', notWith('--values', ['--config']))
    .hook('preAction', notWith('--cluster', ['--snapshot']))
    .hook('preAction', onlyWith('--cluster', [...CLUSTER_FLAGS, '--neap-namespace']))
    .action(async (options: ValidateOptions) => (await import('../validate/command.ts')).validateCommand(options));

  program
    .command('permissions')
    .description('Print what the cloud must allow, ready to apply: a CloudFormation template on AWS, else a script')
    .addOption(configFile().makeOptionMandatory(false))
    .option('-f, --values <file>', "the chart's values, in place of the configuration")
    .option('--profiles <path...>', 'Profile manifests, whose settings may need further permissions')
    .option('--release <name>', 'the Helm release, which names the service accounts', 'neap')
    .option('--neap-namespace <name>', "Neap's namespace (default: neap with --values, else the configuration's)")
    .option('--oidc-issuer <url>', "on AWS: trust the cluster's tokens (IRSA), in place of EKS Pod Identity")
    .option('--node-role <role>', 'on EKS: a role that may join the cluster already, in place of a new one')
    .option('--pass-role <role...>', 'on AWS: the roles of the instance profiles that aws.instanceProfile names')
    .addOption(outputAs('setup', 'table', 'json'))
    .hook('preAction', notWith('--values', ['--config']))
    .hook(
      'preAction',
      refusing(
        SETUP_FLAGS,
        'is for -o setup, and changes no list of permissions',
        (command) => command.getOptionValue('output') !== 'setup',
      ),
    )
    .action(async (options: PermissionsOptions) =>
      (await import('../permissions/command.ts')).permissionsCommand(options),
    );

  program
    .command('prices')
    .description("Print an AWS region's on-demand prices, as a file for a cluster that cannot reach the Pricing API")
    .addOption(new Option('--region <name>', "the cluster's region").env('AWS_REGION').makeOptionMandatory())
    .action(async (options: PricesOptions) => (await import('../prices.ts')).pricesCommand(options));

  onClusterAndTemporal(
    program,
    'rebind',
    'Bind the fleet and its machines to this cluster, after a restore or a new name',
    LOCAL_TEMPORAL,
  )
    .addOption(configFile())
    .option('--yes', 'go on although machines would be terminated or left unmanaged')
    .action(async (options: RebindOptions) => (await import('../rebind.ts')).rebindCommand(options));

  onCluster(
    program,
    'uninstall',
    'Stop Neap, and remove its finalizer, taints and pod deletion costs; no machine is removed',
  )
    .addOption(neapNamespace())
    .addOption(
      new Option('--wait <duration>', 'how long to wait for machines that are still starting')
        .argParser(duration)
        .default(180_000, '3m'),
    )
    .action(async (options: UninstallOptions) => (await import('../uninstall.ts')).uninstallCommand(options));

  program
    .command('import')
    .description('Turn the settings of Karpenter, EKS Auto Mode, Cluster Autoscaler or Luna into a configuration')
    .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
    .option('--cluster <name>', "the cluster's name in its cloud")
    .addOption(new Option('--cloud <name>', 'where it runs (default: as the input suggests)').choices(CLOUDS))
    .option('--catalog <file>', 'instance types to check the profiles against (default: a sample)')
    .addOption(outputAs('yaml', 'json'))
    .action(async (options: ImportOptions) => (await import('../import/command.ts')).importCommand(options));
}
