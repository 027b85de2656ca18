/** Uses a cloud as Neap does, in a process of its own, since proxy settings and trusted authorities are per process. */
import { Compute } from 'google-auth-library';
import { pino } from 'pino';
import { KubeClient } from '../../../activities/kubernetes/api/client.ts';
import { loadCloud } from '../../../activities/load-cloud.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';

const [text, kubeconfig, nearby] = process.argv.slice(2);
const config = forLiveCluster(parseConfig(text, 'test'), 'test');
const kube = new KubeClient({ kubeconfig });
const cloud = await loadCloud({ kube, config: () => config, log: pino({ level: 'warn' }, process.stderr) });
const findings = await cloud.diagnose();
await kube.get('/version');
// As GKE's and OKE's workload identities get their tokens.
if (config.cloud === 'gke') await new Compute().getAccessToken();
if (config.cloud === 'oke') await fetch(`${nearby}/resourcePrincipalSessionTokens`);
process.stdout.write(JSON.stringify(findings), () => process.exit());
