/** Karpenter's AKSNodeClass, as the `azure`, `kubelet` and kernel settings of a profile. */
import { AKS_SYSCTLS } from '../../model/clouds/azure/kernel.ts';
import { ULTRA_SSD_LABEL } from '../../model/clouds/azure/sku-labels.ts';
import type { ConfigPath, Draft } from './draft.ts';
import type { Target } from './profile.ts';
import { listed } from './requirements.ts';
import type { Setting } from './setting.ts';

/** The API server writes these into a class that has a `kubelet`. */
const KUBELET_DEFAULTS = {
  cpuCFSQuota: 'true',
  cpuCFSQuotaPeriod: '100ms',
  cpuManagerPolicy: 'none',
  topologyManagerPolicy: 'none',
  containerLogMaxFiles: '5',
  containerLogMaxSize: '50Mi',
};

function carryKernel(draft: Draft, linux: Setting, profile: ConfigPath): void {
  for (const [field, setting] of linux.at('sysctls').entries) {
    const name = AKS_SYSCTLS.find((each) => each.replace(/[-_.]/g, '') === field.toLowerCase());
    const { value } = setting;
    if (name) draft.carry(setting, [...profile, 'sysctls', name], typeof value === 'boolean' ? Number(value) : value);
  }
  for (const file of ['Enabled', 'Defrag']) {
    const path = `/sys/kernel/mm/transparent_hugepage/${file.toLowerCase()}`;
    draft.carry(linux.at(`transparentHugePage${file}`), [...profile, 'sysfs', path]);
  }
}

export function carryAksNodeClass(draft: Draft, nodeClass: Setting, { path, requirements }: Target): void {
  const [spec, azure] = [nodeClass.at('spec'), [...path, 'azure']];
  const image = spec.at('imageFamily');
  draft.carry(image, [...azure, 'osSku'], image.text.replace(/\d+$/, ''));
  if (/\d$/.test(image.text)) image.drop('the family is carried, and not its release, which AKS chooses');
  draft.carry(spec.at('osDiskSizeGB'), [...azure, 'diskGiB']);
  draft.carry(spec.at('vnetSubnetID'), [...azure, 'subnet']);
  draft.carry(spec.at('artifactStreaming', 'enabled'), [...azure, 'artifactStreaming']);
  draft.carry(spec.at('maxPods'), [...path, 'kubelet', 'maxPods']);
  // Azure allows no "/" in the name of a tag, and Karpenter replaces it in the same way.
  for (const [key, tag] of spec.at('tags').entries) draft.carryEntry(tag, [...azure, 'tags', key.replaceAll('/', '_')]);
  if (listed(requirements, ULTRA_SSD_LABEL)?.includes('true')) draft.set([...azure, 'ultraSsd'], true);
  carryKernel(draft, spec.at('linuxOSConfig'), path);

  spec.at('kubelet').beyond(KUBELET_DEFAULTS);
  spec.at('gpu').beyond({ mode: 'Driver' });
  spec.beyond({ fipsMode: 'Disabled' });
}
