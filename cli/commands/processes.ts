/** The commands that run until they are stopped. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../model/text/duration.ts';
import { UserError } from '../../model/text/errors.ts';
import type { ListenAddress } from '../../workers/endpoints.ts';
import type { RoleName } from '../../workers/process.ts';
import type { TemporalProxyOptions } from '../../workers/temporal/proxy.ts';
import type { WebhookOptions } from '../../workers/webhook/webhook.ts';
import type { ObserveOptions } from '../observe.ts';
import { configFile, interruption, onClusterAndTemporal, temporalUi } from './options.ts';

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

export function addProcessCommands(program: Command): void {
  const role = (name: string, description: string, roles: RoleName[]) =>
    longRunning(onClusterAndTemporal(program, name, description))
      .option(
        '--create-temporal-namespace <retention>',
        'create the Temporal namespace if it is missing, with this retention period',
        retention,
      )
      .action(async (options: ObserveOptions & { observe?: boolean }) => {
        if (options.observe) return (await import('../observe.ts')).observe(options, interruption());
        if (options.catalog)
          throw new UserError('--catalog needs --observe; a Neap that buys asks the cloud for prices');
        if (options.record !== undefined) throw new UserError('--record needs --observe');
        return (await import('../../workers/process.ts')).runProcess(roles, options, interruption());
      });

  role('run', 'Run the dispatcher and a worker in one process', ['dispatcher', 'worker'])
    .option('--temporal-db <file>', 'with no Temporal address, start a local server on this file', '.neap/temporal.db')
    .addOption(temporalUi())
    .option('--observe', 'only say what Neap would do; needs read access, and no Temporal')
    .option('--catalog <file>', "with --observe: types and prices, in place of the cloud's")
    .option(
      '--record <file>',
      "with --observe: write a trace of the cluster's pods to this new file, for neap simulate",
    );
  role('dispatcher', 'Watch the cluster and plan; of several replicas, one leads', ['dispatcher']).addOption(
    temporalUi(),
  );
  role('worker', 'Run the workflows, and make their calls to the cloud and the cluster', ['worker']);
  longRunning(
    program
      .command('webhook')
      .description('Serve the admission webhook that assigns pods to shared or dedicated nodes'),
  )
    .requiredOption('--tls-cert <file>', 'its certificate, in PEM; read again when it changes')
    .requiredOption('--tls-key <file>', "the certificate's key")
    .option('--profiles <file>', 'profiles.json in a mount of the ConfigMap neap-profiles, for the Profile objects')
    .addOption(addressOption('--tls-listen', 'where the API server calls it', '127.0.0.1:9443'))
    .action(async (options: WebhookOptions) =>
      (await import('../../workers/webhook/webhook.ts')).runWebhook(options, interruption()),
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
      (await import('../../workers/temporal/proxy.ts')).runTemporalProxy(options, interruption()),
    );
}
