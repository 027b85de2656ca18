# First: kubectl -n neap create secret generic neap-rke2-token --from-file=token=./agent-token
# With no `identity`, Neap has the role of its node, whose metadata hop limit must be 2.
image:
  repository: registry.example.com/neap
config:
  cloud: rke2
  cluster: production
  rke2:
    server: https://rke2.example.com:9345
  aws:
    region: us-east-1
    subnetTags: { cluster: production }
    securityGroups: [sg-0123456789abcdef0]
    images:
      amd64: ami-0123456789abcdef0
  limits:
    dollarsPerHour: 50
