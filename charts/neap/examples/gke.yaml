image:
  repository: registry.example.com/neap
# The script of `neap permissions` grants the roles to the Kubernetes service accounts, which needs no `identity`.
# To act as a Google service account of your own instead:
# identity: neap@my-project.iam.gserviceaccount.com
nodeSelector:
  iam.gke.io/gke-metadata-server-enabled: 'true'
config:
  cloud: gke
  cluster: production
  gcp:
    project: my-project
    location: us-central1
  limits:
    dollarsPerHour: 50
