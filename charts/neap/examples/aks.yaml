image:
  repository: registry.example.com/neap
# The client id of a managed identity, with a federated credential for each of neap-dispatcher and neap-worker.
identity: 00000000-0000-0000-0000-000000000000
tolerations:
  - { key: CriticalAddonsOnly, operator: Exists }
config:
  cloud: aks
  cluster: production
  azure:
    subscription: 00000000-0000-0000-0000-000000000000
    resourceGroup: my-group
  limits:
    dollarsPerHour: 50
