import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { type Lab, startLab } from '../../lab/lab.ts';
import { freePort, retryingTakenPorts } from '../../lab/processes/ports.ts';
import { Processes } from '../../lab/processes/processes.ts';
import { startAnnounced } from '../../lab/processes/startup.ts';
import { waitFor } from '../../lab/wait.ts';
import { deployment, disruptionBudget, pod, type PodOptions } from '../../lab/workloads.ts';
import { fullTest } from '../support/tiers.ts';

const GPU_DELAY_MS = 1000;
const run = (command: string, ...args: string[]) => execFileSync(command, args, { encoding: 'utf8' });

function processTable() {
  return [...run('ps', '-A', '-ww', '-o', 'pid=,ppid=,stat=,args=').matchAll(/^ *(\d+) +(\d+) +(\S+) +(.*)$/gm)]
    .filter(([, , , state]) => !state.startsWith('Z'))
    .map(([, pid, parent, , args]) => ({ pid: Number(pid), parent: Number(parent), args }));
}

/** Each of a lab's servers has the lab's directory among its arguments. */
const runningIn = (directory: string) => processTable().filter(({ args }) => args.includes(directory));

const isReady = (object: V1Pod | V1Node | undefined) =>
  object?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

describe('a running lab', () => {
  let lab: Lab;
  const node = (name: string) => lab.kube.get<V1Node>(`/api/v1/nodes/${name}`);
  const podWhere = (app: string, holds: (pod: V1Pod) => unknown) =>
    waitFor(`pod ${app}`, async () => (await lab.pods(app)).find(holds));
  const gone = (app: string) => waitFor(`${app} to go`, async () => (await lab.pods(app)).length === 0);
  const podOn = (nodeName: string, name: string, options: PodOptions = {}) =>
    pod(name, { ...options, spec: { nodeName, ...options.spec } });

  beforeAll(async () => {
    lab = await startLab({ gpuDelayMs: GPU_DELAY_MS });
    expect(await lab.nodes()).toEqual([]);
    await lab.kubelets.addNode({ name: 'base', cpu: 2 });
  });
  afterAll(() => lab?.stop());

  test("a cloud's machine joins and runs the pods that were unschedulable", async () => {
    await lab.apply(
      deployment('web', { replicas: 2, cpu: 3 }),
      disruptionBudget('web', { app: 'web', minAvailable: 1 }),
    );
    await podWhere('web', ({ status }) => status?.conditions?.[0]?.reason === 'Unschedulable');
    lab.cloud.addInstance({ instanceType: 'm5.2xlarge', zone: `${lab.cloud.region}a`, tags: {}, joins: true });
    await waitFor('both pods', async () => (await lab.pods('web')).filter(isReady).length === 2);

    const name = (await lab.pods('web'))[0].spec?.nodeName ?? '';
    expect(await node(name)).toMatchObject({
      spec: { providerID: expect.stringMatching(/^aws:/) },
      status: { capacity: { cpu: '8' } },
    });
    expect(await lab.kube.get(`/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`)).toBeDefined();
    await lab.scale('web', 0);
    await gone('web');
  });

  test('a taint holds back the log agent and the device plugin, and with it the GPUs', async () => {
    const taints = [{ key: 'hold', effect: 'NoSchedule' }];
    await lab.kubelets.addNode({ name: 'gpu', gpus: 2, labels: { 'neap.sh/gpu-model': 't4' }, taints });
    const daemons = async () => {
      const query = { fieldSelector: 'spec.nodeName=gpu,status.phase=Running' };
      const pods = await lab.kube.list<V1Pod>('/api/v1/namespaces/kube-system/pods', query);
      return pods.map(({ metadata }) => metadata?.labels?.app);
    };
    await waitFor('a daemon', async () => (await daemons()).length);
    expect(await daemons()).toEqual(['kube-proxy']);

    const liftedAtMs = Date.now();
    await lab.kube.patch('/api/v1/nodes/gpu', { spec: { taints: [] } });
    const gpus = await waitFor('GPUs', async () => (await node('gpu'))?.status?.allocatable?.['nvidia.com/gpu']);
    expect(gpus).toBe('2');
    expect(Date.now() - liftedAtMs).toBeGreaterThanOrEqual(GPU_DELAY_MS);
    await waitFor('all three daemons', async () => (await daemons()).length === 3);
  });

  test.each([
    ['stop time', '2', 600],
    ['grace period', '600', 2],
  ])('a deleted pod is unready until its %s is over', async (_, stopSeconds, terminationGracePeriodSeconds) => {
    const annotations = { 'lab.neap.sh/stop-seconds': stopSeconds };
    const slow = podOn('base', 'slow', { annotations, spec: { terminationGracePeriodSeconds } });
    await lab.apply(slow);
    await podWhere('slow', isReady);
    const deletedAtMs = Date.now();
    await lab.remove(slow);
    await podWhere('slow', (stopping) => !isReady(stopping));
    await gone('slow');
    expect(Date.now() - deletedAtMs).toBeGreaterThanOrEqual(2000);
  });

  test('annotations make a pod succeed or stay unready', async () => {
    await lab.apply(
      podOn('base', 'brief', { annotations: { 'lab.neap.sh/run-seconds': '0.3' } }),
      podOn('base', 'unwell', { annotations: { 'lab.neap.sh/ready': 'false' } }),
    );
    await podWhere('brief', ({ status }) => status?.phase === 'Succeeded');
    expect(isReady(await podWhere('unwell', ({ status }) => status?.phase === 'Running'))).toBe(false);
  });

  test('a halted kubelet leaves its Node and pods, and a deleted Node stays away', async () => {
    const [halted] = await Promise.all(['halted', 'deleted'].map((name) => lab.kubelets.addNode({ name })));
    const [stuck, witness] = [podOn('halted', 'stuck'), podOn('deleted', 'witness')];
    await lab.apply(stuck, witness);
    await Promise.all([podWhere('stuck', isReady), podWhere('witness', isReady)]);

    lab.kubelets.halt(halted);
    await lab.kube.delete('/api/v1/nodes/deleted');
    // One watch feeds all kubelets in order, so once the witness has gone, the first deletion has been seen too.
    await lab.remove(stuck, witness);
    await gone('witness');
    expect((await lab.pods('stuck')).map(isReady)).toEqual([true]);
    expect(await node('halted')).toBeDefined();
    expect(await node('deleted')).toBeUndefined();
  });

  fullTest('a kubelet whose node was taken for lost reports Ready again', async () => {
    await lab.kube.patch('/api/v1/nodes/base/status', {
      status: { conditions: [{ type: 'Ready', status: 'Unknown' }] },
    });
    expect(await waitFor('Ready', async () => isReady(await node('base')))).toBe(true);
  });

  fullTest('a machine that boots while the API server is down joins afterwards', async () => {
    const restarted = lab.restartApiServer();
    const resources = { cpu: 1000, pods: 10 };
    const machine = { labels: {}, taints: [], capacity: resources, allocatable: resources, gpus: 0 };
    lab.kubelets.boot({ ...machine, providerId: 'lab:///late', nodeName: 'late' });
    await restarted;
    await lab.apply(podOn('late', 'patient'));
    await podWhere('patient', isReady);
    expect(isReady(await node('late'))).toBe(true);
  });

  fullTest('Temporal keeps its address and its state over a restart, and serves its UI', async () => {
    const temporal = (...args: string[]) => lab.spawn('client', 'temporal', ['workflow', ...args, '-w', 'kept']).exited;
    expect(await temporal('start', '--type', 'any', '--task-queue', 'any')).toMatchObject({ code: 0 });
    await lab.stopTemporal();
    await expect(fetch(lab.temporal.uiUrl)).rejects.toThrow();
    await lab.startTemporal();
    expect(await temporal('describe')).toMatchObject({ code: 0 });
    expect(await (await fetch(lab.temporal.uiUrl)).text()).toContain('<html');
  });

  test('a spawned program is logged, and takes its children with it when killed', async () => {
    const lines: string[] = [];
    const script = 'sleep 600 & echo "$! $KUBECONFIG $EXTRA"; wait';
    const shell = lab.spawn('shell', 'sh', ['-c', script], { env: { EXTRA: 'x' }, onLine: (line) => lines.push(line) });
    const [child, ...env] = (await waitFor('a line', () => lines[0])).split(' ');
    expect(env).toEqual([lab.kubeconfig, 'x']);
    shell.kill('SIGKILL');
    expect(await shell.exited).toEqual({ code: null, signal: 'SIGKILL' });
    expect(readFileSync(shell.logPath, 'utf8')).toBe(`${lines[0]}\n`);
    await waitFor('its child to end', () => processTable().every(({ pid }) => pid !== Number(child)));
  });

  (process.platform === 'linux' ? test : test.skip)('nothing listens beyond loopback', () => {
    // Rows of /proc/net/tcp: local address at 1, state at 3 (0A is listening), inode at 9.
    const descriptors = runningIn(lab.directory).map(({ pid }) => run('sh', '-c', `ls -l /proc/${pid}/fd || true`));
    const hosts = run('sh', '-c', 'cat /proc/net/tcp*')
      .split('\n')
      .map((row) => row.trim().split(/\s+/))
      .filter((row) => row[3] === '0A' && descriptors.some((open) => open.includes(`socket:[${row[9]}]`)))
      .map((row) => row[1].split(':')[0]);
    expect(new Set(hosts)).toEqual(new Set(['0100007F']));
  });

  test('stop() leaves no process and no directory', async () => {
    expect(runningIn(lab.directory).length).toBeGreaterThanOrEqual(5);
    await lab.stop();
    expect(runningIn(lab.directory)).toEqual([]);
    expect(existsSync(lab.directory)).toBe(false);
  });
});

