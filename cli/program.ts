/** The `neap` command. Each subcommand loads its code only when it runs, so that help is instant. */
import { findPackageJSON } from 'node:module';
import { readFileSync } from 'node:fs';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { CLOUDS, DEFAULT_CLOUD } from '../model/clouds/names.ts';
import { parseDuration } from '../model/text/duration.ts';
import { UserError } from '../model/text/errors.ts';
import { printable } from '../model/text/wording.ts';
import type { ListenAddress } from '../workers/endpoints.ts';
import type { RoleName } from '../workers/process.ts';
import type { TemporalProxyOptions } from '../workers/temporal-proxy.ts';
import type { WebhookOptions } from '../workers/webhook/webhook.ts';
import type { CatalogOptions } from './catalog.ts';
import type { CordonOptions, UncordonOptions } from './cordon.ts';
import type { DemoOptions } from './demo.ts';
import type { DoctorOptions } from './doctor.ts';
import type { ImportOptions } from './import/command.ts';
import type { CheckOptions } from './migrate/check.ts';
import type { MigrateOptions, StartOptions } from './migrate/operate.ts';
import type { ProgressOptions } from './migrate/status.ts';
import type { ObserveOptions } from './observe.ts';
import type { Action, OperateOptions } from './operate.ts';
import type { PermissionsOptions } from './permissions/command.ts';
import type { PlanOptions } from './plan/command.ts';
import type { PricesOptions } from './prices.ts';
import type { RebindOptions } from './rebind.ts';
import type { ReportOptions } from './report/command.ts';
import type { SimulateOptions } from './simulate/command.ts';
import type { SnapshotOptions } from './snapshot.ts';
import type { StatusOptions } from './status.ts';
import type { UninstallOptions } from './uninstall.ts';
import type { WhyOptions } from './why/command.ts';

const { version } = JSON.parse(readFileSync(findPackageJSON(import.meta.url)!, 'utf8')) as { version: string };

const program = new Command('neap')
  .version(version)
  .description('A Kubernetes node autoscaler that buys the cheapest machines for pending pods.')
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'neap:')) });

const onCluster = (name: string, description: string, parent = program) =>
  parent
    .command(name)
    .description(description)
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: as kubectl)')
    .option('--context <name>', 'the kubeconfig context to use');

function onClusterAndTemporal(name: string, description: string, temporalDefault?: string, parent = program): Command {
  return onCluster(name, description, parent)
    .addOption(
      new Option('--temporal-address <host:port>', "Temporal's frontend")
        .env('TEMPORAL_ADDRESS')
        .default(temporalDefault),
    )
    .addOption(
      new Option('--temporal-namespace <name>', 'the Temporal namespace; use one for each cluster')
        .env('TEMPORAL_NAMESPACE')
        .default('default'),
    );
}

function listenAddress(text: string): ListenAddress {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Give host:port, or :port for all interfaces.');
  return { host: host || undefined, port: Number(port) };
}

function retention(text: string): number {
  const millis = parseDuration(text) ?? 0;
  if (millis < 86_400_000) throw new InvalidArgumentError('Give a duration of a day or more, such as 7d.');
  return millis;
}

function duration(text: string): number {
  const millis = parseDuration(text);
  if (millis === undefined) throw new InvalidArgumentError('Give a duration, such as 90s or 3m.');
  return millis;
}

function cordonTime(text: string): number {
  const millis = parseDuration(text) ?? 0;
  if (millis < 1000 || millis > 30 * 86_400_000)
    throw new InvalidArgumentError('Give a duration from 1s to 30d, such as 45m or 2h.');
  return millis;
}

function runLength(text: string): number {
  const millis = parseDuration(text) ?? 0;
  if (millis < 1000 || millis > 90 * 86_400_000)
    throw new InvalidArgumentError('Give a duration from 1s to 90d, such as 8h or 7d.');
  return millis;
}

