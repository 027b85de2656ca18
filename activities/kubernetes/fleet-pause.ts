/** Writes the fleet's pauses to the state ConfigMap, where every eviction pass reads them. */
import type { PauseScope } from '../../model/messages/fleet.ts';
import { STATE_NAME } from '../../model/kubernetes/keys.ts';
import { describeMark, type Mark, markAfter, markValue } from '../../model/stored/mark.ts';
import type { Dependencies } from '../dependencies.ts';
import { writeKeys } from './api/config-maps.ts';
import { logEvent, recordStateEvent } from './events.ts';
import { readState } from './state.ts';
import { FLEET_ID } from '../../model/messages/names.ts';
import { PAUSE_KEYS } from '../../model/stored/state.ts';

const WORDING = {
  fleet: { subject: 'the fleet', paused: 'Paused', resumed: 'Resumed' },
  evictions: { subject: 'evictions', paused: 'EvictionsPaused', resumed: 'EvictionsResumed' },
};

/** Returns the pause that is then in force. The stored one stays if it lasts longer, and goes if it has ended. */
export async function recordPause(
  tools: Pick<Dependencies, 'kube' | 'config' | 'log' | 'history'>,
  scope: PauseScope,
  asked: Mark | false,
): Promise<{ inForce?: Mark }> {
  const { namespace } = tools.config();
  const stored = await readState(tools.kube, namespace);
  const before = scope === 'fleet' ? stored.pause : stored.evictionPause;
  const after = markAfter(before, asked, Date.now());
  if (describeMark(after) === describeMark(before) && !after === !before) return { inForce: before };

  const keys = PAUSE_KEYS[scope];

  await writeKeys(
    tools.kube,
    { namespace, name: STATE_NAME },
    {
      [keys.value]: after ? markValue(after) : 'false',
      [keys.reason]: after?.reason ?? '',
      ...(!(before && after) && { [keys.since]: new Date().toISOString() }),
    },
  );

  const { subject, paused, resumed } = WORDING[scope];
  const what = after
    ? `Paused ${subject}${describeMark({ untilMs: after.untilMs })}`
    : `Resumed ${subject}${asked ? ', as the pause has run out' : ''}`;
  const { reason } = after ?? before ?? {};
  const event = {
    type: 'Normal',
    reason: after ? paused : resumed,
    message: `${what}${describeMark({ reason })}.`,
  } as const;
  logEvent(tools, event);
  await Promise.all([
    recordStateEvent(tools, namespace, event),
    tools.history.record({ kind: 'pause', what, reason, workflowId: FLEET_ID }),
  ]);
  return { inForce: after };
}
