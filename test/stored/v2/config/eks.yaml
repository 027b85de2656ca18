cluster: shop
aws:
  region: us-east-1
  reservedInterfaces: 1
  ipv6: true
  publicIp: false
  placementGroup: shop
  metadata: { hopLimit: 2, tokens: optional, ipv6: true }
  detailedMonitoring: true
  images:
    amd64: [{ name: shop-node-*, tags: { stage: released }, owners: ['111122223333'] }]
  capacityReservations:
    - id: cr-0a1b2c3d4e5f60001
    - { tags: { team: shop }, ownerId: '111122223333' }
  pricesFile: /etc/neap/cloud/prices.json
commitments:
  savingsPlans:
    - name: compute
      sharePercent: 50
      end: '2029-01-01'
      dollarsPerHour: 12.5
      discountPercent: 27
      discountPercentByFamily: { m5: 31 }
      families: [m5, c5]
  reservedInstances:
    - { name: database, instanceType: r5.xlarge, count: 3, price: 0.159, zone: us-east-1a, sizeFlexible: false }
spread: { zones: false, nodes: true }
spot:
  diversify: false
  alternatives: false
  onDemand: 25%
  priceInterruptions: false
  interruptionRates: [{ types: [m5.large], families: [m5], zones: [us-east-1a], percent: 15 }]
  returnNodes: 2
  returnEvery: 10m
disruption:
  steerScaleIn: false
  releaseGpuNodes: false
  rebalance: false
  evictJobs: true
  jobTimeout: 6h
  pacing: false
zones: { autoCordon: false, cordonFor: 45m }
defaultProfile: false
profileObjects: { allow: [identity, network, bootData, force] }
profiles:
  - name: general
    kubelet:
      podsPerCore: 10
      kubeReserved: { ephemeral-storage: 2Gi }
      systemReserved: { ephemeral-storage: 1Gi }
      evictionHard: { memory.available: 500Mi, nodefs.available: 15% }
      evictionSoft: { memory.available: 10% }
      evictionSoftGracePeriod: { memory.available: 90s }
      evictionMaxPodGracePeriod: 60
      clusterDNS: [169.254.20.10]
      imageGCHighThresholdPercent: 70
      imageGCLowThresholdPercent: 50
      cpuCFSQuota: false
    spread: { zones: true }
    spot: { onDemand: 1 }
    hooks:
      beforeUse: [{ name: images, timeout: 10m }]
      beforeDrain: [{ name: handover, timeout: 2m }]
  - name: training
    requirements: [{ key: neap.sh/capacity-type, values: [reserved, on-demand] }]
    aws: { efa: true, instanceStore: true }
