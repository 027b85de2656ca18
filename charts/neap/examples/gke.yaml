image:
  repository: registry.example.com/neap
# Leave it out if the IAM roles are granted to the Kubernetes service accounts themselves.
identity: neap@my-project.iam.gserviceaccount.com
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
