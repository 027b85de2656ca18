/** A script for `gcloud` that makes Neap's custom roles, and grants them to its Kubernetes service accounts. */
import { quoted } from '../../activities/boot-scripts.ts';
import { GCP_PERMISSIONS, type GcpScope } from '../../model/clouds/gcp/permissions.ts';
import { permissionsByScope } from '../../model/clouds/permissions.ts';
import { UserError } from '../../model/text/errors.ts';
import { type Setup, shellScript } from './setup.ts';

const FUNCTIONS = `describe() {
  gcloud container clusters describe "$cluster" --project "$project" --location "$location" --format "value($1)"
}

# Takes a project, a role's id and its permissions.
define() {
  verb=create
  if gcloud iam roles describe "$2" --project "$1" >/dev/null 2>&1; then verb=update; fi
  gcloud iam roles "$verb" "$2" --project "$1" --title "$2" --stage GA --permissions "$3" --quiet
}

# Takes a role, and the gcloud command that binds it.
grant() {
  role=$1
  shift
  for account in $accounts; do
    gcloud "$@" --role "$role" --member "$principal/sa/$account" --condition None >/dev/null
  done
}

number=$(gcloud projects describe "$project" --format 'value(projectNumber)')
pool=$(describe workloadIdentityConfig.workloadPool)
: "\${pool:?turn on Workload Identity Federation for the cluster}"
principal="principal://iam.googleapis.com/projects/$number/locations/global/workloadIdentityPools/$pool/subject/ns/$namespace"`;

const define = (project: string, role: string, permissions: string[]) =>
  `define ${project} ${role} "\\\n${permissions.join(',\\\n')}"`;

const inProject = (project: string, role: string, permissions: string[]) => [
  define(project, role, permissions),
  `grant projects/${project}/roles/${role} projects add-iam-policy-binding ${project}`,
];

export function gcpSetup(setup: Setup): string {
  const { config } = setup;
  const { cluster, gcp, profiles } = config;
  const { project, location } = gcp;
  if (!project || !location) throw new UserError('set gcp.project and gcp.location, to find the cluster on GKE');
  // A role's id has no hyphens, and at most 64 characters.
  const role = `neap_${cluster.replaceAll('-', '_')}`.slice(0, 50);
  const reservations = profiles.flatMap((profile) => profile.gcp.reservations ?? []);
  const owners = new Set(reservations.map((name) => /^projects\/([^/]+)/.exec(name)?.[1] ?? project));
  const nodeAccounts = new Set(profiles.map(({ gcp: { serviceAccount: own } }) => (own ? quoted(own) : '"$nodes"')));

  const steps: Record<GcpScope, (permissions: string[]) => string[]> = {
    'the project': (permissions) => inProject('"$project"', role, permissions),
    'the projects with reservations': (permissions) =>
      [...owners].flatMap((owner) => inProject(quoted(owner), `${role}_reservations`, permissions)),
    // A custom role is good only in its own project, and a service account may be in another.
    "the nodes' service accounts": () => [
      `nodes=$(describe 'nodePools[0].config.serviceAccount')`,
      'if [ "${nodes:-default}" = default ]; then nodes="$number-compute@developer.gserviceaccount.com"; fi',
      ...[...nodeAccounts].map(
        (account) =>
          `grant roles/iam.serviceAccountUser iam service-accounts add-iam-policy-binding ${account} --project "$project"`,
      ),
    ],
  };
  return shellScript(
    setup,
    `Gives Neap what it needs in Google Cloud. It is safe to repeat. Leave the chart's value identity empty.`,
    { project, location },
    [
      FUNCTIONS,
      ...permissionsByScope<GcpScope>(GCP_PERMISSIONS, config).flatMap(([scope, permissions]) => [
        '',
        `# On ${scope}.`,
        ...steps[scope](permissions),
      ]),
      '',
      '# Prices, and the checks of neap doctor.',
      'gcloud services enable cloudbilling.googleapis.com cloudresourcemanager.googleapis.com iam.googleapis.com --project "$project"',
    ],
  );
}
