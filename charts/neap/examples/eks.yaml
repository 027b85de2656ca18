image:
  repository: registry.example.com/neap
# The template of `neap permissions` uses EKS Pod Identity, which needs no `identity`. With its --oidc-issuer:
# identity: arn:aws:iam::111122223333:role/neap
config:
  cluster: production
  aws:
    region: us-east-1
    interruptionQueue: neap-production
  limits:
    dollarsPerHour: 50
