apiVersion: neap.sh/v1alpha1
kind: Profile
metadata:
  creationTimestamp: "2026-12-31T15:47:44Z"
  generation: 1
  name: team
  uid: 2b0817a6-7c8b-4305-9f67-b27296058038
spec:
  disruption:
    jobTimeout: 12h
  kubelet:
    podsPerCore: 10
  labels:
    team: shop
  limits:
    nodes: 5
  taints:
    - effect: NoSchedule
      key: team
status:
  acceptedGeneration: 1
  conditions:
    - lastTransitionTime: "2026-12-31T15:48:11Z"
      message: Neap can buy nodes of this profile
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
  dollarsPerHour: 0.0765
  driftedNodes: 1
  nodes: 1
  observedGeneration: 1
