/** Stands before the lab's API server, and itself lists and streams some kinds, in numbers that the lab cannot hold. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { kubeconfigVia } from '../../support/faults/api-relay.ts';

/** `kinds` has `{ items, render }` by path. `onWrite` may take a write, by giving the answer to it. */
export async function startSyntheticApi(lab, kinds, onWrite) {
  const streams = new Map(Object.keys(kinds).map((path) => [path, new Set()]));
  /** By path: the events that came between two watches. A real server replays them from the watch's version. */
  const missed = new Map(Object.keys(kinds).map((path) => [path, []]));

  function list({ items, render }, query) {
    const from = Number(query.continue ?? 0);
    const to = from + Number(query.limit);
    const metadata = { resourceVersion: '1', continue: to < items.length ? String(to) : undefined };
    return JSON.stringify({ metadata, items: items.slice(from, to).map(render) });
  }

  async function serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const query = Object.fromEntries(searchParams);
    const body = JSON.parse((await text(request)) || 'null') ?? undefined;
    if (kinds[pathname] && !query.watch) return response.end(list(kinds[pathname], query));
    if (kinds[pathname]) {
      streams.get(pathname).add(response.on('close', () => streams.get(pathname).delete(response)));
      setTimeout(() => response.end(), query.timeoutSeconds * 1000).unref();
      response.flushHeaders();
      return response.write(missed.get(pathname).splice(0).join(''));
    }
    const taken = body && onWrite(pathname, body);
    if (taken) return response.end(JSON.stringify(taken));
    const answer = await lab.kube.open(request.method, pathname, {
      query,
      body,
      contentType: request.headers['content-type'],
    });
    response.on('close', () => answer.destroy()).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  }

  const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(lab.directory, name)));
  const server = createServer({ cert, key, keepAliveTimeout: 0 }, (request, response) =>
    serve(request, response).catch(({ code, status }) =>
      response.writeHead(status ? code : 404).end(JSON.stringify(status) ?? '404 page not found'),
    ),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const kubeconfig = kubeconfigVia(lab, server.address().port);

  return {
    kubeconfig,
    emit(path, type, ...items) {
      const lines = items.map((item) => `${JSON.stringify({ type, object: kinds[path].render(item) })}\n`).join('');
      const open = [...streams.get(path)].filter((stream) => !stream.writableEnded);
      for (const stream of open) stream.write(lines);
      if (open.length === 0) missed.get(path).push(lines);
    },
    stop: () => server.close().closeAllConnections(),
  };
}
