// What the chart's pods need around them on a real kubelet, in place of a registry, a CSI driver, DNS and kube-proxy.
import { execFileSync } from 'node:child_process';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { HOST_ARCH, packImage } from '../../../lab/real-kubelets/image.ts';
import { GIB } from '../../../model/kubernetes/quantity.ts';
import { TOOLS } from './build.ts';

/** An image with nothing but the checkout's `temporal` program, its user, and the loader that it names although it is static. */
export async function packTemporal(directory, name) {
  const root = join(directory, 'root');
  const [loader] = /\/\S+\/ld-linux\S+/.exec(execFileSync('ldd', [process.execPath], { encoding: 'utf8' }));
  for (const folder of ['bin', 'etc', dirname(loader)]) await mkdir(join(root, folder), { recursive: true });
  await copyFile(loader, join(root, loader));
  await copyFile(join(TOOLS, 'bin/temporal'), join(root, 'bin/temporal'));
  await writeFile(join(root, 'etc/passwd'), 'temporal:x:1000:1000::/home/temporal:/bin/sh\n');
  return packImage(directory, name, { Env: ['PATH=/bin'] });
}

/** The lab's first machine, which no cloud knows. It has these images, and one volume. */
export async function bootSystemNode(lab, images) {
  await mkdir(join(lab.directory, 'machine-1/lib/volume'), { recursive: true });
  const here = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['system'] }] };
  await lab.apply({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'system' },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '100Gi' },
      local: { path: '/var/lib/volume' },
      nodeAffinity: { required: { nodeSelectorTerms: [here] } },
    },
  });
  const resources = { cpu: 4000, memory: 16 * GIB, pods: 110 };
  const machine = {
    providerId: `${lab.kubelets.unmanagedPrefix}system`,
    nodeName: 'system',
    labels: { 'kubernetes.io/arch': HOST_ARCH },
    taints: [{ key: 'system', effect: 'NoSchedule' }],
    capacity: resources,
    allocatable: resources,
    gpus: 0,
  };
  lab.machines.boot(machine, images);
}

/** Passes the Service's address on to its ready endpoint, and puts its name into the hosts file of the Deployments. */
export async function connectService(lab, namespace, name) {
  const { network } = lab.machines;
  const { clusterIP, ports } = (await lab.kube.get(`/api/v1/namespaces/${namespace}/services/${name}`)).spec;
  await network.listen(clusterIP, ports[0].port, async () => {
    const [slice] = await lab.kube.list(`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, {
      labelSelector: `kubernetes.io/service-name=${name}`,
    });
    const { addresses } = slice.endpoints.find(({ conditions }) => conditions.ready);
    return network.connect(addresses[0], slice.ports[0].port);
  });

  const deployments = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const hostAliases = [{ ip: clusterIP, hostnames: [`${name}.${namespace}.svc`] }];
  const spec = { strategy: { type: 'Recreate', rollingUpdate: null }, template: { spec: { hostAliases } } };
  for (const { metadata } of await lab.kube.list(deployments))
    await lab.kube.patch(`${deployments}/${metadata.name}`, { spec });
}
