import { readStatus } from '../../activities/kubernetes/status.ts';
import type { Status } from '../../model/stored/status.ts';
import { type ClusterOptions, withCluster } from '../cluster.ts';
import { findNamespace } from '../namespace.ts';

const PATIENCE_MS = 1000;

/**
 * The leader's status, if the cluster gives it soon after `reading` has ended. The history takes only the UI's address,
 * the names of Nodes and the note on prices from it, and is shown without.
 */
export function publishedStatus(
  options: ClusterOptions & { neapNamespace?: string },
  reading: Promise<unknown>,
): Promise<Status | undefined> {
  return withCluster(options, async (kube) => {
    const giveUpSoon = () => void setTimeout(() => kube.close(), PATIENCE_MS).unref();
    reading.then(giveUpSoon, giveUpSoon);
    const namespace = options.neapNamespace ?? (await findNamespace(kube));
    return namespace === undefined ? undefined : readStatus(kube, namespace);
  }).catch(() => undefined);
}
