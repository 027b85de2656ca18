hooked:
  apiVersion: v1
  kind: Node
  metadata:
    name: ip-10-0-0-11.ec2.internal
    uid: bd4303ab-bd7c-4358-b691-31f1a7d9f504
    creationTimestamp: "2026-12-31T15:48:20Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c5.large
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      failure-domain.beta.kubernetes.io/region: us-east-1
      failure-domain.beta.kubernetes.io/zone: us-east-1b
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: c
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: intel
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3400"
      karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
      karpenter.k8s.aws/instance-family: c5
      karpenter.k8s.aws/instance-generation: "5"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "4096"
      karpenter.k8s.aws/instance-network-bandwidth: "750"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-0-11.ec2.internal
      kubernetes.io/os: linux
      neap.sh/capacity-type: on-demand
      neap.sh/instance-category: c
      neap.sh/instance-class: standard
      neap.sh/instance-cpu: "2"
      neap.sh/instance-family: c5
      neap.sh/instance-generation: "5"
      neap.sh/instance-memory: "4096"
      neap.sh/instance-size: large
      neap.sh/instance-type: c5.large
      neap.sh/mode: bin-packing
      neap.sh/profile: hooked
      neap.sh/settings: v1-9c16f00bced5
      node.elotl.co/mode: bin-packing
      node.kubernetes.io/instance-type: c5.large
      topology.ebs.csi.aws.com/zone: us-east-1b
      topology.k8s.aws/zone-id: use1-az1
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1b
    annotations:
      hook.neap.sh/images: until 2026-12-31T16:48:23.390Z
      neap.sh/cordoned: "true"
      neap.sh/hooks: before-use
      neap.sh/phase: initializing
      node.alpha.kubernetes.io/ttl: "0"
    finalizers:
      - neap.sh/termination
  spec:
    providerID: aws:///us-east-1b/i-0109c550e303971fc
    unschedulable: true
    taints:
      - key: hooked
        effect: NoSchedule
      - key: node.kubernetes.io/unschedulable
        effect: NoSchedule
        timeAdded: "2026-12-31T15:48:21Z"
  status:
    capacity:
      cpu: "2"
      ephemeral-storage: "85765128192"
      memory: "3972005888"
      pods: "29"
    allocatable:
      cpu: 1930m
      ephemeral-storage: "76114873548"
      memory: "3265265664"
      pods: "29"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:48:20Z"
        lastTransitionTime: "2026-12-31T15:48:20Z"
        reason: KubeletReady
awaiting-jobs:
  apiVersion: v1
  kind: Node
  metadata:
    name: ip-10-0-0-12.ec2.internal
    uid: 9f7d0fad-0880-4d83-ba0c-d22e9cd12d91
    creationTimestamp: "2026-12-31T15:48:20Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c6a.large
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      failure-domain.beta.kubernetes.io/region: us-east-1
      failure-domain.beta.kubernetes.io/zone: us-east-1a
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: c
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: amd
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3600"
      karpenter.k8s.aws/instance-ebs-bandwidth: "10000"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "true"
      karpenter.k8s.aws/instance-family: c6a
      karpenter.k8s.aws/instance-generation: "6"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "4096"
      karpenter.k8s.aws/instance-network-bandwidth: "781"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-0-12.ec2.internal
      kubernetes.io/os: linux
      neap.sh/capacity-type: on-demand
      neap.sh/instance-category: c
      neap.sh/instance-class: standard
      neap.sh/instance-cpu: "2"
      neap.sh/instance-family: c6a
      neap.sh/instance-generation: "6"
      neap.sh/instance-memory: "4096"
      neap.sh/instance-size: large
      neap.sh/instance-type: c6a.large
      neap.sh/mode: bin-packing
      neap.sh/profile: team
      neap.sh/settings: v1-000000000000
      node.elotl.co/mode: bin-packing
      node.kubernetes.io/instance-type: c6a.large
      team: shop
      topology.ebs.csi.aws.com/zone: us-east-1a
      topology.k8s.aws/zone-id: use1-az6
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1a
    annotations:
      neap.sh/awaiting-jobs: "{\"reason\":\"drift\",\"sinceMs\":1798732113358}"
      neap.sh/phase: ready
      neap.sh/why: "{\"hourlyCost\":0.0765,\"due\":\"the settings of profile team have changed\",\"blockers\":[{\"kind\":\"job\",\"detail\":\"pod default/train-ftcb7 runs to completion, and has not finished\",\"remedy\":\"Let it finish, or mark it neap.sh/safe-to-evict. It is evicted from 2027-01-01T03:48:33Z (disruption.jobTimeout).\",\"since\":\"2026-12-31T15:48:37.569Z\"},{\"kind\":\"evictions-paused\",\"detail\":\"evictions are paused\",\"remedy\":\"Run: neap resume --evictions\",\"since\":\"2026-12-31T15:49:36.421Z\"}]}"
      node.alpha.kubernetes.io/ttl: "0"
    finalizers:
      - neap.sh/termination
  spec:
    providerID: aws:///us-east-1a/i-062d11b9c5d11f91f
    taints:
      - key: team
        effect: NoSchedule
  status:
    capacity:
      cpu: "2"
      ephemeral-storage: "85765128192"
      memory: "3972005888"
      pods: "20"
    allocatable:
      cpu: 1930m
      ephemeral-storage: "76114873548"
      memory: "3369074688"
      pods: "20"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:48:20Z"
        lastTransitionTime: "2026-12-31T15:48:20Z"
        reason: KubeletReady
