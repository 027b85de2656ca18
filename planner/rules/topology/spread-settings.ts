import type { SpreadSettings } from '../../../model/config/spread.ts';
import type { Labels } from '../../../model/catalog/offering.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../model/snapshot.ts';

const ON: SpreadSettings = { zones: true, nodes: true };

/** The settings for the pods on a node with these labels: its profile's, or else the cluster's. */
export function spreadSettingsOf({
  spread = ON,
  catalogs,
}: Pick<Snapshot, 'spread' | 'catalogs'>): (labels: Labels) => SpreadSettings {
  const byProfile = new Map(catalogs.map(({ profile }) => [profile.name, { ...spread, ...profile.spread }]));
  return (labels) => byProfile.get(labels[LABEL.profile] ?? '') ?? spread;
}
