/** `neap migrate status`: read from the state ConfigMap and the Nodes, so it needs neither Temporal nor a dispatcher. */
import { setTimeout as sleep } from 'node:timers/promises';
import { readState } from '../../activities/kubernetes/state.ts';
import { progressParagraphs } from '../../model/migration/progress-text.ts';
import { progressOf } from '../../model/migration/progress.ts';
import { hasEnded } from '../../model/migration/phases.ts';
import { UserError } from '../../model/text/errors.ts';
import { paragraphs } from '../../model/text/wording.ts';
import { type ClusterOptions, withCluster } from '../cluster.ts';
import { findNamespace } from '../namespace.ts';
import { print } from '../output.ts';
import { listNodes } from '../../activities/kubernetes/nodes/nodes.ts';

/** The worker's role may list Nodes and not watch them. A long listing is followed by a long rest. */
const LEAST_REST_MS = 2000;
const REST_FACTOR = 5;

export interface ProgressOptions extends ClusterOptions {
  neapNamespace?: string;
  watch?: boolean;
  output: 'text' | 'json';
}

export function statusCommand({ watch, output, ...options }: ProgressOptions): Promise<void> {
  return withCluster(options, async (kube) => {
    const namespace = options.neapNamespace ?? (await findNamespace(kube));
    for (let shown = ''; ;) {
      const startMs = Date.now();
      const migration = namespace === undefined ? undefined : (await readState(kube, namespace)).migration;
      if (!migration) throw new UserError('no migration has been started in this cluster');
      const progress = progressOf(migration, await listNodes(kube));
      const text =
        output === 'json'
          ? JSON.stringify(progress, undefined, watch ? undefined : 2)
          : paragraphs(progressParagraphs(progress)) + (watch ? '\n' : '');
      if (text !== shown) print((shown = text));
      const failed = progress.phase === 'stopped' || (watch && progress.phase === 'cancelled');
      if (!watch || failed || hasEnded(progress)) return void (process.exitCode = failed ? 1 : 0);
      await sleep(Math.max(LEAST_REST_MS, REST_FACTOR * (Date.now() - startMs)));
    }
  });
}
