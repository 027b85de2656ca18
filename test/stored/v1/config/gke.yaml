cluster: shop
cloud: gke
gcp:
  zones: [us-central1-a, us-central1-b]
  serviceAccount: nodes@shop-project.iam.gserviceaccount.com
  diskGiB: 150
  diskType: pd-ssd
  localSsds: 1
  localSsdUse: block
  networkTags: [web, nodes]
  metadata: { owner: shop, enable-oslogin: 'true' }
  minCpuPlatform: Intel Cascade Lake
  cgroupMode: v2
  hugePages2Mi: 64
  hugePages1Gi: 1
  imageStreaming: true
  gpuDriver: latest
  secureBoot: true
  integrityMonitoring: false
  autoRepair: false
  autoUpgrade: false
  tags: { team: shop, cost: web }
  project: shop-project
  location: us-central1
  accessTokenFile: /var/run/neap/token
  endpoint: http://127.0.0.1:1
placement:
  binSelection: { reuse: false, maxPods: 16 }
pools: { max: 20, minSavingPercent: 15, emptyFor: 1h }
profiles:
  - name: general
    requirements: [{ key: neap.sh/capacity-type, values: [spot, on-demand] }]
    startupTaints:
      - { key: example.com/starting, value: agent, effect: NoSchedule }
      - { key: example.com/cold, effect: NoExecute }
    gcp: { diskGiB: 200 }