function webAddress(text: string): string {
  if (!/^https?:$/.test(URL.parse(text)?.protocol ?? '')) throw new InvalidArgumentError('Give an http or https URL.');
  return text;
}

/** Aborted by the first Ctrl-C or SIGTERM. A second one ends the process at once. */
function interruption(): AbortSignal {
  const stop = new AbortController();
  const onSignal = () => (stop.signal.aborted ? process.exit(130) : stop.abort());
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return stop.signal;
}

const configFile = () =>
  new Option('-c, --config <file>', 'the configuration, in YAML').env('NEAP_CONFIG').makeOptionMandatory();

const addressOption = (flag: string, description: string, fallback: string) =>
  new Option(`${flag} <host:port>`, description).argParser(listenAddress).default(listenAddress(fallback), fallback);

const longRunning = (command: Command) =>
  command
    .addOption(configFile())
    .addOption(addressOption('--listen', 'where to serve /healthz, /readyz and /metrics', '127.0.0.1:9090'))
    .addOption(
      new Option('--log-level <level>', 'the lowest level to log')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    );

const role = (name: string, description: string, roles: RoleName[]) =>
  longRunning(onClusterAndTemporal(name, description))
    .option(
      '--create-temporal-namespace <retention>',
      'create the Temporal namespace if it is missing, with this retention period',
      retention,
    )
    .action(async (options: ObserveOptions & { observe?: boolean }) => {
      if (options.observe) return (await import('./observe.ts')).observe(options, interruption());
      if (options.catalog) throw new UserError('--catalog needs --observe; a Neap that buys asks the cloud for prices');
      if (options.record !== undefined) throw new UserError('--record needs --observe');
      return (await import('../workers/process.ts')).runProcess(roles, options, interruption());
    });

const temporalUi = () =>
  new Option('--temporal-ui <url>', 'the address of the Temporal UI, for links in the status')
    .env('NEAP_TEMPORAL_UI')
    .argParser(webAddress);

const neapNamespace = () =>
  new Option(
    '--neap-namespace <name>',
    "Neap's Kubernetes namespace (default: the one with the neap-state ConfigMap)",
  ).env('NEAP_NAMESPACE');

const outputAs = (...formats: string[]) =>
  new Option('-o, --output <format>', 'how to print it').choices(formats).default(formats[0]);

function operation(action: Action, argument: string, description: string): Command {
  return onClusterAndTemporal(action, description, '127.0.0.1:7233')
    .argument(argument, "a Node's name, or its machine's id")
    .addOption(outputAs('text', 'json'))
    .action(async (node: string | undefined, options: OperateOptions) =>
      (await import('./operate.ts')).operate(action, node, options),
    );
}

role('run', 'Run the dispatcher and a worker in one process', ['dispatcher', 'worker'])
  .option('--temporal-db <file>', 'with no Temporal address, start a local server on this file', '.neap/temporal.db')
  .addOption(temporalUi())
  .option('--observe', 'only say what Neap would do; needs read access, and no Temporal')
  .option('--catalog <file>', "with --observe: types and prices, in place of the cloud's")
  .option('--record <file>', "with --observe: write a trace of the cluster's pods to this new file, for neap simulate");
role('dispatcher', 'Watch the cluster and plan; of several replicas, one leads', ['dispatcher']).addOption(
  temporalUi(),
);
role('worker', 'Run the workflows, and make their calls to the cloud and the cluster', ['worker']);
longRunning(
  program.command('webhook').description('Serve the admission webhook that assigns pods to shared or dedicated nodes'),
)
  .requiredOption('--tls-cert <file>', 'its certificate, in PEM; read again when it changes')
  .requiredOption('--tls-key <file>', "the certificate's key")
  .addOption(addressOption('--tls-listen', 'where the API server calls it', '127.0.0.1:9443'))
  .action(async (options: WebhookOptions) =>
    (await import('../workers/webhook/webhook.ts')).runWebhook(options, interruption()),
  );
