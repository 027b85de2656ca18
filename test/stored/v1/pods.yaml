- apiVersion: v1
  kind: Pod
  metadata:
    name: index-dedicated
    namespace: shop
    uid: index-dedicated
    annotations:
      neap.sh/instance-family-inclusions: n2
      neap.sh/instance-family-exclusions: e2
      neap.sh/instance-type-regexp: standard
      neap.sh/instance-offerings: spot
      neap.sh/instance-max-cost: '1.25'
      neap.sh/instance-max-gpus: '0'
      neap.sh/gcp.minCpuPlatform: Intel Ice Lake
      neap.sh/gcp.localSsds: '2'
      neap.sh/force-bin-select: 'true'
      neap.sh/do-not-evict: 'true'
    labels: { app: index, scale: neap, pod-template-hash: 7d9c5b6f4, neap.sh/alone: 'true' }
    ownerReferences:
      - apiVersion: apps/v1
        kind: ReplicaSet
        name: index-7d9c5b6f4
        uid: index-set
        controller: true
  spec:
    containers:
      - name: main
        resources:
          requests: { cpu: '3', memory: 8Gi }
    nodeSelector: { kubernetes.io/arch: amd64, neap.sh/destination: v1-0ec3876976f62186 }
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: { neap.sh/alone: 'true' }
    tolerations:
      - key: neap.sh/destination
        effect: PreferNoSchedule
        operator: Equal
        value: v1-0ec3876976f62186
  status:
    phase: Pending
    conditions:
      - type: PodScheduled
        status: 'False'
        reason: Unschedulable
        message: Insufficient cpu
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-steered
    namespace: shop
    uid: api-steered
    labels: { app: api, scale: neap, pod-template-hash: 7d9c5b6f4 }
    ownerReferences:
      - apiVersion: apps/v1
        kind: ReplicaSet
        name: api-7d9c5b6f4
        uid: api-set
        controller: true
  spec:
    containers:
      - name: main
        resources:
          requests: { cpu: 500m, memory: 1Gi }
    priority: 100
    nodeSelector: { tier: web }
    tolerations:
      - { key: team, operator: Equal, value: shop, effect: NoSchedule }
      - key: neap.sh/hold
        effect: NoSchedule
        operator: Equal
        value: i-0a1b2c3d4e5f60001
    topologySpreadConstraints:
      - labelSelector:
          matchLabels: { app: api }
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
    volumes:
      - name: data
        persistentVolumeClaim: { claimName: api }
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - { key: neap.sh/destination, operator: DoesNotExist }
  status:
    phase: Pending
    conditions:
      - type: PodScheduled
        status: 'False'
        reason: Unschedulable
        message: Insufficient cpu
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-detached
    namespace: shop
    uid: web-detached
    annotations: { neap.sh/surge: 'true', neap.sh/safe-to-evict: 'true', neap.sh/detached-from: web }
    labels: { app: web, scale: neap, neap.sh/detached: 7d9c5b6f4 }
    ownerReferences:
      - { apiVersion: apps/v1, kind: Deployment, name: web, uid: web }
  spec:
    containers:
      - name: main
        resources:
          requests: { cpu: 250m }
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - { key: neap.sh/destination, operator: DoesNotExist }
    nodeName: rke2-draining
  status: { phase: Running }