marked:
  apiVersion: v1
  kind: Node
  metadata:
    name: ip-10-0-0-13.ec2.internal
    uid: 8022a81c-d593-4729-9721-b2065cc2c9c8
    creationTimestamp: "2026-12-31T15:48:26Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c5.large
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      failure-domain.beta.kubernetes.io/region: us-east-1
      failure-domain.beta.kubernetes.io/zone: us-east-1c
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: c
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: intel
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3400"
      karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
      karpenter.k8s.aws/instance-family: c5
      karpenter.k8s.aws/instance-generation: "5"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "4096"
      karpenter.k8s.aws/instance-network-bandwidth: "750"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-0-13.ec2.internal
      kubernetes.io/os: linux
      neap.sh/capacity-type: on-demand
      neap.sh/instance-category: c
      neap.sh/instance-class: standard
      neap.sh/instance-cpu: "2"
      neap.sh/instance-family: c5
      neap.sh/instance-generation: "5"
      neap.sh/instance-memory: "4096"
      neap.sh/instance-size: large
      neap.sh/instance-type: c5.large
      neap.sh/mode: bin-packing
      neap.sh/profile: general
      neap.sh/settings: v1-586230423d92
      node.elotl.co/mode: bin-packing
      node.kubernetes.io/instance-type: c5.large
      topology.ebs.csi.aws.com/zone: us-east-1c
      topology.k8s.aws/zone-id: use1-az2
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1c
    annotations:
      neap.sh/do-not-remove: until 2026-12-31T17:49:20.308Z
      neap.sh/do-not-remove-reason: month end
      neap.sh/paused: until 2026-12-31T16:49:20.236Z
      neap.sh/paused-reason: debugging
      neap.sh/phase: ready
      neap.sh/why: "{\"hourlyCost\":0.085,\"blockers\":[{\"kind\":\"protected\",\"detail\":\"the node is protected by neap.sh/do-not-remove until 2026-12-31T17:49:20Z (month end)\",\"remedy\":\"Take that mark off, or run: neap unprotect ip-10-0-0-13.ec2.internal\",\"since\":\"2026-12-31T15:49:22.233Z\"},{\"kind\":\"paused\",\"detail\":\"the node is paused until 2026-12-31T16:49:20Z (debugging)\",\"remedy\":\"Run: neap resume ip-10-0-0-13.ec2.internal\",\"since\":\"2026-12-31T15:49:22.233Z\"},{\"kind\":\"waiting\",\"detail\":\"its load has not been steady for 10m yet\",\"remedy\":\"Wait, or lower disruption.consolidateAfter.\",\"since\":\"2026-12-31T15:48:37.844Z\"}]}"
      node.alpha.kubernetes.io/ttl: "0"
    finalizers:
      - neap.sh/termination
  spec:
    providerID: aws:///us-east-1c/i-05f3f9e859ce2baaa
    taints:
      - key: neap.sh/zone-cordoned
        value: operator
        effect: NoSchedule
  status:
    capacity:
      cpu: "2"
      ephemeral-storage: "85765128192"
      memory: "3972005888"
      pods: "29"
    allocatable:
      cpu: 1930m
      ephemeral-storage: "76114873548"
      memory: "3265265664"
      pods: "29"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:48:26Z"
        lastTransitionTime: "2026-12-31T15:48:26Z"
        reason: KubeletReady
