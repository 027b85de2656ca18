/** `neap run --observe --record`: follows the cluster's pods, and keeps a trace of them. It only lists and watches. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod, V1ReplicaSet, V1StatefulSet } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import type { KubeClient } from '../../activities/kubernetes/api/client.ts';
import { Watch } from '../../activities/kubernetes/api/watch.ts';
import type { Config } from '../../model/config/config.ts';
import { SUPPORTING_KINDS } from '../../model/kubernetes/supporting-objects.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { counted } from '../../model/text/wording.ts';
import { LONGEST_RUN_MS } from '../simulate/simulation.ts';
import { type RecordedPod, recordedPod } from './recorded-pod.ts';
import { Recording } from './recording.ts';
import type { TraceFile } from './trace-file.ts';

/** A save writes the whole file, so a larger file is saved less often: once in ten seconds for each megabyte. */
const SAVED_BYTES_PER_MS = 100;
const MIN_SAVE_MS = 1000;

interface RecorderOptions {
  kube: KubeClient;
  file: TraceFile;
  filter: Config['pods'];
  log: Logger;
}

function watchesOf({ kube, filter, log }: RecorderOptions, recording: Recording) {
  const onError = (error: unknown) => log.warn(`Recording: ${messageOf(error)}`);
  const controllers = (['ReplicaSet', 'StatefulSet'] as const).map(
    (kind) =>
      new Watch<V1ReplicaSet | V1StatefulSet, number>(kube, {
        path: SUPPORTING_KINDS[kind].path,
        slim: ({ spec }) => spec?.replicas ?? 1,
        onChange: (after, before, key) => {
          if (after !== before) recording.scaled(key.replace('/', `/${kind}/`), after);
        },
        onError,
      }),
  );
  // Unlike the observer's own watch, this one keeps finished pods: their status says when they ended.
  const pods = new Watch<V1Pod, RecordedPod>(kube, {
    path: '/api/v1/pods',
    slim: (pod) => recordedPod(pod, filter),
    onChange: (after, before) => recording.podChanged(after, before),
    onError,
  });
  return [...controllers, pods];
}

/** Resolves once the file has the pods that exist. Disposing of the result saves it for the last time. */
export async function startRecorder(options: RecorderOptions, stop: AbortSignal): Promise<AsyncDisposable> {
  const { file, log } = options;
  const recording = new Recording();
  const over = new AbortController();
  const signal = AbortSignal.any([stop, over.signal]);
  const watches = watchesOf(options, recording);
  const listed = Promise.all(watches.map((watch) => watch.refresh()));
  const watching = Promise.all(watches.map((watch) => watch.run(signal)));
  let savedMs = 0;
  let failure: string | undefined;

  async function save(): Promise<void> {
    const atMs = recording.elapsedMs;
    try {
      if ((await file.save(recording.take())) === 'saved') savedMs = atMs;
      else {
        over.abort();
        log.warn({ event: 'TraceFull' }, `${file.path} is as large as a trace may be, so the recording ends here`);
      }
      failure = undefined;
    } catch (error) {
      const message = `cannot save ${file.path}: ${messageOf(error)}`;
      if (message !== failure) log.warn(`Recording: ${message}`);
      failure = message;
    }
  }

  async function keepSaving(): Promise<void> {
    while (!over.signal.aborted) {
      const waitMs = Math.max(MIN_SAVE_MS, (file.saved?.bytes ?? 0) / SAVED_BYTES_PER_MS);
      await sleep(waitMs, undefined, { signal }).catch(() => undefined);
      const isLast = signal.aborted;
      if (recording.changed || failure || isLast) await save();
      if (isLast) break;
    }
    await watching;
  }

  await Promise.race([listed, watching]);
  if (!stop.aborted) log.info({ event: 'Recording' }, `Recording a trace to ${file.path}`);
  await save();
  const saving = keepSaving();
  return {
    async [Symbol.asyncDispose]() {
      over.abort();
      await saving;
      if (failure) throw new UserError(failure);
      const [rows, seconds] = [file.saved?.rows ?? 0, savedMs / 1000];
      const duration = formatDuration(Math.min(LONGEST_RUN_MS, Math.max(1000, savedMs)));
      const advice = `Play them with: neap simulate --trace ${file.path} --duration ${duration}`;
      log.info({ event: 'Recorded', rows, seconds }, `Recorded ${counted(rows, 'row')}. ${advice}`);
    },
  };
}
