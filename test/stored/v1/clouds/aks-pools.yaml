- name: npjoegk5ipml
  properties:
    type: VirtualMachineScaleSets
    provisioningState: Succeeded
    vmSize: Standard_D2s_v5
    count: 0
    availabilityZones:
      - '1'
    scaleSetPriority: Spot
    tags:
      team: shop
      neap.sh_cluster: shop
      neap.sh_profile: general
      neap.sh_price: '0.0288'
- name: npchdsjbv9ll
  properties:
    type: VirtualMachines
    provisioningState: Succeeded
    virtualMachinesProfile:
      scale:
        manual:
          - { size: Standard_D2s_v5, count: 0 }
    tags: { team: shop, neap.sh_cluster: shop, neap.sh_profile: vms, neap.sh_price: '0.096' }
