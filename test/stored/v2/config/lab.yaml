cluster: lab
cloud: eks
aws:
  region: us-east-1
  endpoint: http://127.0.0.1:41793
  interruptionQueue: lab-interruptions
batch:
  idle: 300ms
launch:
  cloudLag: 2s
disruption:
  emptyFor: 1h
  canaryFor: 0s
sweep:
  interval: 3s
commitments:
  savingsPlans:
    - name: compute
      dollarsPerHour: 0.05
      discountPercent: 25
profiles:
  - name: general
    weight: 10
    requirements:
      - &ref_0
        key: node.kubernetes.io/instance-type
        values:
          - m5.large
          - m5.xlarge
          - c5.large
          - c5.xlarge
          - r5.large
          - m6i.large
      - key: neap.sh/capacity-type
        values:
          - spot
          - on-demand
  - name: hooked
    requirements:
      - *ref_0
    taints:
      - key: hooked
        effect: NoSchedule
    hooks:
      beforeUse:
        - name: images
          timeout: 1h
