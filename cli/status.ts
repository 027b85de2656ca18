/** `neap status`: what the leader has last published. It needs neither Temporal nor the cloud. */
import type { V1ConfigMap } from '@kubernetes/client-node';
import { configMapsPath } from '../activities/kubernetes/api/config-maps.ts';
import { readStatus, statusIn } from '../activities/kubernetes/status.ts';
import { Watch } from '../activities/kubernetes/api/watch.ts';
import { formatDuration } from '../model/text/duration.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { STATUS_NAME } from '../model/kubernetes/keys.ts';
import { statusText } from '../model/stored/status-text.ts';
import { isOverdue, type Status, STATUS_HEARTBEAT_MS } from '../model/stored/status.ts';
import { type ClusterOptions, withCluster } from './cluster.ts';
import { findNamespace } from './namespace.ts';
import { print, warn } from './output.ts';

export interface StatusOptions extends ClusterOptions {
  neapNamespace?: string;
  temporalUi?: string;
  watch?: boolean;
  output: 'table' | 'json';
}

/** Returns whether the status is recent and Neap has not stopped. */
function show(found: Status, { output, watch, temporalUi }: StatusOptions): boolean {
  const status = { ...found, temporal: { ...found.temporal, ui: temporalUi ?? found.temporal.ui } };
  if (output === 'json') print(JSON.stringify(status, undefined, watch ? undefined : 2));
  else {
    if (watch) console.clear();
    print(statusText(status) + (watch ? '\n' : ''));
  }
  const ageMs = Date.now() - Date.parse(status.updatedAt);
  const stale = status.stopped === undefined && isOverdue(status, Date.now());
  if (stale) warn(`this is ${formatDuration(ageMs)} old; is a dispatcher running?`);
  return !stale && status.stopped === undefined;
}

export function statusCommand(options: StatusOptions, stop: AbortSignal): Promise<void> {
  return withCluster(options, async (kube) => {
    const namespace = options.neapNamespace ?? (await findNamespace(kube));
    const first = namespace === undefined ? undefined : await readStatus(kube, namespace);
    if (namespace === undefined || !first)
      throw new UserError(`no dispatcher has published a status in ${namespace ?? 'this cluster'}; is one leading?`);
    const healthy = show(first, options);
    if (!options.watch) return void (process.exitCode = healthy ? 0 : 1);

    let shown = first;
    const overdue = setInterval(() => show(shown, options), 2.5 * STATUS_HEARTBEAT_MS);
    await new Watch<V1ConfigMap, Status>(kube, {
      path: configMapsPath(namespace),
      query: { fieldSelector: `metadata.name=${STATUS_NAME}` },
      slim: statusIn,
      onChange(status) {
        if (!status || (status.updatedAt === shown.updatedAt && status.stopped === shown.stopped)) return;
        show((shown = status), options);
        overdue.refresh();
      },
      onError: (error) => warn(`watching the status: ${messageOf(error)}`),
    }).run(stop);
    clearInterval(overdue);
  });
}
