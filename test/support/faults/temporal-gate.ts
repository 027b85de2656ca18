/** Stands between Neap and Temporal, to end TLS, check keys, or stop a call on its way. */
import { once } from 'node:events';
import { connect, createSecureServer, createServer } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

const UNAUTHENTICATED = '16';

/** A gRPC message begins with whether it is compressed, and four bytes of length. */
const textOf = (frame) => (frame[0] === 1 ? gunzipSync(frame.subarray(5)) : frame).toString('latin1');

/**
 * `gate.onRequest` and `gate.onReply` get `{ method, body }`, where the body is the message's bytes as Latin-1 text.
 * The call waits for them, and is dropped if they give `'drop'`.
 */
export async function startGate(address, { tls, allows = () => true } = {}) {
  const server = tls ? createSecureServer(tls) : createServer();
  const sessions = new Set();
  const gate = { onRequest: undefined, onReply: undefined };
  let current;

  /** Temporal closes a connection when it is about five minutes old. */
  function upstream() {
    if (!current || current.closed || current.destroyed)
      sessions.add((current = connect(`http://${address}`).on('error', () => undefined)));
    return current;
  }

  async function relay(stream, headers) {
    const method = headers[':path'].split('/').at(-1);
    const answer = (fields, more) =>
      stream.respond({ ':status': 200, 'content-type': 'application/grpc', ...fields }, more);
    if (!allows(headers)) return answer({ 'grpc-status': UNAUTHENTICATED }, { endStream: true });
    const request = await buffer(stream.iterator({ destroyOnReturn: false }));
    if ((await gate.onRequest?.({ method, body: textOf(request) })) === 'drop') return stream.destroy();

    const call = upstream()
      .request({ ...headers, ':scheme': 'http' })
      .end(request);
    let trailers;
    call.on('trailers', (sent) => (trailers = sent)).on('error', () => undefined);
    // A poll that nobody waits for must not take a task.
    if (method.startsWith('Poll')) stream.on('close', () => call.close(8));
    const [[fields], reply] = await Promise.all([once(call, 'response'), buffer(call)]);
    if ((await gate.onReply?.({ method, body: textOf(reply) })) === 'drop') return stream.destroy();
    if (!trailers) return answer(fields, { endStream: true });
    answer(fields, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers)).end(reply);
  }

  server.on('session', (session) => sessions.add(session.on('error', () => undefined)));
  server.on('stream', (stream, headers) =>
    relay(
      stream.on('error', () => undefined),
      headers,
    ).catch(() => stream.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(gate, {
    address: `127.0.0.1:${server.address().port}`,
    stop() {
      for (const session of sessions) session.destroy();
      server.close();
    },
  });
}
