/** A script for `oci` that makes a policy for Neap's service accounts in each compartment that it uses. */
import { quoted } from '../../activities/boot-scripts.ts';
import { OCI_PERMISSIONS, type OciScope } from '../../model/clouds/oci/permissions.ts';
import { permissionsByScope } from '../../model/clouds/permissions.ts';
import { UserError } from '../../model/text/errors.ts';
import { type Setup, shellScript } from './setup.ts';

const FUNCTIONS = `# Takes the end of a policy's name, its compartment, and what it allows there.
allow() {
  name="neap-$cluster-$1"
  where=$2
  shift 2
  statements=
  for account in $accounts; do
    who="request.principal.type = 'workload', request.principal.cluster_id = '$id'"
    who="$who, request.principal.namespace = '$namespace', request.principal.service_account = '$account'"
    place="compartment id $where"
    case $where in ocid1.tenancy.*) place=tenancy ;; esac
    for what in "$@"; do
      statements="$statements\${statements:+, }\\"Allow any-user to $what in $place where all {$who}\\""
    done
  done
  policy=$(oci iam policy list --compartment-id "$where" --name "$name" --query 'data[0].id' --raw-output)
  if [ -n "$policy" ]; then
    oci iam policy update --policy-id "$policy" --statements "[$statements]" --version-date '' --force
  else
    oci iam policy create --compartment-id "$where" --name "$name" --description Neap --statements "[$statements]"
  fi
}

compartment=$(oci ce cluster get --region "$region" --cluster-id "$id" --query 'data."compartment-id"' --raw-output)
vcn=$(oci ce cluster get --region "$region" --cluster-id "$id" --query 'data."vcn-id"' --raw-output)
network=$(oci network vcn get --region "$region" --vcn-id "$vcn" --query 'data."compartment-id"' --raw-output)`;

const COMPARTMENTS: Record<OciScope, string> = {
  "the cluster's compartment": 'cluster "$compartment"',
  "the network's compartment": 'network "$network"',
  "the tag namespaces' compartment":
    'tags "${TAG_COMPARTMENT:?give the OCID of the compartment with the tag namespaces}"',
  "the key's compartment": 'key "${KEY_COMPARTMENT:?give the OCID of the compartment with the key}"',
};

export function ociSetup(setup: Setup): string {
  const { config } = setup;
  const { clusterId: id } = config.oci;
  const region = id?.split('.')[3];
  if (!id || !region) throw new UserError("set oci.clusterId to the cluster's whole OCID");
  return shellScript(
    setup,
    "Gives Neap what it needs in OCI. Run it with a profile for the tenancy's home region. It is safe to repeat.",
    { id, region },
    [
      FUNCTIONS,
      ...permissionsByScope<OciScope>(OCI_PERMISSIONS, config).flatMap(([scope, allowed]) => [
        '',
        `# In ${scope}.`,
        [`allow ${COMPARTMENTS[scope]}`, ...allowed.map(quoted)].join(' \\\n  '),
      ]),
    ],
  );
}
