import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import type { KubernetesObject } from '@kubernetes/client-node';
import { ApiError, KubeClient } from '../../../activities/kubernetes/api/client.ts';
import { Watch, type WatchOptions } from '../../../activities/kubernetes/api/watch.ts';
import { waitFor } from '../../../lab/wait.ts';
import { messageOf } from '../../../model/text/errors.ts';

/** The server answers nothing by itself: a test takes each request from here and answers it. */
let requests: { query: Record<string, string>; response: ServerResponse }[];
let server: ReturnType<typeof createServer>;
let directory: string;
let kube: KubeClient;
let stop: AbortController;

function clientOf(address: string, context?: string): KubeClient {
  const kubeconfig = join(directory, 'kubeconfig');
  const document = {
    clusters: [{ name: 'c', cluster: { server: address, 'insecure-skip-tls-verify': true } }],
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    'current-context': 'c',
  };
  writeFileSync(kubeconfig, JSON.stringify(document));
  return new KubeClient({ kubeconfig, context });
}

beforeEach(async () => {
  const arrived: typeof requests = (requests = []);
  stop = new AbortController();
  directory = mkdtempSync(join(tmpdir(), 'neap-watch-'));
  server = createServer(({ url = '' }, response) => {
    arrived.push({ query: Object.fromEntries(new URLSearchParams(url.split('?')[1])), response });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  kube = clientOf(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});

afterEach(() => {
  stop.abort();
  server.close().closeAllConnections();
  rmSync(directory, { recursive: true });
});

const until = <T>(description: string, probe: () => T) => waitFor(description, probe, { timeoutMs: 10_000 });
const nextRequest = () => until('a request', () => requests.shift());
const object = (name: string, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });
const line = (type: string, object: unknown) => `${JSON.stringify({ type, object })}\n`;
const status = (code: number) => ({ kind: 'Status', code, message: `refused with ${code}` });

async function answerList(names: string[], metadata: { resourceVersion: string; continue?: string }) {
  const { query, response } = await nextRequest();
  expect(query.watch).toBeUndefined();
  response.end(JSON.stringify({ metadata, items: names.map((name) => object(name)) }));
  return query;
}

async function expectWatchFrom(resourceVersion: string): Promise<ServerResponse> {
  const { query, response } = await nextRequest();
  expect(query).toMatchObject({ watch: 'true', resourceVersion });
  response.flushHeaders();
  return response;
}

/** A watch that has listed `a` and `b` at version 5 and has its stream open. */
async function watching(options: Partial<WatchOptions<KubernetesObject, string>> = {}) {
  const errors: string[] = [];
  const watch = new Watch<KubernetesObject, string>(kube, {
    path: '/things',
    slim: ({ metadata }) => metadata?.name,
    onError: (error) => errors.push(messageOf(error)),
    ...options,
  });
  const running = watch.run(stop.signal);
  await answerList(['a', 'b'], { resourceVersion: '5' });
  return { watch, errors, running, stream: await expectWatchFrom('5'), names: () => [...watch.items.keys()] };
}

describe('a watch', () => {
  test('resumes from the last bookmark when the server ends the stream', async () => {
    const { stream, names, errors } = await watching();
    stream.end(line('DELETED', object('a', '6')) + line('BOOKMARK', { metadata: { resourceVersion: '9' } }));
    await expectWatchFrom('9');
    expect(names()).toEqual(['b']);
    expect(errors).toEqual([]);
  });

  test.each([true, false])(
    'of a forbidden kind counts as current only if it may be forbidden: %s',
    async (mayBeForbidden) => {
      const { watch, stream, errors, names } = await watching({ mayBeForbidden });
      stream.end(line('ERROR', status(403)));
      await until('the error', () => errors.length > 0);
      expect([watch.current, names()]).toEqual(mayBeForbidden ? [true, []] : [false, ['a', 'b']]);
    },
  );

  test('joins an event that is split inside a character', async () => {
    const { stream, names } = await watching();
    const bytes = Buffer.from(line('ADDED', object('c', '6')) + line('ADDED', object('é', '7')));
    const middle = bytes.indexOf('é') + 1;
    stream.write(bytes.subarray(0, middle));
    await until('the whole event', () => names().includes('c'));
    stream.end(bytes.subarray(middle));
    await expectWatchFrom('7');
    expect(names()).toEqual(['a', 'b', 'c', 'é']);
  });

  test.each([
    ['end', []],
    ['destroy', [expect.stringContaining('aborted')]],
  ] as const)('asks again for an event cut in mid-line (%s)', async (cut, reported) => {
    const { stream, names, errors } = await watching();
    stream.write(line('ADDED', object('c', '6')) + line('ADDED', object('d', '7')).slice(0, 30));
    await until('the whole event', () => names().includes('c'));
    stream[cut]();
    await expectWatchFrom('6');
    expect(errors).toEqual(reported);
  });

  test('gives up a silent stream, and is not current until another answers', async () => {
    const { watch, errors } = await watching({ silenceMs: 1000 });
    const { query, response } = await nextRequest();
    expect(query.resourceVersion).toBe('5');
    expect(watch.current).toBe(false);
    expect(errors).toEqual(['the watch of /things was silent for 1s']);
    response.flushHeaders();
    await until('the watch to be current', () => watch.current);
  });

  test.each([410, 504])('lists again after a %i, and drops nothing until a listing is whole', async (code) => {
    const { watch, stream, names } = await watching();
    stream.write(line('ERROR', status(code)));
    await answerList(['c'], { resourceVersion: '20', continue: 'more' });
    (await nextRequest()).response.writeHead(410).end(JSON.stringify(status(410)));

    expect(await answerList(['c'], { resourceVersion: '30', continue: 'more' })).not.toHaveProperty('continue');
    await until('the request for the second page', () => requests.length);
    expect([watch.current, names()]).toEqual([false, ['a', 'b', 'c']]);
    expect(await answerList(['b'], { resourceVersion: '30' })).toHaveProperty('continue', 'more');
    await expectWatchFrom('30');
    expect([watch.current, names()]).toEqual([true, ['b', 'c']]);
  });

  test('does not let a listing that is under way satisfy refresh()', async () => {
    const { watch, names, errors } = await watching();
    const first = watch.refresh();
    await until('the first listing', () => requests.length);
    const second = watch.refresh().then(names);
    await answerList(['a'], { resourceVersion: '6' });
    await first;
    await answerList(['z'], { resourceVersion: '7' });
    expect(await second).toEqual(['z']);
    expect(errors).toEqual([]);
  });

  test('keeps its stream when a callback throws', async () => {
    const { stream, names, errors } = await watching({
      slim: ({ metadata }) => {
        if (metadata?.name === 'odd') throw new Error('unreadable');
        return metadata?.name;
      },
      onChange: (after) => {
        if (!after) throw new Error('unwelcome');
      },
    });
    stream.write(
      line('ADDED', object('odd', '6')) + line('DELETED', object('a', '7')) + line('ADDED', object('c', '8')),
    );
    await until('the last event', () => names().includes('c'));
    expect(names()).toEqual(['b', 'c']);
    expect(errors).toEqual(['odd: unreadable', 'a: unwelcome']);
  });

  test('closes its stream quietly when stopped', async () => {
    const { watch, stream, running, errors } = await watching();
    stop.abort();
    await Promise.all([running, once(stream, 'close')]);
    expect([watch.current, errors]).toEqual([false, []]);
  });
});

describe('the client', () => {
  async function getAnswered(code: number, body: string) {
    const outcome = kube.get('/things/a').catch((error: unknown) => error);
    (await nextRequest()).response.writeHead(code).end(body);
    return outcome;
  }

  test("takes only the API server's own 404 to mean that an object is gone", async () => {
    expect(await getAnswered(404, JSON.stringify(status(404)))).toBeUndefined();
    expect(messageOf(await getAnswered(404, 'no route'))).toBe('HTTP 404: no route');
  });

  test('keeps the code of a refusal in plain text', async () => {
    const error = await getAnswered(429, 'Too many requests\n');
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ code: 429, message: 'HTTP 429: Too many requests' });
  });

  test('abandons a request whose answer has stalled', async () => {
    const outcome = kube.request('GET', '/things', { signal: stop.signal }).catch(messageOf);
    const { response } = await nextRequest();
    response.write('{"items":');
    stop.abort();
    await once(response, 'close');
    expect(await outcome).toMatch(/aborted/);
  });

  test('says what is wrong with a kubeconfig', () => {
    expect(() => clientOf('127.0.0.1:1')).toThrow('server must be a URL');
    expect(() => clientOf(kube.server, 'other')).toThrow('no cluster for context "other"');
    expect(() => new KubeClient({ kubeconfig: join(directory, 'absent') })).toThrow('cannot read the kubeconfig');
  });
});