zone-cordoned:
  apiVersion: v1
  kind: Node
  metadata:
    name: ip-10-0-0-13.ec2.internal
    uid: 8022a81c-d593-4729-9721-b2065cc2c9c8
    creationTimestamp: "2026-12-31T15:48:26Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c5.large
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      failure-domain.beta.kubernetes.io/region: us-east-1
      failure-domain.beta.kubernetes.io/zone: us-east-1c
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: c
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: intel
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3400"
      karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
      karpenter.k8s.aws/instance-family: c5
      karpenter.k8s.aws/instance-generation: "5"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "4096"
      karpenter.k8s.aws/instance-network-bandwidth: "750"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-0-13.ec2.internal
      kubernetes.io/os: linux
      neap.sh/capacity-type: on-demand
      neap.sh/instance-category: c
      neap.sh/instance-class: standard
      neap.sh/instance-cpu: "2"
      neap.sh/instance-family: c5
      neap.sh/instance-generation: "5"
      neap.sh/instance-memory: "4096"
      neap.sh/instance-size: large
      neap.sh/instance-type: c5.large
      neap.sh/mode: bin-packing
      neap.sh/profile: general
      neap.sh/settings: v1-586230423d92
      node.elotl.co/mode: bin-packing
      node.kubernetes.io/instance-type: c5.large
      topology.ebs.csi.aws.com/zone: us-east-1c
      topology.k8s.aws/zone-id: use1-az2
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1c
    annotations:
      neap.sh/do-not-remove: until 2026-12-31T17:49:20.308Z
      neap.sh/do-not-remove-reason: month end
      neap.sh/paused: until 2026-12-31T16:49:20.236Z
      neap.sh/paused-reason: debugging
      neap.sh/phase: ready
      neap.sh/why: "{\"hourlyCost\":0.085,\"blockers\":[{\"kind\":\"protected\",\"detail\":\"the node is protected by neap.sh/do-not-remove until 2026-12-31T17:49:20Z (month end)\",\"remedy\":\"Take that mark off, or run: neap unprotect ip-10-0-0-13.ec2.internal\",\"since\":\"2026-12-31T15:49:22.233Z\"},{\"kind\":\"paused\",\"detail\":\"the node is paused until 2026-12-31T16:49:20Z (debugging)\",\"remedy\":\"Run: neap resume ip-10-0-0-13.ec2.internal\",\"since\":\"2026-12-31T15:49:22.233Z\"},{\"kind\":\"waiting\",\"detail\":\"its load has not been steady for 10m yet\",\"remedy\":\"Wait, or lower disruption.consolidateAfter.\",\"since\":\"2026-12-31T15:48:37.844Z\"}]}"
      node.alpha.kubernetes.io/ttl: "0"
    finalizers:
      - neap.sh/termination
  spec:
    providerID: aws:///us-east-1c/i-05f3f9e859ce2baaa
    taints:
      - key: neap.sh/zone-cordoned
        value: operator
        effect: NoSchedule
  status:
    capacity:
      cpu: "2"
      ephemeral-storage: "85765128192"
      memory: "3972005888"
      pods: "29"
    allocatable:
      cpu: 1930m
      ephemeral-storage: "76114873548"
      memory: "3265265664"
      pods: "29"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:48:26Z"
        lastTransitionTime: "2026-12-31T15:48:26Z"
        reason: KubeletReady
