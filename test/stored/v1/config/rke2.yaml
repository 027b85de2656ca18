cluster: shop
cloud: rke2
rke2:
  server: https://rke2.example.com:9345
  tokenSecret: join-token
  version: v1.34.1+rke2r1
  installerUrl: https://mirror.example.com/rke2.sh
aws:
  region: us-east-1
  subnets: [subnet-0a]
  securityGroups: [sg-0a]
  images: { amd64: ami-01 }
  userDataTemplate: |
    #!/bin/sh
    /opt/join '{{neap.server}}' '{{neap.labels}}' '{{neap.taints}}'
profiles:
  - name: general
    requirements: [{ key: neap.sh/capacity-type, values: [spot] }]
