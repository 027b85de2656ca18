// Runs a Pod's container as a process on this machine: its command, environment, volumes, probes and identity.
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump, load } from 'js-yaml';
import { waitFor } from '../../lab/wait.ts';
import { PROGRAM } from './world.ts';

/** As a read-only root file system would, this lets it write nowhere. */
const READ_ONLY = ['--permission', '--allow-fs-read=*', '--allow-worker', '--allow-addons', '--no-warnings'];

export const loopbackAddress = () => `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;

/** A kubeconfig with a token of the service account. */
async function kubeconfigOf(lab, namespace, account) {
  const tokens = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  const document = load(readFileSync(lab.kubeconfig, 'utf8'));
  document.users[0].user = { token: (await lab.kube.create(tokens, { spec: {} })).status.token };
  const path = join(lab.directory, `kubeconfig-${namespace}-${account}`);
  writeFileSync(path, dump(document));
  return path;
}

async function dataOf(lab, namespace, { configMap, secret }) {
  const path = configMap ? `configmaps/${configMap.name}` : `secrets/${secret.secretName}`;
  const found = await lab.kube.get(`/api/v1/namespaces/${namespace}/${path}`);
  if (!found && configMap?.optional) return {};
  const { data } = found;
  return configMap ? data : Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
}

export async function runPod(lab, { metadata: { name, namespace }, spec }, container = spec.containers[0]) {
  const root = join(lab.directory, name);
  const ip = container.ip ?? loopbackAddress();
  const volumeOf = (mount) => spec.volumes.find((volume) => volume.name === mount.name);
  const mounts = container.volumeMounts.filter((mount) => !volumeOf(mount).projected);
  const remount = async () => {
    for (const mount of mounts) {
      mkdirSync(join(root, mount.mountPath), { recursive: true });
      for (const [key, text] of Object.entries(await dataOf(lab, namespace, volumeOf(mount)))) {
        const path = join(root, mount.mountPath, key);
        writeFileSync(`${path}.new`, text);
        renameSync(`${path}.new`, path);
      }
    }
  };
  await remount();
  const local = (text) =>
    mounts
      .reduce((result, { mountPath }) => result.replace(mountPath, join(root, mountPath)), text)
      .replace(/=:(\d+)$/, `=${ip}:$1`);

  const hasToken = mounts.length < container.volumeMounts.length;
  const env = {
    KUBECONFIG: hasToken ? await kubeconfigOf(lab, namespace, spec.serviceAccountName) : '/dev/null',
    TEMPORAL_ADDRESS: undefined,
    NODE_COMPILE_CACHE: undefined,
  };
  for (const { name, value, valueFrom: { secretKeyRef: from } = {} } of container.env ?? [])
    env[name] = from ? (await dataOf(lab, namespace, { secret: { secretName: from.name } }))[from.key] : local(value);
  const commandOf = ([program, ...args]) => [...READ_ONLY, { neap: PROGRAM }[program], ...args.map(local)];

  const lines = [];
  const command = commandOf([...container.command, ...container.args]);
  const child = lab.spawn(name, process.execPath, command, { env, onLine: (line) => lines.push(line) });
  const ended = new AbortController();
  void child.exited.then(() => ended.abort(new Error(`${name} ended: ${lines.join('\n')}`)));
  const numberOf = (port) => container.ports.find((each) => each.name === port).containerPort;
  const get = ({ port, path }) => fetch(`http://${ip}:${numberOf(port)}${path}`);
  const accepts = async ({ port }) => {
    const socket = connect(numberOf(port), ip).resume();
    await once(socket, 'connect');
    socket.destroy();
    return true;
  };
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe'].filter((each) => container[each])) {
    const { httpGet, tcpSocket } = container[probe];
    const passes = async () => (tcpSocket ? accepts(tcpSocket) : (await get(httpGet)).ok);
    await waitFor(`the ${probe} of ${name}`, passes, { signal: ended.signal, timeoutMs: 120_000 });
  }
  return Object.assign(child, {
    ip,
    pod: name,
    lines,
    get,
    role: container.name,
    /** As the kubelet does some time after a ConfigMap has changed. */
    remount,
    /** As `kubectl exec` would. Rejects unless the command succeeds. */
    exec: async (...command) =>
      (await promisify(execFile)(process.execPath, commandOf(command), { env: { ...lab.env, ...env } })).stdout,
  });
}
