/** The network namespace that all machines and pods share. It has no interface to the host, and no route out. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { connect, createServer, type Server } from 'node:net';
import { extname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { LOOPBACK } from '../processes/ports.ts';
import type { Processes } from '../processes/processes.ts';
import { startAnnounced } from '../processes/startup.ts';
import { splice } from './splice.ts';

const GATEWAY = fileURLToPath(new URL(`gateway${extname(import.meta.url)}`, import.meta.url));

export class Network {
  readonly #directory: string;
  readonly #socketPath: string;
  readonly #namespace: number;
  readonly #servers: Server[] = [];

  static async start(processes: Processes): Promise<Network> {
    const socketPath = join(processes.directory, 'gateway.sock');
    const args = ['--net', process.execPath, GATEWAY, socketPath];
    const { pid } = await startAnnounced(processes, { command: 'unshare', args, banner: /^listening$/ });
    // Held open, because a process id could come to name a process in the host's namespace.
    const network = new Network(processes.directory, socketPath, openSync(`/proc/${pid}/ns/net`, 'r'));
    await network.#ip('link', 'set', 'lo', 'up');
    return network;
  }

  private constructor(directory: string, socketPath: string, namespace: number) {
    this.#directory = directory;
    this.#socketPath = socketPath;
    this.#namespace = namespace;
  }

  /** The arguments of `nsenter` that lead into it. */
  get entrance(): string[] {
    return [`--net=/proc/${process.pid}/fd/${this.#namespace}`];
  }

  /** The flags with which the API server reaches kubelets and webhooks through the gateway. */
  async apiServerFlags(): Promise<Record<string, string | boolean>> {
    const file = join(this.#directory, 'egress.json');
    const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: this.#socketPath } } };
    const kind = { apiVersion: 'apiserver.k8s.io/v1beta1', kind: 'EgressSelectorConfiguration' };
    await writeFile(file, JSON.stringify({ ...kind, egressSelections: [{ name: 'cluster', connection }] }));
    return {
      'egress-selector-config-file': file,
      'enable-aggregator-routing': true,
      'kubelet-preferred-address-types': 'InternalIP',
    };
  }

  addAddress(address: string): Promise<void> {
    return this.#ip('address', 'replace', `${address}/32`, 'dev', 'lo');
  }

  /** A connection to a pod or a kubelet. */
  async connect(host: string, port: number, signal?: AbortSignal): Promise<Duplex> {
    const call = request({ socketPath: this.#socketPath, method: 'CONNECT', path: `${host}:${port}`, signal }).end();
    const [{ statusCode }, socket, head] = (await once(call, 'connect')) as [IncomingMessage, Duplex, Buffer];
    socket.unshift(head);
    if (statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`cannot connect to ${host}:${port}`);
  }

  /** Listens at an address inside, and joins each connection to one that `dial` opens. */
  async listen(host: string, port: number, dial: () => Duplex | Promise<Duplex>): Promise<void> {
    const socket = join(this.#directory, `exit-${this.#servers.length}.sock`);
    const server = createServer((inside) => {
      inside.on('error', () => inside.destroy());
      Promise.try(dial).then(
        (target) => splice(inside, target),
        () => inside.destroy(),
      );
    });
    this.#servers.push(server);
    await once(server.listen(socket), 'listening');
    if (host !== LOOPBACK) await this.addAddress(host);
    const path = `/?${new URLSearchParams({ host, port: String(port), socket })}`;
    const call = request({ socketPath: this.#socketPath, method: 'POST', path, agent: false }).end();
    const [response] = (await once(call, 'response')) as [IncomingMessage];
    const reason = await text(response);
    if (response.statusCode !== 200) throw new Error(`cannot listen on ${host}:${port}: ${reason}`);
  }

  /** Makes a port of the host's loopback reachable at an address inside. */
  expose(loopbackPort: number, host: string, port = loopbackPort): Promise<void> {
    return this.listen(host, port, () => connect(loopbackPort, LOOPBACK));
  }

  stop(): void {
    for (const server of this.#servers) server.close();
    closeSync(this.#namespace);
  }

  async #ip(...args: string[]): Promise<void> {
    // Under Jest, `process.env` is a copy, whose PATH a child does not inherit by itself.
    await promisify(execFile)('nsenter', [...this.entrance, 'busybox', 'ip', ...args], { env: process.env });
  }
}
