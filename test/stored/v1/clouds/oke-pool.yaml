id: ocid1.nodepool.oc1.phx.shop
name: np0uiqcukxb7
lifecycleState: ACTIVE
nodeShape: VM.Standard.E4.Flex
nodeShapeConfig: { ocpus: 2, memoryInGBs: 4 }
freeformTags:
  team: shop
  neap-cluster: shop
  neap-pool: np0uiqcukxb7
  neap-profile: general
  neap-type: VM.Standard.E4.Flex-2o-4g
  neap-price: '0.028'
nodeConfigDetails:
  size: 1
  placementConfigs:
    - availabilityDomain: Uocm:PHX-AD-1
      preemptibleNodeConfig:
        preemptionAction: { type: TERMINATE, isPreserveBootVolume: false }
nodes:
  - id: ocid1.instance.oc1.phx.anyhqljtk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdk4w7r2mzq5xdb6na
    lifecycleState: ACTIVE
