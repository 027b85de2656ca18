InstanceId: i-0a1b2c3d4e5f60002
InstanceType: m5.large
LaunchTime: 2026-12-01T12:00:00.000Z
Placement: { AvailabilityZone: us-east-1a }
State: { Name: running }
Tags:
  - { Key: Name, Value: shop-general }
  - { Key: team, Value: shop }
  - { Key: kubernetes.io/cluster/shop, Value: owned }
  - { Key: neap.sh/cluster, Value: shop }
  - { Key: neap.sh/profile, Value: general }
  - { Key: neap.sh/launch, Value: 5f2b8c1d9e3a7046 }
  - { Key: neap.sh/price, Value: '0.096' }
