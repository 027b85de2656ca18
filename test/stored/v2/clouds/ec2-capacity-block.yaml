InstanceId: i-0109c550e303971fd
InstanceType: p5.48xlarge
InstanceLifecycle: capacity-block
CapacityReservationId: cr-0b10c0001
CapacityReservationSpecification:
  CapacityReservationTarget:
    CapacityReservationId: cr-0b10c0001
Placement:
  AvailabilityZone: us-east-1b
State:
  Name: running
LaunchTime: "2026-12-31T15:48:19.269Z"
Tags:
  - Key: neap.sh/cluster
    Value: lab
  - Key: neap.sh/profile
    Value: training
  - Key: neap.sh/price
    Value: "0"
  - Key: neap.sh/reclaims-at
    Value: "2027-01-02T11:00:00.000Z"
