// Loaded into every thread of the process that is measured. It forces no collection, which would lower the resident size.
import { constants, PerformanceObserver } from 'node:perf_hooks';
import process from 'node:process';
import { getHeapStatistics } from 'node:v8';
import { threadId } from 'node:worker_threads';

new PerformanceObserver((list) => {
  if (!list.getEntries().some(({ detail }) => detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR)) return;
  const heapMiB = getHeapStatistics().used_heap_size / 2 ** 20;
  process.stdout.write(`${JSON.stringify({ event: 'Collected', threadId, heapMiB })}\n`);
}).observe({ entryTypes: ['gc'] });
