cluster: shop
cloud: gke
gcp:
  project: shop-project
  location: us-central1
  reservations: [web, projects/shared-project/reservations/batch]
commitments:
  committedUse:
    - { name: gpus, family: g2, cpu: 32, memory: 128Gi, gpus: 4, gpuModel: l4, dollarsPerHour: 2.15 }
  flexibleCommittedUse:
    - { name: flexible, dollarsPerHour: 5, discountPercent: 28, discountPercentByFamily: { n2: 46 }, families: [n2, e2] }
profiles: [{ name: general }]
