/** The blockers whose wording differs for a node that a migration empties. */
import type { Blocker } from '../../model/disruption/blockers.ts';

const REMEDIES: Partial<Record<Blocker['kind'], string>> = {
  'essential-pod':
    'Neap could not finish a drain after evicting it. Move it yourself, to a node group that stays, or leave this node out of the migration.',
  retry: 'Its Events say why. To try now, run: neap migrate resume',
};

export const forOldNode = (blocker: Blocker): Blocker => ({
  ...blocker,
  remedy: REMEDIES[blocker.kind] ?? blocker.remedy,
});

export const NO_BUDGET: Blocker = {
  kind: 'budget',
  detail: 'a budget of 0 for drift or migration lets no node be emptied',
  remedy: 'Raise it in disruption.budgets while the migration runs, or empty each node with "neap drain".',
};

export const daemonSetBlocker = (id: string, why: string): Blocker => ({
  kind: 'daemon-set',
  detail: `DaemonSet ${id} would run on no new node: ${why}`,
  remedy: `Give a profile what it selects, or change the DaemonSet. If the new nodes do not need it, start the migration with --without-daemonset ${id}.`,
});
