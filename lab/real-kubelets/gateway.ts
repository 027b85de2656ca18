/**
 * The program that holds the machines' network namespace, and is the only way into it and out of it. It listens on the
 * Unix socket that its argument names:
 * - `CONNECT host:port` opens a connection inside;
 * - `POST /?host&port&socket` listens inside, and passes each connection on to another Unix socket.
 */
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { splice } from './splice.ts';

const server = createHttpServer((request, response) => {
  const query = new URL(request.url ?? '', 'http://gateway').searchParams;
  createServer((inside) => splice(inside, connect(query.get('socket') ?? '')))
    .on('error', (error) => response.writeHead(500).end(error.message))
    .listen(Number(query.get('port')), query.get('host') ?? '', () => response.end());
});

server.on('connect', (request, outside) => {
  const { hostname, port } = new URL(`tcp://${request.url}`);
  const inside = connect(Number(port), hostname);
  const refuse = () => outside.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  outside.on('error', () => inside.destroy());
  inside.once('error', refuse).once('connect', () => {
    inside.off('error', refuse);
    outside.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(inside, outside);
  });
});

server.listen(process.argv[2], () => console.log('listening'));
