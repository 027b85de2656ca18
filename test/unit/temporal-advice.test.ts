import { expect, test } from '@jest/globals';
import { LOCAL_TEMPORAL } from '../../cli/commands/options.ts';
import { withAdvice } from '../../cli/temporal.ts';
import { UserError } from '../../model/text/errors.ts';
import { TemporalUnreachable } from '../../workers/temporal/client.ts';

test('a command that finds no Temporal at the default address says how to reach the one in the cluster', () => {
  const unreachable = new TemporalUnreachable('cannot reach Temporal');
  expect(withAdvice(unreachable, LOCAL_TEMPORAL).message).toMatch(
    /^cannot reach Temporal\nSet TEMPORAL_ADDRESS .* kubectl -n neap exec deploy\/neap-worker -- neap/,
  );
  expect(withAdvice(unreachable, 'temporal-frontend.temporal.svc:7233')).toBe(unreachable);
  const refused = new UserError('refused');
  expect(withAdvice(refused, LOCAL_TEMPORAL)).toBe(refused);
});