describe('a lab that is starting', () => {
  function startOwner(PATH = process.env.PATH) {
    const script = `
      import { startLab } from ${JSON.stringify(new URL('../../lab/lab.ts', import.meta.url))};
      const abandon = new AbortController();
      process.on('SIGUSR2', () => abandon.abort(new Error('abandoned')));
      await startLab({ signal: abandon.signal }).catch((error) => console.log(String(error)));`;
    const owner = spawn(process.execPath, ['--input-type=module', '-e', script], { env: { PATH } });
    const said: string[] = [];
    createInterface({ input: owner.stdout }).on('line', (line) => said.push(line));
    return { owner, said, ended: once(owner, 'close') };
  }

  test.each([
    ['SIGINT', [null, 'SIGINT']],
    ['SIGKILL', [null, 'SIGKILL']],
    ['SIGUSR2', [0, null]],
  ] as const)('leaves nothing behind when its owner ends on %s', async (signal, ending) => {
    const { owner, ended } = startOwner();
    const directory = await waitFor('the API server to be started', () => {
      const server = processTable().find(({ parent, args }) => parent === owner.pid && args.includes('kube-apiserver'));
      return /--tls-cert-file=(\S+)\/tls.crt/.exec(server?.args ?? '')?.[1];
    }).finally(() => owner.kill(signal));
    expect(await ended).toEqual(ending);
    await waitFor('the clean-up', () => runningIn(directory).length === 0 && !existsSync(directory));
  });

  test('says which program is missing and how to get it', async () => {
    const { said, ended } = startOwner('/nonexistent');
    expect(await ended).toEqual([0, null]);
    expect(said).toEqual([expect.stringMatching(/^UserError: the program "openssl" is not on PATH.*conda-forge/)]);
  });

  test("shows a failed server's log, and tries another port if that was the cause", async () => {
    const processes = new Processes();
    const ports = [await freePort(), await freePort()];
    const rival = createServer().listen(ports[0], '127.0.0.1');
    const start = (port: number | undefined) => {
      const script = `net.createServer().listen(${port}, '127.0.0.1', () => console.log('up'))
        .on('error', (error) => { console.error(error.message); process.exitCode = 3; })`;
      return startAnnounced(processes, { command: 'node', args: ['-e', script], banner: /^up$/ });
    };
    try {
      await expect(start(ports[0])).rejects.toThrow(/node did not start: it ended with status 3.*\n.*already in use/);
      await retryingTakenPorts(() => start(ports.shift()));
      expect(ports).toEqual([]);
    } finally {
      rival.close();
      await processes.stop();
    }
  });
});
