// Loaded into the process that is measured. Each SIGUSR2 prints the event loop's delay since the one before.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import process from 'node:process';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const delay = monitorEventLoopDelay({ resolution: 10 });
  delay.enable();
  process.on('SIGUSR2', () => {
    const figures = { p99Ms: delay.percentile(99) / 1e6, longestMs: delay.max / 1e6 };
    const peakMiB = process.resourceUsage().maxRSS / 1024;
    process.stdout.write(`${JSON.stringify({ event: 'Probe', ...figures, peakMiB })}\n`);
    delay.reset();
  });
}
