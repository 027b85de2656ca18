// Keeps every test, and every process that a test starts, away from the user's clusters and cloud accounts.
import { devNull } from 'node:os';

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|GOOGLE_|GCLOUD_|CLOUDSDK_|AZURE_|OCI_|TEMPORAL_|KUBERNETES_|NEAP_)|^(https?|all|no)_proxy$/i.test(name))
    Reflect.deleteProperty(process.env, name);
}
Object.assign(process.env, {
  KUBECONFIG: devNull,
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_ACCESS_KEY_ID: 'lab',
  AWS_SECRET_ACCESS_KEY: 'lab',
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
});
