import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { tellStory } from '../lab/demo-story.ts';
import { type LabOptions, startLab } from '../lab/lab.ts';
import { NeapRunner } from '../lab/neap-runner.ts';
import { tellRealStory } from '../lab/real-kubelets/story.ts';
import { writeShell } from '../lab/shell.ts';
import type { Config } from '../model/config/config.ts';

export interface DemoOptions {
  once?: boolean;
  cloud: Config['cloud'];
  kubelets: LabOptions['kubelets'];
}

export async function demo(options: DemoOptions, stop: AbortSignal): Promise<void> {
  try {
    await show(options, stop);
  } catch (error) {
    if (!stop.aborted) throw error;
    process.exitCode = 130;
  }
}

async function show(options: DemoOptions, stop: AbortSignal): Promise<void> {
  const { cloud, kubelets } = options;
  const simulated =
    kubelets === 'real'
      ? `The cloud (${cloud}) is simulated, and each of its machines is a real kubelet with containerd.`
      : `The cloud (${cloud}) and the kubelets are simulated.`;
  console.log(`Starting a real Kubernetes control plane and Temporal on this machine. ${simulated}`);
  await using cleanUp = new AsyncDisposableStack();
  const lab = cleanUp.adopt(await startLab({ cloud, kubelets, signal: stop, bootMs: 1500 }), (started) =>
    started.stop(),
  );
  const program = fileURLToPath(new URL('main.js', import.meta.url));
  const neap = new NeapRunner(lab, program);
  console.log(`Follow it in the Temporal UI: ${lab.temporal.uiUrl}`);

  if (lab.machines) await tellRealStory(lab, lab.machines, neap, console.log, stop);
  else await tellStory(lab, neap, console.log, stop);
  if (options.once) return console.log('\nAll of that was checked.');

  console.log(`
The cluster stays up until Ctrl-C. In another terminal, open a shell that knows only this cluster:

  ${await writeShell(lab, program, neap.configPath)}
  kubectl scale deployment web --replicas ${lab.machines ? 3 : 60}
  neap status --watch

Temporal UI:    ${lab.temporal.uiUrl}
Configuration:  ${neap.configPath} (edit it, and Neap follows)
`);
  if (!stop.aborted) await once(stop, 'abort');
}
