import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { startRig } from './rig.ts';

/** Runs a set of fault tests on one lab. After each, every invariant must have held and all must go again. */
export function underFaults(cloud, tests): void {
  let rig;
  beforeAll(async () => void (rig = await startRig({ cloud })));
  afterEach(async () => {
    rig.cloud.faults.clear();
    await rig.cleanUp();
    await rig.configure();
    await rig.check.settled();
    expect(await rig.check.verdict()).toEqual([]);
  }, 360_000);
  afterAll(() => rig?.stop());
  tests(() => rig, cloud);
}
