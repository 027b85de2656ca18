state:
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: neap-state
  data:
    groupSizes: '[{"group":"small-a","size":3,"atMs":1798732130336}]'
machine:
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: small-a-7k2xq
    annotations:
      cluster.x-k8s.io/delete-machine: neap 2026-12-31T15:49:30.000Z
