import type { Finding } from '../../model/clouds/provider.ts';
import type { ExpanderSettings } from '../../model/config/expander.ts';
import { attempt } from '../findings.ts';
import { ExpanderClient } from './client.ts';

/** A failure is only a warning, since Neap's own choice then stands. */
export async function diagnoseExpander(settings: ExpanderSettings): Promise<Finding[]> {
  const client = new ExpanderClient(settings);
  const finding = await attempt(`reach ${settings.address}`, client.reach(settings.timeout), 'warning');
  client.close();
  return [finding];
}
