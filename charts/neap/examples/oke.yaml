# The policy names the service accounts neap-dispatcher and neap-worker, so there is no `identity`.
image:
  repository: registry.example.com/neap
config:
  cloud: oke
  cluster: production
  oci:
    clusterId: ocid1.cluster.oc1.phx.aaaaaaaaexample
  limits:
    dollarsPerHour: 50
