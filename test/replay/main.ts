// `replay [BUNDLE]` runs the recorded histories through the workflow code, or through BUNDLE until one fails.
// `add FOLDER` takes what is new from a recording.
import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { keepHistories, RECORDED, recordedIn } from './recording.ts';

const [command, path] = process.argv.slice(2);

if (command === 'add') {
  console.log(`Added ${keepHistories(recordedIn(path), RECORDED)} histories to ${RECORDED}`);
} else {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const codePath = path ?? fileURLToPath(new URL('../../dist/workflows/bundle.js', import.meta.url));
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { codePath } },
    recordedIn(RECORDED),
  )) {
    console.log(JSON.stringify({ workflowId, error: error?.message }));
    if (error && path) break;
  }
}
