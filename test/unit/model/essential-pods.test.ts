import { expect, test } from '@jest/globals';
import { configSchema } from '../../../model/config/config.ts';
import { isEssential } from '../../../model/disruption/essential-pods.ts';

const PODS = [
  { namespace: 'data', labels: { app: 'postgres' } },
  { namespace: 'data', labels: { app: 'web' } },
  { namespace: 'shop', labels: { app: 'postgres' } },
];

test.each([
  [[], [false, false, false]],
  [[{ namespace: 'data' }], [true, true, false]],
  [[{ labels: { app: 'postgres' } }], [true, false, true]],
  [[{ namespace: 'data', labels: { app: 'postgres' } }], [true, false, false]],
])('drain.essentialPods: %j selects %j', (essentialPods, selected) => {
  const config = configSchema.parse({ drain: { essentialPods } });
  expect(PODS.map((pod) => isEssential(pod, config))).toEqual(selected);
});
