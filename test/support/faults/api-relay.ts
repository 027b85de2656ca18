import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';

/** Writes the lab's kubeconfig with another port, and returns its path. */
export function kubeconfigVia({ kubeconfig, kube }, port) {
  writeFileSync(
    `${kubeconfig}-${port}`,
    readFileSync(kubeconfig, 'utf8').replace(kube.server, `https://127.0.0.1:${port}`),
  );
  return `${kubeconfig}-${port}`;
}

/** A way to the API server whose open connections can fall silent, as behind a load balancer that has forgotten them. */
export async function startApiRelay(lab) {
  const { hostname, port } = new URL(lab.kube.server);
  const pairs = [];
  const server = createServer((near) => {
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on('error', () => to.destroy()).pipe(to);
    pairs.push([near, far]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    env: { KUBECONFIG: kubeconfigVia(lab, server.address().port) },
    silence: () => pairs.flat().forEach((socket) => socket.unpipe()),
    stop() {
      for (const socket of pairs.flat()) socket.destroy();
      server.close();
    },
  };
}
