cluster: shop
cloud: eks
namespace: neap
aws:
  subnets: [subnet-0b, subnet-0a]
  subnetTags: { tier: private, cluster: '*' }
  addressesPerNode: 16
  prefixDelegation: true
  securityGroups: [sg-0b, sg-0a]
  securityGroupTags: { role: node, cluster: shop }
  instanceProfile: shop-nodes
  diskGiB: 120
  disk: { type: gp3, iops: 4000, throughput: 250, kmsKey: alias/nodes, snapshot: snap-0a }
  blockDevices:
    - { device: /dev/xvdf, sizeGiB: 200, type: gp3, iops: 5000, throughput: 300, kmsKey: alias/data, snapshot: snap-0b }
  imageFamily: bottlerocket
  images:
    amd64: ami-01
    arm64: '/shop/{version}/arm64'
    nvidia: ami-03
    arm64Nvidia: ami-04
    amd: ami-05
    neuron: ami-06
  accelerators: [nvidia, amd, neuron]
  userData: |
    [settings]
    motd = "shop"
  maxSpotPriceRatio: 0.8
  maxSpotInterruptionPercent: 10
  minSpotSavingPercent: 30
  tags: { team: shop }
  region: us-east-1
  endpoint: http://127.0.0.1:1
  disablePostQuantumTls: true
  spotAdvisorUrl: http://127.0.0.1:1/advisor.json
  interruptionQueue: shop-events
limits: { nodes: 100, cpu: 800, memory: 4Ti, gpus: 16, dollarsPerHour: 80 }
prices:
  overrides:
    - { types: [m6a.2xlarge], capacityType: on-demand, price: 0.21 }
    - { families: [c6a], requirements: [{ key: kubernetes.io/arch, values: [amd64] }], discountPercent: 28 }
  spotRatio: 0.45
  nodeFee: 0.009
maxNodeSize: { cpu: 96, memory: 2Ti, gpus: 8 }
pods:
  labels: { scale: neap }
  annotations: { example.com/scale: neap }
  schedulerNames: [yunikorn]
  minPriority: -5
  messagePattern: Insufficient
placement:
  binPacking:
    requirements: [{ key: neap.sh/instance-family, operator: NotIn, values: [c5] }]
    typePattern: ^[cmrgp]
    capacityTypes: [on-demand, spot]
    maxPods: 100
    utilizationPercent: 40
  binSelection:
    cpu: 6
    memory: 24Gi
    reuse: false
    requirements: [{ key: neap.sh/instance-family, operator: Exists }]
    typePattern: large$
    capacityTypes: [on-demand]
    maxPods: 20
    utilizationPercent: 30
  skipNamespaces: [monitoring]
gangs:
  timeout: 25m
  retryAfter: 2m
  maxPods: 1000
  provisioningRequests: false
  processorInstance: neap
  validFor: 2d
  bookFor: 5m
  swapFor: 3m
batch: { idle: 500ms, max: 5s }
launch: { registrationTimeout: 12m, cloudLag: 90s }
backoff:
  capacity: 4m
  quota: 11m
  addresses: 6m
  configuration: 7m
  fruitless: 16m
  registration: 17m
  interruption: 8m
  probe: 2m
steering: { enabled: true, timeout: 45s }
disruption:
  consolidation: WhenUnderutilized
  emptyFor: 2m
  consolidateAfter: 15m
  utilizationPercent: 60
  evictionPrice: 0.004
  minSavingPercent: 25
  evictionsPerDay: 150%
  cooldown: 2h
  expireAfter: 14d
  forceExpireAfter: 21d
  drift: true
  canaryFor: 20m
  repair: false
  repairAfter: 12m
  repairConditions: [{ type: KernelDeadlock, status: 'True' }]
  evictLocalStorage: true
  surge: true
  repairBrake: 30%
  budgets:
    - { nodes: 15%, reasons: [empty, consolidation, surplus, expiry, drift, repair, maintenance] }
    - { nodes: 5 }
  windows:
    - { kind: allow, schedule: 0 22 * * 1-5, duration: 8h, timeZone: Europe/Berlin, reasons: [drift] }
    - { kind: freeze, schedule: 0 0 24 12 *, duration: 3d }
drain:
  timeout: 20m
  retryAfter: 2h
  essentialPods: [{ namespace: temporal, labels: { app: postgres } }]
hotNodes:
  enabled: true
  cpuTaintPercent: 75
  cpuEvictPercent: 90
  memoryTaintPercent: 80
  memoryEvictPercent: 92
  evict: false
  hotFor: 2m
  coolMarginPercent: 15
  coolFor: 4m
  minExcessPercent: 8
  evictionGap: 20m
  evictionsPerWorkload: 2
  interval: 30s
  metricsTimeout: 5m
sweep: { interval: 3m, templateAge: 2h }
leaderElection: { leaseDuration: 20s }
profiles:
  - name: general
    requirements: [{ key: neap.sh/capacity-type, operator: In, values: [spot, on-demand] }]
    labels: { tier: web, team: shop }
    startupTaints: [{ key: example.com/starting, effect: NoSchedule }]
    kubelet:
      maxPods: 58
      kubeReserved: { cpu: 100m, memory: 1Gi }
      systemReserved: { cpu: 50m, memory: 256Mi }
    sysctls: { vm.max_map_count: 262144, net.core.somaxconn: 4096 }
    limits: { nodes: 50, cpu: 400, memory: 2Ti, gpus: 0, dollarsPerHour: 30 }
    weight: 10
    minNodes: 2
    headroom:
      - pods: 3
        requests: { cpu: 500m, memory: 1Gi }
        nodeSelector: { tier: web }
        during: { schedule: 0 8 * * 1-5, duration: 10h, timeZone: Europe/Berlin }
      - percent: 10
    disruption:
      consolidation: Balanced
      budgets: [{ nodes: 1 }]
      windows: [{ kind: freeze, schedule: 0 9 * * *, duration: 1h }]
    hotNodes:
      enabled: true
      evict: true
      cpuTaintPercent: 70
      cpuEvictPercent: 85
      memoryTaintPercent: 75
      memoryEvictPercent: 88
  - name: gpu
    requirements: [{ key: neap.sh/gpu-model, values: [a100, t4] }]
    taints:
      - { key: team, value: ml, effect: NoExecute }
      - { key: nvidia.com/gpu, effect: NoSchedule }
    sysfs: { /sys/kernel/mm/transparent_hugepage/enabled: madvise }
    resources: { hugepages-2Mi: 2Gi, example.com/dongle: 2 }
    devices:
      - driver: gpu.nvidia.com
        types: [p4d.24xlarge]
        families: [p4d]
        requirements: [{ key: neap.sh/gpu-model, values: [a100] }]
        perGpu: 1
        attributes: { productName: A100, cores: 108, mig: true, cudaComputeCapability: { version: 8.0.0 } }
        capacity: { memory: 40Gi }
      - { driver: nic.example.com, count: 2 }
    gpuSharing: { replicas: 2, rename: true, mig: { 1g.5gb: 7 }, migStrategy: single }
    maxNodeSize: { cpu: 192, memory: 3Ti, gpus: 8 }
    aws:
      imageFamily: al2023
      disk: { type: io2, iops: 8000 }
      userData: ['#!/bin/sh', '#cloud-config']
      tags: { cost: ml }
    replicas: 1
    disruption: { consolidation: WhenEmpty }
