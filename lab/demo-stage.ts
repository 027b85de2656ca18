/** Starts Neap for a demo, tells what it does, and gives the questions that a story asks. */
import { formatPrice } from '../model/catalog/money.ts';
import { LABEL } from '../model/kubernetes/keys.ts';
import { counted } from '../model/text/wording.ts';
import type { Lab } from './lab.ts';
import type { LogLine, NeapRunner } from './neap-runner.ts';
import { waitFor } from './wait.ts';

const NARRATED = ['NodeBought', 'Ready', 'Draining', 'DrainWaiting', 'Ended'];

interface StageOptions {
  config: Record<string, unknown>;
  say: (line: string) => void;
  signal: AbortSignal;
  timeoutMs?: number;
}

export async function setStage(lab: Lab, neap: NeapRunner, { config, say, signal, timeoutMs = 120_000 }: StageOptions) {
  const until = <T>(what: string, probe: () => Promise<T | false | undefined>) =>
    waitFor(what, probe, { signal, timeoutMs });
  const running = async (app?: string) =>
    (await lab.pods(app)).filter((pod) => pod.status?.phase === 'Running' && !pod.metadata?.deletionTimestamp);
  const nodeOf = async (app: string) => (await running(app))[0]?.spec?.nodeName ?? '';
  const nodesOf = async (profile: string) =>
    (await lab.nodes()).filter(({ metadata }) => metadata?.labels?.[LABEL.profile] === profile);
  const hasNode = async (name: string) => (await lab.nodes()).some(({ metadata }) => metadata?.name === name);
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await neap.command(args);
    say(`   $ neap ${args.join(' ')}\n   ${(stdout + stderr).trim()}`);
    check(code === 0, `neap ${args[0]} to succeed`);
  };
  const bill = () => {
    const machines = lab.cloud.live();
    return `${counted(machines.length, 'machine')} at ${formatPrice(machines.reduce((sum, { priceMicros }) => sum + priceMicros, 0))}`;
  };
  const narrate = ({ level, event = '', node, msg }: LogLine) => {
    if (NARRATED.includes(event) || level === 'error') say(`     ${node ? `${node}: ` : ''}${msg}`);
  };

  await neap.configure(config);
  const { logs } = await neap.start('run', { onLog: narrate });
  const told = (event: string, node = '') =>
    waitFor(`${event} in the log`, () => logs.some((line) => line.event === event && line.node === node), {
      signal,
      timeoutMs,
    });
  const settled = async () => {
    await until('every machine to have a Node', async () => lab.cloud.live().length === (await lab.nodes()).length);
    for (const { metadata } of await lab.nodes()) await told('Ready', metadata?.name);
  };

  return { until, running, nodeOf, nodesOf, hasNode, run, bill, told, settled };
}

export function check(holds: boolean, expected: string): void {
  if (!holds) throw new Error(`the demo expected ${expected}`);
}
