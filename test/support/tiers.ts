import { execFileSync } from 'node:child_process';
import { test } from '@jest/globals';

/** A further variant of something that `./dev test` already covers. `./dev test full` and `./dev test PATH` run it. */
export const fullTest = process.env.TEST_TIER === 'short' ? Object.assign(() => {}, { each: () => () => {} }) : test;

/** Whether the lab's Kubernetes is at least of this minor version. `./dev test oldest` runs an older one. */
export const isAtLeast = (minor) =>
  Number(/v1\.(\d+)/.exec(execFileSync('kube-apiserver', ['--version'], { encoding: 'utf8' }))[1]) >= minor;

/** A test of something that Kubernetes has done only since this minor version. */
export const testSince = (minor) => (isAtLeast(minor) ? test : test.skip);

/** The number of cases for a dear property test. `./dev test` runs the first third of them. */
export const casesFor = (all) => (process.env.TEST_TIER === 'short' ? Math.ceil(all / 3) : all);
