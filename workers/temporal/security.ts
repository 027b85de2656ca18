/** TLS, client certificates and API keys for Temporal, from the variables that its own CLI reads. */
import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import { messageOf, UserError } from '../../model/text/errors.ts';

export interface TemporalSecurity {
  tls: TLSConfig | false;
  apiKey?: string;
}

export function temporalSecurity(env: NodeJS.ProcessEnv = process.env): TemporalSecurity {
  const setting = (name: string) => env[name]?.trim() || undefined;
  const file = (name: string) => {
    const path = setting(name);
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      throw new UserError(`cannot read the file of ${name}: ${messageOf(error)}`);
    }
  };

  const apiKey = setting('TEMPORAL_API_KEY');
  // Checked here, because gRPC's error about an invalid header would quote the key.
  if (apiKey && !/^[\x21-\x7e]+$/.test(apiKey)) throw new UserError('TEMPORAL_API_KEY must be one word of ASCII');
  const [crt, key] = [file('TEMPORAL_TLS_CLIENT_CERT_PATH'), file('TEMPORAL_TLS_CLIENT_KEY_PATH')];
  if (!crt !== !key) throw new UserError('set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH');
  const tls = {
    serverRootCACertificate: file('TEMPORAL_TLS_SERVER_CA_CERT_PATH'),
    serverNameOverride: setting('TEMPORAL_TLS_SERVER_NAME'),
    clientCertPair: crt && key && { crt, key },
  };

  const implied = String(apiKey !== undefined || Object.values(tls).some(Boolean));
  const wanted = setting('TEMPORAL_TLS')?.toLowerCase() ?? implied;
  if (!/^(true|false|1|0)$/.test(wanted)) throw new UserError('TEMPORAL_TLS must be true or false');
  return { tls: /^(true|1)$/.test(wanted) && tls, apiKey };
}
