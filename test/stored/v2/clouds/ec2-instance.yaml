InstanceId: i-0109c550e303971fc
InstanceType: c5.large
ImageId: ami-b8300d89d85d537ac
Placement:
  AvailabilityZone: us-east-1b
State:
  Name: running
LaunchTime: "2026-12-31T15:48:19.269Z"
Tags:
  - Key: Name
    Value: lab-hooked
  - Key: kubernetes.io/cluster/lab
    Value: owned
  - Key: neap.sh/cluster
    Value: lab
  - Key: neap.sh/cluster-uid
    Value: e3c31add-852e-4f97-9fb8-d67e56a3d0ef
  - Key: neap.sh/profile
    Value: hooked
  - Key: neap.sh/launch
    Value: 1x-c5.large-on-demand-us-east-1b-for-default-warm-7cfd546556-z42nw-1881f081d899
  - Key: neap.sh/price
    Value: "0.085"
  - Key: aws:ec2launchtemplate:id
    Value: lt-0b774e6b8d3115d7d