program
  .command('temporal-proxy')
  .description("Serve the chart's own Temporal server over mutual TLS")
  .addOption(addressOption('--temporal-address', 'where that server listens', '127.0.0.1:7234'))
  .addOption(addressOption('--tls-listen', 'where clients connect', '127.0.0.1:7233'))
  .requiredOption('--tls-cert <file>', 'its certificate, in PEM')
  .requiredOption('--tls-key <file>', "the certificate's key")
  .requiredOption('--tls-client-ca <file>', "the authority that must have signed a client's certificate")
  .action(async (options: TemporalProxyOptions) =>
    (await import('../workers/temporal-proxy.ts')).runTemporalProxy(options, interruption()),
  );

operation('pause', '[node]', 'Buy, evict and terminate nothing: in the whole fleet, or on one node');
operation('resume', '[node]', 'Carry on after a pause');
operation('protect', '<node>', 'Never remove this node, and roll back a drain under way');
operation('unprotect', '<node>', 'Let this node be removed again');
operation(
  'drain',
  '<node>',
  "Evict this node's pods, respecting PodDisruptionBudgets, then terminate it if Neap bought it",
)
  .option('--force', 'also evict pods that have no controller to recreate them')
  .option('--delete-emptydir-data', 'also evict pods with an emptyDir or hostPath, despite evictLocalStorage: false');

const migrate = program.command('migrate').description("Move the pods off another autoscaler's nodes, and onto Neap's");

const choosingNodes = (command: Command) =>
  command
    .argument('[node...]', 'the names of the nodes to empty')
    .option('-l, --selector <selector>', 'the nodes to empty, by their labels, as for kubectl')
    .option('--without-daemonset <namespace/name...>', 'DaemonSets that the new nodes may do without');

choosingNodes(onCluster('check', 'List what would be stranded or would land elsewhere, changing nothing', migrate))
  .option('-f, --filename <path...>', 'manifests, a dump or a snapshot, in place of the live cluster')
  .option('--catalog <file>', "instance types and prices (default: the cloud's with --config, else the sample)")
  .addOption(configFile().makeOptionMandatory(false))
  .addOption(outputAs('table', 'json'))
  .action(async (nodes: string[], options: CheckOptions) =>
    (await import('./migrate/check.ts')).checkCommand(nodes, options),
  );

const onMigration = (name: string, description: string) =>
  onClusterAndTemporal(name, description, '127.0.0.1:7233', migrate).addOption(outputAs('text', 'json'));

choosingNodes(onMigration('start', 'Empty the nodes within the budgets and windows, and leave them cordoned'))
  .option('--all', 'every node that Neap did not buy')
  .action(async (nodes: string[], options: StartOptions) =>
    (await import('./migrate/operate.ts')).startCommand(nodes, options),
  );

for (const [action, description] of [
  ['pause', 'Roll back the drains under way, and start no more'],
  ['resume', 'Carry on after a pause or a stop, and try the nodes whose drain failed again'],
  ['cancel', 'End the migration, and leave the nodes that are not empty yet as they were'],
] as const)
  onMigration(action, description).action(async (options: MigrateOptions) =>
    (await import('./migrate/operate.ts')).operateCommand(action, options),
  );

onCluster('status', 'Show how far the migration has come, and what each node waits for', migrate)
  .option('-w, --watch', 'show each change, until the migration ends or stops')
  .addOption(neapNamespace())
  .addOption(outputAs('text', 'json'))
  .action(async (options: ProgressOptions) => (await import('./migrate/status.ts')).statusCommand(options));

onCluster('cordon', 'Take a zone out of use for a time: nothing is bought there, and no pod is moved into it')
  .argument('<zone>', 'zone/NAME')
  .requiredOption('--for <duration>', 'how long, such as 2h', cordonTime)
  .option('--reason <text>', 'shown in the status, in Events and to pods that wait for the zone')
  .addOption(neapNamespace())
  .addOption(outputAs('text', 'json'))
  .action(async (zone: string, options: CordonOptions) => (await import('./cordon.ts')).cordonCommand(zone, options));

