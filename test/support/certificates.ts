import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes a new self-signed certificate and its key into the folder, over the last. */
export function issueCertificate(directory, name = 'IP:127.0.0.1') {
  const [cert, key] = ['own.crt', 'own.key'].map((file) => join(directory, file));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`;
  const extensions = ['-addext', `subjectAltName=${name}`, '-addext', 'basicConstraints=critical,CA:FALSE'];
  execFileSync('openssl', [...request.split(' '), ...extensions, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  return { cert, key, ca: readFileSync(cert) };
}
