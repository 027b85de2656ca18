- apiVersion: v1
  kind: Node
  metadata:
    name: eks-steering
    uid: eks-steering
    labels:
      neap.sh/instance-family: m5
      neap.sh/instance-class: standard
      neap.sh/instance-category: m
      neap.sh/instance-generation: '5'
      neap.sh/instance-size: large
      neap.sh/instance-cpu: '2'
      neap.sh/instance-memory: '8192'
      topology.kubernetes.io/region: us-east-1
      tier: web
      team: shop
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: m5.large
      neap.sh/instance-type: m5.large
      topology.kubernetes.io/zone: us-east-1a
      neap.sh/capacity-type: on-demand
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-041866abb9ab
    annotations: { neap.sh/phase: initializing }
  spec:
    providerID: aws:///us-east-1a/i-0a1b2c3d4e5f60001
    taints:
      - { key: example.com/starting, effect: NoSchedule }
      - { key: neap.sh/hold, effect: NoSchedule, value: i-0a1b2c3d4e5f60001 }
- apiVersion: v1
  kind: Node
  metadata:
    name: eks-kept
    uid: eks-kept
    labels:
      neap.sh/instance-family: m5
      neap.sh/instance-class: standard
      neap.sh/instance-category: m
      neap.sh/instance-generation: '5'
      neap.sh/instance-size: large
      neap.sh/instance-cpu: '2'
      neap.sh/instance-memory: '8192'
      topology.kubernetes.io/region: us-east-1
      tier: web
      team: shop
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: m5.large
      neap.sh/instance-type: m5.large
      topology.kubernetes.io/zone: us-east-1a
      neap.sh/capacity-type: on-demand
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-041866abb9ab
    annotations:
      neap.sh/phase: ready
      neap.sh/do-not-remove: 'true'
      neap.sh/paused: 'true'
      neap.sh/no-drain-before: 2026-12-01T14:00:00.000Z
      neap.sh/gave-up: consolidation
      neap.sh/notice: '{"kind":"maintenance","detail":"AWS has scheduled its retirement","sinceMs":1796126400000,"cause":"announced","eventId":"event-1"}'
      neap.sh/why: '{"hourlyCost":0.096,"due":"AWS has scheduled its retirement","blockers":[{"kind":"protected","detail":"it is marked neap.sh/do-not-remove","remedy":"Take the mark off.","since":"2026-12-01T12:00:00.000Z"}]}'
  spec:
    providerID: aws:///us-east-1a/i-0a1b2c3d4e5f60002
    taints:
      - { key: neap.sh/hot, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: rke2-draining
    uid: rke2-draining
    labels:
      neap.sh/instance-family: m5
      neap.sh/instance-class: standard
      neap.sh/instance-category: m
      neap.sh/instance-generation: '5'
      neap.sh/instance-size: large
      neap.sh/instance-cpu: '2'
      neap.sh/instance-memory: '8192'
      topology.kubernetes.io/region: us-east-1
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: m5.large
      neap.sh/instance-type: m5.large
      topology.kubernetes.io/zone: us-east-1a
      neap.sh/capacity-type: spot
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-aba9196791f4
      node.kubernetes.io/exclude-from-external-load-balancers: neap
    annotations:
      neap.sh/phase: draining
      neap.sh/leaving: interruption
      neap.sh/notice: '{"kind":"interruption","detail":"EC2 is taking it back","sinceMs":1796126400000,"cause":"reclaim"}'
  spec:
    providerID: aws:///us-east-1a/i-0a1b2c3d4e5f60003
    taints:
      - { key: neap.sh/draining, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-used
    uid: gke-used
    labels:
      cloud.google.com/machine-family: n2
      cloud.google.com/gke-os-distribution: cos
      cloud.google.com/gke-container-runtime: containerd
      cloud.google.com/gke-provisioning: spot
      cloud.google.com/gke-netd-ready: 'true'
      iam.gke.io/gke-metadata-server-enabled: 'true'
      neap.sh/instance-family: n2
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: us-central1
      cloud.google.com/gke-spot: 'true'
      neap.sh/destination: v1-0ec3876976f62186
      neap.sh/min-cpu-platform: intel-ice-lake
      neap.sh/local-ssds: '2'
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: n2-standard-4
      neap.sh/instance-type: n2-standard-4
      topology.kubernetes.io/zone: us-central1-a
      neap.sh/capacity-type: spot
      neap.sh/profile: general
      neap.sh/mode: bin-selection
      node.elotl.co/mode: bin-selection
      neap.sh/settings: v1-ceca385c01ae
      neap.sh/pool: nplm0iv2fflt
    annotations: { neap.sh/phase: ready }
  spec:
    providerID: gce://shop-project/us-central1-a/gke-shop-nplm0iv2fflt-1a2b3c4d-x7k2
    taints:
      - { key: neap.sh/destination, effect: PreferNoSchedule, value: v1-0ec3876976f62186 }
      - { key: neap.sh/used, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-replacing
    uid: gke-replacing
    labels:
      cloud.google.com/machine-family: n2
      cloud.google.com/gke-os-distribution: cos
      cloud.google.com/gke-container-runtime: containerd
      cloud.google.com/gke-provisioning: standard
      cloud.google.com/gke-netd-ready: 'true'
      iam.gke.io/gke-metadata-server-enabled: 'true'
      neap.sh/instance-family: n2
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: us-central1
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: n2-standard-4
      neap.sh/instance-type: n2-standard-4
      topology.kubernetes.io/zone: us-central1-a
      neap.sh/capacity-type: on-demand
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-866b4a59e0a9
      neap.sh/pool: npxydgb8bdbc
      node.kubernetes.io/exclude-from-external-load-balancers: neap
    annotations: { neap.sh/phase: replacing, neap.sh/leaving: expiry }
  spec:
    providerID: gce://shop-project/us-central1-a/gke-shop-npxydgb8bdbc-1a2b3c4d-x7k2
    taints:
      - { key: neap.sh/draining, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: aks-cordoned
    uid: aks-cordoned
    labels:
      neap.sh/instance-family: Ds_v5
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: eastus
      kubernetes.azure.com/cluster: MC_lab_lab_eastus
      kubernetes.azure.com/mode: user
      kubernetes.azure.com/role: agent
      kubernetes.azure.com/priority: spot
      kubernetes.azure.com/scalesetpriority: spot
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: Standard_D2s_v5
      neap.sh/instance-type: Standard_D2s_v5
      topology.kubernetes.io/zone: eastus-1
      neap.sh/capacity-type: spot
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-9177d6fa80e6
      neap.sh/pool: npjoegk5ipml
    annotations: { neap.sh/phase: initializing, neap.sh/cordoned: 'true' }
  spec:
    providerID: azure:///subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/mc_shop/providers/Microsoft.Compute/virtualMachineScaleSets/aks-npjoegk5ipml-12345678-vmss/virtualMachines/3
    taints:
      - { key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule }
    unschedulable: true
- apiVersion: v1
  kind: Node
  metadata:
    name: aks-retiring
    uid: aks-retiring
    labels:
      neap.sh/instance-family: Ds_v5
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: eastus
      kubernetes.azure.com/cluster: MC_lab_lab_eastus
      kubernetes.azure.com/mode: user
      kubernetes.azure.com/role: agent
      kubernetes.azure.com/priority: regular
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      node.kubernetes.io/instance-type: Standard_D2s_v5
      neap.sh/instance-type: Standard_D2s_v5
      topology.kubernetes.io/zone: '0'
      neap.sh/capacity-type: on-demand
      neap.sh/profile: vms
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-b74016c8a6d5
      neap.sh/pool: npchdsjbv9ll
      node.kubernetes.io/exclude-from-external-load-balancers: neap
    annotations: { neap.sh/phase: retiring, neap.sh/leaving: operator }
  spec:
    providerID: azure:///subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/mc_shop/providers/Microsoft.Compute/virtualMachines/aks-npchdsjbv9ll-12345678-vms1
    taints:
      - { key: neap.sh/draining, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: oke-new
    uid: oke-new
    labels:
      node.kubernetes.io/instance-type: VM.Standard.E4.Flex
      neap.sh/instance-type: VM.Standard.E4.Flex-2o-4g
      neap.sh/instance-family: VM.Standard.E4
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: phx
      oci.oraclecloud.com/oke-is-preemptible: 'true'
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      topology.kubernetes.io/zone: PHX-AD-1
      neap.sh/capacity-type: spot
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-c59b6105fc06
      neap.sh/pool: np0uiqcukxb7
    annotations: { neap.sh/phase: initializing }
  spec:
    providerID: ocid1.instance.oc1.phx.anyhqljtk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdb6na
    taints:
      - { key: oci.oraclecloud.com/oke-is-preemptible, effect: NoSchedule }
      - { key: neap.sh/hold, effect: NoSchedule }
- apiVersion: v1
  kind: Node
  metadata:
    name: oke-terminating
    uid: oke-terminating
    labels:
      node.kubernetes.io/instance-type: VM.Standard.E4.Flex
      neap.sh/instance-type: VM.Standard.E4.Flex-2o-4g
      neap.sh/instance-family: VM.Standard.E4
      neap.sh/instance-class: standard
      topology.kubernetes.io/region: phx
      oci.oraclecloud.com/oke-is-preemptible: 'true'
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      topology.kubernetes.io/zone: PHX-AD-1
      neap.sh/capacity-type: spot
      neap.sh/profile: general
      neap.sh/mode: bin-packing
      node.elotl.co/mode: bin-packing
      neap.sh/settings: v1-c59b6105fc06
      neap.sh/pool: np0uiqcukxb7
      node.kubernetes.io/exclude-from-external-load-balancers: neap
    annotations: { neap.sh/phase: terminating, neap.sh/leaving: empty }
  spec:
    providerID: ocid1.instance.oc1.phx.anyhqljtk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdc7pa
    taints:
      - { key: oci.oraclecloud.com/oke-is-preemptible, effect: NoSchedule }
      - { key: neap.sh/draining, effect: NoSchedule }