onCluster('uncordon', 'Use a zone again, whether an operator or Neap itself has cordoned it')
  .argument('<zone>', 'zone/NAME')
  .addOption(neapNamespace())
  .addOption(outputAs('text', 'json'))
  .action(async (zone: string, options: UncordonOptions) =>
    (await import('./cordon.ts')).uncordonCommand(zone, options),
  );

onCluster(
  'status',
  'Show the nodes with their prices and requested share, limits, back-offs and operations in progress',
)
  .option('-w, --watch', 'show it again whenever it changes')
  .addOption(neapNamespace())
  .addOption(temporalUi())
  .addOption(outputAs('table', 'json'))
  .action(async (options: StatusOptions) => (await import('./status.ts')).statusCommand(options, interruption()));

onClusterAndTemporal('why', 'Explain why a node is not removed, or why a pod has no node', '127.0.0.1:7233')
  .argument('<subject>', 'node/NAME or pod/NAMESPACE/NAME')
  .addOption(neapNamespace())
  .addOption(outputAs('text', 'json'))
  .action(async (subject: string, options: WhyOptions) =>
    (await import('./why/command.ts')).whyCommand(subject, options),
  );

onClusterAndTemporal(
  'doctor',
  'Check the credentials, permissions, Temporal and the cluster, changing nothing',
  '127.0.0.1:7233',
)
  .addOption(configFile())
  .addOption(
    new Option('--role <name>', 'only what this role needs').choices(['dispatcher', 'worker']).env('NEAP_ROLE'),
  )
  .addOption(outputAs('text', 'json'))
  .action(async (options: DoctorOptions) => (await import('./doctor.ts')).doctorCommand(options));

program
  .command('permissions')
  .description('Print what the cloud must allow, ready to apply: a CloudFormation template on AWS, else a script')
  .addOption(configFile().makeOptionMandatory(false))
  .option('-f, --values <file>', "the chart's values, in place of the configuration")
  .option('--release <name>', 'the Helm release, which names the service accounts', 'neap')
  .option('--neap-namespace <name>', "Neap's namespace (default: neap with --values, else the configuration's)")
  .option('--oidc-issuer <url>', "on AWS: trust the cluster's tokens (IRSA), in place of EKS Pod Identity")
  .option('--node-role <role>', 'on EKS: a role that may join the cluster already, in place of a new one')
  .option('--pass-role <role...>', 'on AWS: the roles of the instance profiles that aws.instanceProfile names')
  .addOption(outputAs('setup', 'table', 'json'))
  .action(async (options: PermissionsOptions) =>
    (await import('./permissions/command.ts')).permissionsCommand(options),
  );

program
  .command('prices')
  .description("Print an AWS region's on-demand prices, as a file for a cluster that cannot reach the Pricing API")
  .addOption(new Option('--region <name>', "the cluster's region").env('AWS_REGION').makeOptionMandatory())
  .action(async (options: PricesOptions) => (await import('./prices.ts')).pricesCommand(options));

onClusterAndTemporal(
  'rebind',
  'Bind the fleet and its machines to this cluster, after a restore or a new name',
  '127.0.0.1:7233',
)
  .addOption(configFile())
  .option('--yes', 'go on although machines would be terminated or left unmanaged')
  .action(async (options: RebindOptions) => (await import('./rebind.ts')).rebindCommand(options));

onCluster('uninstall', 'Stop Neap, and remove its finalizer, taints and pod deletion costs; no machine is removed')
  .addOption(neapNamespace())
  .addOption(
    new Option('--wait <duration>', 'how long to wait for machines that are still starting')
      .argParser(duration)
      .default(180_000, '3m'),
  )
  .action(async (options: UninstallOptions) => (await import('./uninstall.ts')).uninstallCommand(options));