migrating:
  apiVersion: v1
  kind: Node
  metadata:
    name: old
    uid: 6b448f36-efc8-4334-a66e-bdb47f547a85
    creationTimestamp: "2026-12-31T15:47:45Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m5.xlarge
      beta.kubernetes.io/os: linux
      failure-domain.beta.kubernetes.io/zone: us-east-1a
      karpenter.k8s.aws/ec2nodeclass: default
      karpenter.k8s.aws/instance-category: m
      karpenter.sh/capacity-type: on-demand
      karpenter.sh/initialized: "true"
      karpenter.sh/nodepool: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: old
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: neap
      node.kubernetes.io/instance-type: m5.xlarge
      topology.kubernetes.io/zone: us-east-1a
    annotations:
      neap.sh/emptied: cordoned
      neap.sh/why: "{\"hourlyCost\":0,\"due\":\"a migration moves its pods to nodes that Neap manages\",\"blockers\":[{\"kind\":\"waiting\",\"detail\":\"the old nodes are getting the taint neap.sh/migrating, so that its pods do not move to them\",\"remedy\":\"Wait.\",\"since\":\"2026-12-31T15:48:50.933Z\"}]}"
      node.alpha.kubernetes.io/ttl: "0"
  spec:
    providerID: lab:///old
    unschedulable: true
    taints:
      - key: neap.sh/migrating
        effect: NoSchedule
      - key: node.kubernetes.io/unschedulable
        effect: NoSchedule
        timeAdded: "2026-12-31T15:49:06Z"
  status:
    capacity:
      cpu: "4"
      memory: "16106127360"
      pods: "110"
    allocatable:
      cpu: "4"
      memory: "16106127360"
      pods: "110"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:47:45Z"
        lastTransitionTime: "2026-12-31T15:47:45Z"
        reason: KubeletReady
emptied:
  apiVersion: v1
  kind: Node
  metadata:
    name: old
    uid: 6b448f36-efc8-4334-a66e-bdb47f547a85
    creationTimestamp: "2026-12-31T15:47:45Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m5.xlarge
      beta.kubernetes.io/os: linux
      failure-domain.beta.kubernetes.io/zone: us-east-1a
      karpenter.k8s.aws/ec2nodeclass: default
      karpenter.k8s.aws/instance-category: m
      karpenter.sh/capacity-type: on-demand
      karpenter.sh/initialized: "true"
      karpenter.sh/nodepool: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: old
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: neap
      node.kubernetes.io/instance-type: m5.xlarge
      topology.kubernetes.io/zone: us-east-1a
    annotations:
      neap.sh/emptied: cordoned
      node.alpha.kubernetes.io/ttl: "0"
  spec:
    providerID: lab:///old
    unschedulable: true
    taints:
      - key: node.kubernetes.io/unschedulable
        effect: NoSchedule
        timeAdded: "2026-12-31T15:49:06Z"
  status:
    capacity:
      cpu: "4"
      memory: "16106127360"
      pods: "110"
    allocatable:
      cpu: "4"
      memory: "16106127360"
      pods: "110"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:47:45Z"
        lastTransitionTime: "2026-12-31T15:47:45Z"
        reason: KubeletReady
clusterapi:
  apiVersion: v1
  kind: Node
  metadata:
    name: small-a-1-5feceb
    uid: 41f04020-d8f3-467f-b6a8-e25e3c7cabf9
    creationTimestamp: "2026-12-31T15:50:18Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: standard-2
      beta.kubernetes.io/os: linux
      failure-domain.beta.kubernetes.io/zone: zone-a
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: small-a-1-5feceb
      kubernetes.io/os: linux
      neap.sh/capacity-type: on-demand
      neap.sh/instance-type: small-a
      neap.sh/mode: bin-packing
      neap.sh/pool: small-a
      neap.sh/profile: default
      node.elotl.co/mode: bin-packing
      node.kubernetes.io/instance-type: standard-2
      topology.kubernetes.io/zone: zone-a
    annotations:
      neap.sh/phase: ready
      node.alpha.kubernetes.io/ttl: "0"
  spec:
    providerID: lab-capi:///small-a-1-5feceb
  status:
    capacity:
      cpu: "2"
      memory: "8589934592"
      pods: "110"
    allocatable:
      cpu: "2"
      memory: "8485076992"
      pods: "110"
    conditions:
      - type: Ready
        status: "True"
        lastHeartbeatTime: "2026-12-31T15:50:19Z"
        lastTransitionTime: "2026-12-31T15:50:19Z"
        reason: KubeletReady
