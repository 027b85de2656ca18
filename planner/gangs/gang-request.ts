import type { GangSubject } from '../../model/messages/gang.ts';
import type { GangDemand } from './gang-plan.ts';

/** What a ProvisioningRequest or a YuniKorn application asks for now. */
export interface GangRequest extends Pick<GangDemand, 'kind' | 'pods' | 'topology'> {
  subject: GangSubject;
  sinceMs: number;
  /** When it fails for good. */
  validUntilMs?: number;
  /** It fails for good at the first miss. */
  noRetry?: boolean;
  /** Why it cannot be planned yet, as in "waiting for …". */
  awaits?: string;
}
