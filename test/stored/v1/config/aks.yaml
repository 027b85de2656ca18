cluster: shop
cloud: aks
azure:
  poolType: VirtualMachineScaleSets
  osSku: AzureLinux
  osDiskType: Managed
  diskGiB: 256
  ultraSsd: true
  artifactStreaming: true
  subnet: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/nodes
  podSubnet: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/pods
  tags: { team: shop }
  subscription: 00000000-0000-0000-0000-000000000000
  resourceGroup: shop
  accessTokenFile: /var/run/neap/token
  endpoint: http://127.0.0.1:1
  pricesEndpoint: http://127.0.0.1:1
profiles:
  - name: general
    requirements: [{ key: neap.sh/capacity-type, values: [spot, on-demand] }]
  - name: vms
    azure: { poolType: VirtualMachines, ultraSsd: false }
