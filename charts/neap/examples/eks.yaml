image:
  repository: registry.example.com/neap
# Leave it out with EKS Pod Identity, and associate the role with neap-dispatcher and neap-worker.
identity: arn:aws:iam::111122223333:role/neap
config:
  cluster: production
  aws:
    region: us-east-1
    interruptionQueue: neap-production
  limits:
    dollarsPerHour: 50
