/** moto, an imitation of AWS that was not written for Neap, on a loopback port. */
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../../lab/processes/ports.ts';
import { Processes } from '../../lab/processes/processes.ts';
import { untilUp } from '../../lab/processes/startup.ts';
import { installPart } from './parts.ts';

/** `client` is the configuration for any of the SDK's clients. */
export async function startMoto() {
  const program = join(await installPart('moto'), 'bin/moto_server');
  const port = await freePort();
  const processes = new Processes();
  let listens = false;
  const server = processes.spawn('moto', program, ['--host', LOOPBACK, '--port', String(port)], {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    onLine: (line) => (listens ||= line.includes('Running on')),
  });
  await untilUp([server], 'it to listen', () => listens).catch(async (error) => {
    await processes.stop();
    throw error;
  });
  const endpoint = `http://${LOOPBACK}:${port}`;
  const client = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'lab', secretAccessKey: 'lab' } };
  return { endpoint, client, stop: () => processes.stop() };
}
