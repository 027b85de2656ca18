import { unwatchFile, watchFile } from 'node:fs';

/** Polling sees through the symbolic link that Kubernetes swaps when a mounted ConfigMap or Secret changes. */
export function followFile(path: string, stop: AbortSignal, onChange: () => void): void {
  watchFile(path, { interval: 500, persistent: false }, onChange);
  stop.addEventListener('abort', () => unwatchFile(path, onChange));
}
