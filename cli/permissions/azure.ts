/** A script for `az` that makes Neap's managed identity, and assigns it a custom role on each scope. */
import { quoted } from '../../activities/boot-scripts.ts';
import { AZURE_PERMISSIONS, type AzureScope } from '../../model/clouds/azure/permissions.ts';
import { permissionsByScope } from '../../model/clouds/permissions.ts';
import { UserError } from '../../model/text/errors.ts';
import { type Setup, shellScript } from './setup.ts';

const FUNCTIONS = `describe() {
  az aks show --subscription "$subscription" --resource-group "$group" --name "$cluster" --query "$1" --output tsv
}

identity() {
  az identity "$@" --subscription "$subscription" --resource-group "$group" --output tsv
}

# Takes the end of a role's name, its actions, and the scopes to assign it on. Roles' names are unique in the tenant.
grant() {
  role="Neap $principal $1"
  actions=$2
  shift 2
  [ $# -gt 0 ] || return 0
  scopes=$(for scope in "$@"; do echo "$scope" | cut -d / -f 1-3; done | sort -u | sed 's/.*/"&"/' | paste -s -d , -)
  verb=update
  found=$(az role definition list --subscription "$subscription" --name "$role" --query '[].name' --output tsv)
  if [ -z "$found" ]; then verb=create; fi
  az role definition "$verb" --subscription "$subscription" --output none --role-definition \\
    "{\\"Name\\": \\"$role\\", \\"Description\\": \\"For $cluster\\", \\"Actions\\": [$actions], \\"AssignableScopes\\": [$scopes]}"
  for scope in "$@"; do
    # A new role takes a while to be known everywhere.
    tries=0
    until az role assignment create --role "$role" --scope "$scope" --output none \\
      --assignee-object-id "$principal" --assignee-principal-type ServicePrincipal; do
      tries=$((tries + 1))
      [ $tries -lt 12 ]
      sleep 10
    done
  done
}

issuer=$(describe oidcIssuerProfile.issuerUrl)
: "\${issuer:?turn on the OIDC issuer and workload identity for the cluster}"
id=$(describe id)
nodes=$(describe nodeResourceGroup)
subnets=$(describe "agentPoolProfiles[?mode=='System'] | [0].[vnetSubnetId, podSubnetId] | [?@]")
principal=$(identity create --name "neap-$cluster" --query principalId)
for account in $accounts; do
  identity federated-credential create --identity-name "neap-$cluster" --name "$account" --issuer "$issuer" \\
    --subject "system:serviceaccount:$namespace:$account" --audiences api://AzureADTokenExchange >/dev/null
done`;

export function azureSetup(setup: Setup): string {
  const { config } = setup;
  const { subscription = process.env.AZURE_SUBSCRIPTION_ID, resourceGroup: group } = config.azure;
  if (!subscription || !group)
    throw new UserError('set azure.subscription and azure.resourceGroup, to find the cluster');
  const settings = config.profiles.map(({ azure }) => azure);
  const listed = (ids: (string | undefined)[]) => [...new Set(ids)].flatMap((id) => (id ? quoted(id) : []));
  const scopes: Record<AzureScope, [role: string, ...scopes: string[]]> = {
    'the cluster': ['cluster', '"$id"'],
    "the nodes' resource group": ['nodes', '"/subscriptions/$subscription/resourceGroups/$nodes"'],
    'the subscription': ['subscription', '"/subscriptions/$subscription"'],
    "the nodes' subnets": ['subnets', '$subnets', ...listed(settings.flatMap((each) => [each.subnet, each.podSubnet]))],
    'the capacity reservation groups': [
      'reservations',
      ...listed(settings.flatMap((each) => each.capacityReservationGroups ?? [])),
    ],
  };
  return shellScript(
    setup,
    "Gives Neap what it needs in Azure, and prints the chart's value identity. It is safe to repeat.",
    { subscription, group },
    [
      FUNCTIONS,
      ...permissionsByScope(AZURE_PERMISSIONS, config).flatMap(([scope, actions]) => {
        const [role, ...ids] = scopes[scope];
        const json = actions.map((action) => `\n  ${JSON.stringify(action)}`).join();
        return ['', `# On ${scope}.`, `grant ${role} ${quoted(json)} ${ids.join(' ')}`];
      }),
      '',
      'client=$(identity show --name "neap-$cluster" --query clientId)',
      'echo "identity: $client"',
    ],
  );
}
