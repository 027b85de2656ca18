import { BEHAVIOUR } from '../../lab/kubelet/pod-life.ts';
import { waitFor } from '../../lab/wait.ts';
import { CHART, helm, IMAGE } from './helm.ts';
import { runPod } from './local-pods.ts';
import { QUICK } from './world.ts';

/** A namespace that admits only restricted pods, and a node for them that has no room for a workload. */
export async function prepareForRelease(lab) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await lab.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'neap', labels } });
  await lab.kubelets.addNode({ name: 'system', taints: [{ key: 'system', effect: 'NoSchedule' }] });
}

export const helmIn = (lab, args, values?) => helm(args, { values, kubeconfig: lab.kubeconfig });

export const valuesFor = (lab, values = {}) => ({
  image: IMAGE,
  tolerations: [{ key: 'system', operator: 'Exists' }],
  ...values,
  temporal: { address: lab.temporal.address, ui: lab.temporal.uiUrl, ...values.temporal },
  config: { ...QUICK, ...lab.config, ...values.config },
});

/** Installs the chart, and runs its pods once Kubernetes has admitted and placed them. */
export async function install(lab, values) {
  await helmIn(lab, ['install', 'neap', CHART], valuesFor(lab, values));
  return runRelease(lab);
}

/** Runs the pods of the release's Deployments, once they have replaced the `former` ones. */
export async function runRelease(lab, former = []) {
  const deployments = await lab.kube.list('/apis/apps/v1/namespaces/neap/deployments');
  const wanted = deployments.reduce((sum, { spec }) => sum + spec.replicas, 0);
  const pods = await waitFor(`${wanted} pods of the release to have a node`, async () => {
    const placed = (await lab.kube.list('/api/v1/namespaces/neap/pods')).filter(
      ({ metadata, spec }) =>
        spec.nodeName &&
        metadata.ownerReferences[0].kind === 'ReplicaSet' &&
        !former.some(({ pod }) => pod === metadata.name),
    );
    return placed.length === wanted && placed;
  });
  const running = await Promise.all(pods.map((pod) => runPod(lab, pod)));
  return { running, ...Object.fromEntries(running.map((each) => [each.role, each])) };
}

/** Runs a Helm command that starts the uninstall Job, and that Job's pod. Returns what the pod printed. */
export async function helmWithHook(lab, args, values?) {
  const runHook = async () => {
    const query = { labelSelector: 'app.kubernetes.io/component=uninstall' };
    const pod = await waitFor("the Job's pod to have a node", async () =>
      (await lab.kube.list('/api/v1/namespaces/neap/pods', query)).find(({ spec }) => spec.nodeName),
    );
    const { exited, lines } = await runPod(lab, pod);
    if ((await exited).code !== 0) throw new Error(`the Job failed: ${lines.join('\n')}`);
    const annotations = { [BEHAVIOUR.runSeconds]: '0' };
    await lab.kube.patch(`/api/v1/namespaces/neap/pods/${pod.metadata.name}`, { metadata: { annotations } });
    return lines;
  };
  return (await Promise.all([runHook(), helmIn(lab, args, values)]))[0];
}

export const complaintsOf = (running) =>
  running.flatMap(({ lines }) => lines).filter((line) => /forbidden|ACCESS_DENIED|"level":"error"/i.test(line));
