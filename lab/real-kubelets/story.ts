/** What `neap demo --kubelets real` shows: a service that loses no request while its node is replaced. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { counted } from '../../model/text/wording.ts';
import { check, setStage } from '../demo-stage.ts';
import type { Lab } from '../lab.ts';
import type { NeapRunner } from '../neap-runner.ts';
import { HOST_ARCH } from './image.ts';
import type { RealMachines } from './machines.ts';
import { httpService, sendTraffic } from './traffic.ts';

const config = {
  disruption: { emptyFor: '3s' },
  profiles: [{ name: 'general', requirements: [{ key: LABEL.arch, values: [HOST_ARCH] }] }],
};

export async function tellRealStory(
  lab: Lab,
  machines: RealMachines,
  neap: NeapRunner,
  say: (line: string) => void,
  stop: AbortSignal,
): Promise<void> {
  const signal = AbortSignal.any([stop, machines.failure]);
  const stage = await setStage(lab, neap, { config, say, signal, timeoutMs: 300_000 });
  const { until, running, nodeOf, hasNode, run, bill, told, settled } = stage;
  const serving = async () => {
    const pods = (await running('web')).filter(({ status }) => status?.containerStatuses?.[0]?.ready);
    return pods.length === 2 && pods.map(({ metadata }) => metadata?.name ?? '');
  };

  say('\n1. The cluster has no nodes. Deploying web: two HTTP servers on one node, with no disruption budget.');
  await lab.apply(...httpService('web', { replicas: 2, cpu: '500m', memory: '256Mi', spread: false }));
  await until('both pods to be Ready', serving);
  await settled();
  say(`   Both containers run, on ${bill()}.`);

  say("\n2. Draining that node, while a client sends 20 requests a second to the Service's ready endpoints.");
  const node = await nodeOf('web');
  const { answered, lost, stop: stopTraffic } = await sendTraffic(lab.kube, machines.network, 'web');
  try {
    await until('both pods to answer', () => Promise.resolve(answered.size === 2));
    await run('drain', node);
    await until('the drain to finish', async () => !(await hasNode(node)));
    const successors = await until('both new pods to be Ready', serving);
    await until('both new pods to answer', () => Promise.resolve(successors.every((pod) => answered.has(pod))));
  } finally {
    await stopTraffic();
  }
  await told('Ended', node);
  const total = [...answered.values()].reduce((sum, count) => sum + count, 0);
  say(`   ${counted(answered.size, 'pod')} answered ${counted(total, 'request')}, and ${lost.length} were lost.`);
  check(lost.length === 0, `no request to be lost, but: ${lost[0]}`);

  say('\n3. Scaling web to zero.');
  const last = await nodeOf('web');
  await lab.scale('web', 0);
  await until('the last node to go', async () => (await lab.nodes()).length === 0 && lab.cloud.live().length === 0);
  await told('Ended', last);
  say('   No machine is left.');
}
