/** The options and argument parsers that several commands share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../model/text/duration.ts';

export const onCluster = (parent: Command, name: string, description: string) =>
  parent
    .command(name)
    .description(description)
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: as kubectl)')
    .option('--context <name>', 'the kubeconfig context to use');

export function withTemporalOptions(command: Command, temporalDefault?: string): Command {
  return command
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

export const onClusterAndTemporal = (parent: Command, name: string, description: string, temporalDefault?: string) =>
  withTemporalOptions(onCluster(parent, name, description), temporalDefault);

export function duration(text: string): number {
  const millis = parseDuration(text);
  if (millis === undefined) throw new InvalidArgumentError('Give a duration, such as 90s or 3m.');
  return millis;
}

function webAddress(text: string): string {
  if (!/^https?:$/.test(URL.parse(text)?.protocol ?? '')) throw new InvalidArgumentError('Give an http or https URL.');
  return text;
}

/** Aborted by the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const stop = new AbortController();
  const onSignal = () => (stop.signal.aborted ? process.exit(130) : stop.abort());
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return stop.signal;
}

export const configFile = () =>
  new Option('-c, --config <file>', 'the configuration, in YAML').env('NEAP_CONFIG').makeOptionMandatory();

export const temporalUi = () =>
  new Option('--temporal-ui <url>', 'the address of the Temporal UI, for links to workflows')
    .env('NEAP_TEMPORAL_UI')
    .argParser(webAddress);

export const neapNamespace = () =>
  new Option(
    '--neap-namespace <name>',
    "Neap's Kubernetes namespace (default: the one with the neap-state ConfigMap)",
  ).env('NEAP_NAMESPACE');

export const outputAs = (...formats: string[]) =>
  new Option('-o, --output <format>', 'how to print it').choices(formats).default(formats[0]);

export const LOCAL_TEMPORAL = '127.0.0.1:7233';

/** Parses a duration, and refuses one that is out of this range. */
export const durationWithin =
  (least: string, most: string, example: string) =>
  (text: string): number => {
    const millis = parseDuration(text) ?? 0;
    if (millis < parseDuration(least)! || millis > parseDuration(most)!)
      throw new InvalidArgumentError(`Give a duration from ${least} to ${most}, such as ${example}.`);
    return millis;
  };