onCluster('catalog', "List the cloud's types and list prices that the profiles allow; as JSON, for neap plan --catalog")
  .addOption(configFile())
  .option('--profile <name>', 'only those of this profile')
  .option('--all', 'also those that no profile allows')
  .addOption(outputAs('table', 'json'))
  .action(async (options: CatalogOptions) => (await import('./catalog.ts')).catalogCommand(options));

program
  .command('plan')
  .description('Show what Neap would buy for some manifests, or for a dump of a cluster')
  .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
  .option('--catalog <file>', 'instance types and prices (default: the sample catalog)')
  .option('-c, --config <file>', 'profiles, prices and limits (default: one profile, no limits)')
  .option('--consolidate', 'also show which nodes Neap would remove or replace, and the saving')
  .addOption(outputAs('table', 'json'))
  .action(async (options: PlanOptions) => (await import('./plan/command.ts')).planCommand(options));

program
  .command('simulate')
  .description('Play a trace of pods in virtual time, and show what Neap would pay and evict')
  .requiredOption('--trace <file>', 'a CSV file with one row for each pod, or - for standard input')
  .option('-f, --filename <path...>', 'DaemonSets for every node: YAML or JSON files, or folders')
  .option('--catalog <file>', 'instance types and prices (default: the sample catalog)')
  .option(
    '-c, --config <file...>',
    'profiles, prices and limits; several are compared (default: one profile, no limits)',
  )
  .addOption(
    new Option('--duration <duration>', 'the length of the run').argParser(runLength).default(86_400_000, '24h'),
  )
  .addOption(
    new Option('--boot <duration>', "from a machine's purchase until it is usable")
      .argParser(duration)
      .default(120_000, '120s'),
  )
  .addOption(
    new Option('--ready <duration>', "from a pod's binding until it is Ready")
      .argParser(duration)
      .default(30_000, '30s'),
  )
  .addOption(outputAs('table', 'json', 'html'))
  .action(async (options: SimulateOptions) => (await import('./simulate/command.ts')).simulateCommand(options));

onCluster('report', "Write an HTML report of a cluster's costs and of what Neap would save")
  .option('-f, --filename <path...>', 'a dump or a snapshot, in place of the live cluster')
  .option('--catalog <file>', "instance types and prices (default: the cloud's with --config, else the sample)")
  .addOption(configFile().makeOptionMandatory(false))
  .action(async (options: ReportOptions) => (await import('./report/command.ts')).reportCommand(options));

onCluster('snapshot', 'Print what the planner sees, free of secrets, for neap plan and neap report')
  .addOption(configFile().makeOptionMandatory(false))
  .action(async (options: SnapshotOptions) => (await import('./snapshot.ts')).snapshotCommand(options));

program
  .command('import')
  .description('Turn the settings of Karpenter, EKS Auto Mode, Cluster Autoscaler or Luna into a configuration')
  .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
  .option('--cluster <name>', "the cluster's name in its cloud")
  .addOption(new Option('--cloud <name>', 'where it runs (default: as the input suggests)').choices(CLOUDS))
  .option('--catalog <file>', 'instance types to check the profiles against (default: a sample)')
  .addOption(outputAs('yaml', 'json'))
  .action(async (options: ImportOptions) => (await import('./import/command.ts')).importCommand(options));

program
  .command('demo')
  .description('Start a cluster with a simulated cloud on this machine, and show Neap at work')
  .option('--once', 'exit when all steps have run and been checked')
  .addOption(new Option('--cloud <name>', 'the cloud to simulate').choices(CLOUDS).default(DEFAULT_CLOUD))
  .addOption(
    new Option('--kubelets <kind>', 'real ones run containers, and need root')
      .choices(['simulated', 'real'])
      .default('simulated'),
  )
  .action(async (options: DemoOptions) => (await import('./demo.ts')).demo(options, interruption()));

try {
  await program.parseAsync();
} catch (error) {
  // Line by line, since the demo quotes the end of a log.
  if (error instanceof UserError) console.error(`neap: ${error.message.split('\n').map(printable).join('\n')}`);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}
